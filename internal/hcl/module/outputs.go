package module

import "github.com/hashicorp/hcl/v2"

// Output is an output of a module. The expression of an argument that it lacks is nil.
type Output struct {
	Name        string
	Description hcl.Expression
	Sensitive   hcl.Expression
}

// Outputs returns the outputs in the order of their first declarations.
func (files Files) Outputs() []Output {
	var outputs declarations[Output]
	for _, file := range files {
		blocks, _ := topBlocks(file, "output")
		for _, block := range blocks {
			output := outputs.named(block.Labels[0])
			output.Name = block.Labels[0]
			override(&output.Description, argument(block, "description"))
			override(&output.Sensitive, argument(block, "sensitive"))
		}
	}
	return outputs.list
}
