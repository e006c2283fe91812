package terragrunt

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// local is one attribute of a locals block, with the other locals that it refers to.
type local struct {
	*hcl.Attribute
	needs []string
	// misspelt means that it names a local that does not exist.
	misspelt bool
}

func orderLocals(attrs hcl.Attributes) ([]local, hcl.Diagnostics) {
	var (
		ordered []local
		diags   hcl.Diagnostics
		chain   []string
		done    = map[string]bool{}
		visit   func(name string)
	)
	visit = func(name string) {
		l := local{Attribute: attrs[name]}
		if finished, seen := done[name]; seen {
			if !finished && diags == nil {
				cycle := append(slices.Clone(chain[slices.Index(chain, name):]), name)
				diags = errorAt(l.NameRange, "Cycle in locals", "These refer to one another: %s.", strings.Join(cycle, " -> "))
			}
			return
		}
		done[name], chain = false, append(chain, name)
		for _, traversal := range l.Expr.Variables() {
			switch needed, ok := stepName(traversal, 1); {
			case traversal.RootName() != "local":
			case !ok:
				diags = append(diags, errorAt(traversal.SourceRange(), "Invalid use of local", "Within locals, name one local, as in local.name.")...)
			case attrs[needed] != nil:
				visit(needed)
				l.needs = append(l.needs, needed)
			default:
				l.misspelt = true
			}
		}
		done[name], chain = true, chain[:len(chain)-1]
		ordered = append(ordered, l)
	}
	for _, name := range sortedKeys(attrs) {
		visit(name)
	}
	return ordered, diags
}

func (s *scope) loadLocals() hcl.Diagnostics {
	diags := slices.Clone(s.file.localDiags)
	locals := settings{}
	for _, l := range s.file.locals {
		// Each local sees just those it names, which keeps a long block linear.
		needed := make(map[string]cty.Value, len(l.needs))
		for _, name := range l.needs {
			needed[name] = cty.DynamicVal
			if earlier, ok := locals[name]; ok {
				needed[name] = earlier.value
			}
		}
		if l.misspelt {
			// Only so that the error can suggest one.
			for _, other := range s.file.locals {
				if _, ok := needed[other.Name]; !ok {
					needed[other.Name] = cty.DynamicVal
				}
			}
		}
		ctx := s.hcl.NewChild()
		ctx.Variables = map[string]cty.Value{"local": cty.ObjectVal(needed)}
		v, more := s.value(l.Expr, ctx)
		if l.misspelt && !more.HasErrors() {
			more = errorAt(l.Range, "Unknown local", "local.%s refers to a local that is not defined, which try() and can() do not allow.", l.Name)
		}
		locals[l.Name], diags = setting{value: v, origin: l.Range}, append(diags, more...)
	}
	if len(locals) > 0 {
		s.doc.locals = locals
	}
	s.hcl.Variables["local"] = cty.ObjectVal(locals.values())
	return diags
}
