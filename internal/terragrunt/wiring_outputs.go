package terragrunt

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// OutputRead is a reference to one output in a dependency's state.
type OutputRead struct {
	Dependency, Output string
	// ConfigPath is the file of the unit that should have the output.
	ConfigPath string
	Range      hcl.Range
	// Conditional means that it stands in a branch, which may not be taken.
	Conditional bool
	// FilledIn means that a mock is merged with the state, and would take its place.
	FilledIn bool
}

// OutputReads returns the references of the unit and its includes, but for those under try() or can().
func (w *Wiring) OutputReads() []OutputRead {
	c := w.doc.from
	finder := &referenceFinder{}
	for _, s := range c.mergedScopes() {
		finder.search(s.file.attrs)
		for _, blocks := range s.file.blocks {
			for _, b := range blocks {
				finder.search(b.attrs)
			}
		}
	}
	var reads []OutputRead
	for _, b := range c.dependencyBlocks() {
		readsState := b.flag("enabled", true) && !b.flag("skip_outputs", false) && b.unknown("enabled", "skip_outputs") == nil
		if !readsState || b.text("config_path") == "" {
			continue
		}
		members := c.unitsOf(b)
		for _, ref := range finder.found[b.label] {
			if read, ok := ref.resolve(b, members); ok {
				reads = append(reads, read)
			}
		}
	}
	return reads
}

// unitsOf returns the unit that a dependency block leads to, or those of its stack.
func (c *configuration) unitsOf(b block) []member {
	_, configPath := c.locateDependency(b.text("config_path"))
	if !isStackFile(configPath) {
		return []member{{configPath: configPath}}
	}
	members, _ := c.members(c.ctx, configPath) // CheckEdge reports a broken stack.
	return members
}

// outputReference is dependency.NAME.outputs and the keys after it.
type outputReference struct {
	keys        []string
	at          hcl.Range
	conditional bool
}

// resolve finds the unit and the output that is meant. The outputs of a stack are keyed by the names of its units.
func (ref outputReference) resolve(b block, members []member) (OutputRead, bool) {
	for _, m := range members {
		depth := len(m.names)
		if len(ref.keys) <= depth || !slices.Equal(ref.keys[:depth], m.names) {
			continue
		}
		read := OutputRead{Dependency: b.label, Output: ref.keys[depth], ConfigPath: m.configPath, Range: ref.at, Conditional: ref.conditional}
		strategy := (&request{block: b}).mergeStrategy()
		if mocks, given := b.settings["mock_outputs"]; given && strategy != "" && strategy != "no_merge" {
			_, read.FilledIn = valueAt(mocks.value, ref.keys[:depth+1])
		}
		return read, true
	}
	return OutputRead{}, false
}

// referenceFinder collects the references to outputs, by the label of their dependency.
type referenceFinder struct {
	found map[string][]outputReference
	// guards and branches count the calls of try and can, and the conditionals and loops, around a node.
	guards, branches int
}

func (f *referenceFinder) search(attrs hcl.Attributes) {
	for _, attr := range attrs {
		if native, ok := attr.Expr.(hclsyntax.Expression); ok {
			_ = hclsyntax.Walk(native, f) // It reports nothing.
		}
	}
}

func (f *referenceFinder) Enter(node hclsyntax.Node) hcl.Diagnostics {
	f.count(node, 1)
	reference, ok := node.(*hclsyntax.ScopeTraversalExpr)
	if !ok || f.guards > 0 || reference.Traversal.RootName() != "dependency" {
		return nil
	}
	if keys := traversalKeys(reference.Traversal); len(keys) > 2 && keys[1] == "outputs" {
		if f.found == nil {
			f.found = map[string][]outputReference{}
		}
		f.found[keys[0]] = append(f.found[keys[0]], outputReference{keys: keys[2:], at: reference.Range(), conditional: f.branches > 0})
	}
	return nil
}

func (f *referenceFinder) Exit(node hclsyntax.Node) hcl.Diagnostics {
	f.count(node, -1)
	return nil
}

func (f *referenceFinder) count(node hclsyntax.Node, change int) {
	switch n := node.(type) {
	case *hclsyntax.FunctionCallExpr:
		if n.Name == "try" || n.Name == "can" {
			f.guards += change
		}
	case *hclsyntax.ConditionalExpr, hclsyntax.ChildScope:
		f.branches += change
	}
}
