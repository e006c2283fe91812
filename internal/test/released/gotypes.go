package released

import (
	"fmt"
	"go/types"
	"regexp"
	"strings"
)

// walk spells the types of a module's API.
//
// An internal type may move or be renamed without breaking anyone. So a type is called by the
// name that the earlier surface has in the same place, as long as each name stays one type.
type walk struct {
	module string
	// earlier holds the earlier surface's spelling of each member's type.
	earlier map[string]string
	// bound holds the type that each name stands for, and unlisted the names whose members are still to come.
	bound    map[string]types.Type
	unlisted []string
	facts    []string
}

// ownType matches a type of the module in a spelling.
var ownType = regexp.MustCompile(`<([\w/.]+)>`)

func newWalk(module string, earlier Surface) *walk {
	w := &walk{module: module, earlier: map[string]string{}, bound: map[string]types.Type{}}
	for _, fact := range earlier {
		if member, spelling, ok := strings.Cut(fact, ": "); ok {
			w.earlier[member] = spelling
		}
	}
	return w
}

func (w *walk) nameOf(object types.Object) string {
	return strings.TrimPrefix(object.Pkg().Path(), w.module+"/") + "." + object.Name()
}

// bind makes name stand for typ. It returns false if name stands for another type.
func (w *walk) bind(name string, typ types.Type) bool {
	if known, ok := w.bound[name]; ok {
		return types.Identical(known, typ)
	}
	w.bound[name] = types.Unalias(typ)
	w.unlisted = append(w.unlisted, name)
	return true
}

// list adds a member and its type. It leaves out one that is new, whose types could take the earlier ones' names.
func (w *walk) list(member string, typ types.Type) {
	spelling, known := w.earlier[member]
	if !known && len(w.earlier) > 0 {
		return
	}
	s := speller{walk: w}
	for _, match := range ownType.FindAllStringSubmatch(spelling, -1) {
		s.earlierNames = append(s.earlierNames, match[1])
	}
	w.facts = append(w.facts, member+": "+s.spell(typ))
}

// speller spells one type, without the names of parameters and aliases, which bind no caller.
type speller struct {
	*walk
	// earlierNames are the module's types that the earlier spelling has from here on.
	earlierNames []string
}

func (s *speller) spell(typ types.Type) string {
	switch typ := types.Unalias(typ).(type) {
	case *types.Pointer:
		return "*" + s.spell(typ.Elem())
	case *types.Slice:
		return "[]" + s.spell(typ.Elem())
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", s.spell(typ.Key()), s.spell(typ.Elem()))
	case *types.Signature:
		return s.spellSignature(typ)
	case *types.Named:
		return s.spellNamed(typ)
	default:
		return typ.String()
	}
}

func (s *speller) spellSignature(signature *types.Signature) string {
	spelling := "func(" + s.spellAll(signature.Params())
	if signature.Variadic() {
		spelling += "..."
	}
	return spelling + ") (" + s.spellAll(signature.Results()) + ")"
}

func (s *speller) spellAll(variables *types.Tuple) string {
	var spellings []string
	for variable := range variables.Variables() {
		spellings = append(spellings, s.spell(variable.Type()))
	}
	return strings.Join(spellings, ", ")
}

func (s *speller) spellNamed(typ *types.Named) string {
	pkg := typ.Obj().Pkg()
	if pkg == nil || !strings.HasPrefix(pkg.Path(), s.module+"/") {
		return typ.String()
	}
	name := s.nameOf(typ.Obj())
	if len(s.earlierNames) > 0 {
		name = s.earlierNames[0]
		s.earlierNames = s.earlierNames[1:]
	}
	if !s.bind(name, typ) {
		return "another type than " + name
	}
	return "<" + name + ">"
}
