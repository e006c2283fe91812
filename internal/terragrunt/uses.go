package terragrunt

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// uses is what a file's expressions can reach, found from their syntax alone.
// Where that cannot tell, as in dependency[local.name], it errs towards more.
type uses struct {
	// everyDependency means all outputs of all dependencies.
	everyDependency bool
	// outputs holds the names used of each dependency's outputs; nil means all.
	outputs map[string][]string
	// includeBodies means more of an exposed include than its locals.
	includeBodies bool
}

func findUses(f *file) uses {
	u := uses{outputs: map[string][]string{}}
	u.addAttributes(f.attrs)
	for _, blocks := range f.blocks {
		for _, b := range blocks {
			u.addAttributes(b.attrs)
		}
	}
	return u
}

func (u *uses) addAttributes(attrs hcl.Attributes) {
	for _, attr := range attrs {
		for _, traversal := range attr.Expr.Variables() {
			first, named := stepName(traversal, 1)
			second, _ := stepName(traversal, 2)
			switch traversal.RootName() {
			case "include":
				// A bare include is exposed without a label.
				u.includeBodies = u.includeBodies || first != "locals" && second != "locals"
			case "dependency":
				output, single := stepName(traversal, 3)
				switch names, seen := u.outputs[first]; {
				case !named:
					u.everyDependency = true
				case second != "outputs" || !single:
					u.outputs[first] = nil
				case !seen || names != nil:
					u.outputs[first] = append(names, output)
				}
			}
		}
	}
}

// stepName returns the name in step i of a traversal, written as .name or ["name"].
func stepName(traversal hcl.Traversal, i int) (string, bool) {
	if i >= len(traversal) {
		return "", false
	}
	switch step := traversal[i].(type) {
	case hcl.TraverseAttr:
		return step.Name, true
	case hcl.TraverseIndex:
		if step.Key.Type() == cty.String && step.Key.IsKnown() && !step.Key.IsNull() {
			return step.Key.AsString(), true
		}
	}
	return "", false
}

// usedOutputs returns which outputs of a dependency the files refer to, if any.
// The names are sorted; nil means all.
func usedOutputs(dependency string, files []*file) (names []string, used bool) {
	for _, f := range files {
		some, ok := f.uses.outputs[dependency]
		if f.uses.everyDependency || ok && some == nil {
			return nil, true
		}
		names = append(names, some...)
	}
	slices.Sort(names)
	return slices.Compact(names), len(names) > 0
}
