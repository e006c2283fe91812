package module

import "strings"

// Call is a module block.
type Call struct {
	Name string
	// Source is "" unless it is a literal string.
	Source string
}

// IsLocal reports whether the source is a path, which is relative to the calling module.
func (c Call) IsLocal() bool {
	return strings.HasPrefix(c.Source, "./") || strings.HasPrefix(c.Source, "../")
}

// Calls returns the calls of other modules, in the order of their first declarations.
func (files Files) Calls() []Call {
	var calls declarations[Call]
	for _, file := range files {
		blocks, _ := topBlocks(file, "module")
		for _, block := range blocks {
			call := calls.named(block.Labels[0])
			call.Name = block.Labels[0]
			if source := argument(block, "source"); source != nil {
				call.Source = literalText(source)
			}
		}
	}
	return calls.list
}
