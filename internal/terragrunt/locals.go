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

// orderLocals returns the locals so that each follows those that it refers to.
func orderLocals(attrs hcl.Attributes) ([]local, hcl.Diagnostics) {
	sorter := localSorter{attrs: attrs, finished: map[string]bool{}}
	for _, name := range sortedKeys(attrs) {
		sorter.visit(name)
	}
	return sorter.ordered, sorter.diags
}

// localSorter is a depth-first search through the references between locals.
type localSorter struct {
	attrs hcl.Attributes
	// chain holds the locals that are being visited. For those, finished has an entry that is false.
	chain    []string
	finished map[string]bool

	ordered []local
	diags   hcl.Diagnostics
}

func (s *localSorter) visit(name string) {
	if finished, seen := s.finished[name]; seen {
		if !finished && s.diags == nil {
			cycle := append(slices.Clone(s.chain[slices.Index(s.chain, name):]), name)
			s.diags = errorAt(s.attrs[name].NameRange, "Cycle in locals", "These refer to one another: %s.", strings.Join(cycle, " -> "))
		}
		return
	}
	s.finished[name] = false
	s.chain = append(s.chain, name)
	l := local{Attribute: s.attrs[name]}
	for _, traversal := range l.Expr.Variables() {
		if traversal.RootName() != "local" {
			continue
		}
		needed, named := stepName(traversal, 1)
		switch {
		case !named:
			s.diags = append(s.diags, errorAt(traversal.SourceRange(), "Invalid use of local", "Within locals, name one local, as in local.name.")...)
		case s.attrs[needed] == nil:
			l.misspelt = true
		default:
			s.visit(needed)
			l.needs = append(l.needs, needed)
		}
	}
	s.finished[name] = true
	s.chain = s.chain[:len(s.chain)-1]
	s.ordered = append(s.ordered, l)
}

// loadLocals evaluates the file's locals, and defines `local`.
func (s *scope) loadLocals() hcl.Diagnostics {
	diags := slices.Clone(s.file.localDiags)
	locals := settings{}
	for _, l := range s.file.locals {
		ctx := s.hcl.NewChild()
		ctx.Variables = map[string]cty.Value{"local": s.localsSeenBy(l, locals)}
		v, more := s.value(l.Expr, ctx)
		if l.misspelt && !more.HasErrors() {
			more = errorAt(l.Range, "Unknown local", "local.%s refers to a local that is not defined, which try() and can() do not allow.", l.Name)
		}
		locals[l.Name] = setting{value: v, origin: l.Range}
		diags = append(diags, more...)
	}
	if len(locals) > 0 {
		s.doc.locals = locals
	}
	s.hcl.Variables["local"] = cty.ObjectVal(locals.values())
	return diags
}

// localsSeenBy returns only the locals that l names, which keeps the time for a long block linear.
func (s *scope) localsSeenBy(l local, evaluated settings) cty.Value {
	seen := make(map[string]cty.Value, len(l.needs))
	if l.misspelt {
		// The others are there only so that the error can suggest one.
		for _, other := range s.file.locals {
			seen[other.Name] = cty.DynamicVal
		}
	}
	for _, name := range l.needs {
		seen[name] = cty.DynamicVal
		if earlier, ok := evaluated[name]; ok {
			seen[name] = earlier.value
		}
	}
	return cty.ObjectVal(seen)
}
