package module

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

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

// metaArguments are those of a module block that set no variable. In JSON, its nested blocks look like arguments too.
var metaArguments = []string{"source", "version", "count", "for_each", "providers", "depends_on", "lifecycle", "_"}

// CallBlock is one declaration of a call, which an override file may add to.
type CallBlock struct {
	Call
	Range hcl.Range
	// HasSource tells a source that is computed from one that is left out.
	HasSource bool
	// Arguments holds the place of each argument that sets a variable.
	Arguments map[string]hcl.Range
}

// CallBlocks returns the module blocks of one file.
func CallBlocks(file *hcl.File) []CallBlock {
	var calls []CallBlock
	blocks, _ := topBlocks(file, "module")
	for _, block := range blocks {
		source := argument(block, "source")
		call := CallBlock{
			Call:      Call{Name: block.Labels[0], Source: literalText(source)},
			Range:     block.DefRange,
			HasSource: source != nil,
			Arguments: map[string]hcl.Range{},
		}
		// The error is about nested blocks, and the arguments come with it.
		attributes, _ := block.Body.JustAttributes()
		for name, attribute := range attributes {
			if !slices.Contains(metaArguments, name) {
				call.Arguments[name] = attribute.NameRange
			}
		}
		// A block named _ holds variables that have the names of meta-arguments.
		for _, escape := range nestedBlocks(block, hcl.BlockHeaderSchema{Type: "_"}) {
			escaped, _ := escape.Body.JustAttributes()
			for name, attribute := range escaped {
				call.Arguments[name] = attribute.NameRange
			}
		}
		calls = append(calls, call)
	}
	return calls
}
