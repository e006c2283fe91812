package review

import (
	"strings"

	"github.com/mcpenv/mcpenv/internal/run/jsontree"
)

// maxFieldBytes is the longest field that helps to tell one list element from another.
const maxFieldBytes = 60

// surroundings says which element of a list a change lies in, by the fields of it that stay as they are.
type surroundings struct {
	// objects holds the list elements that are objects, by path.
	objects map[string]map[string]any
	// isOnly holds those that are alone in their list, as most nested blocks are.
	isOnly map[string]bool
	// touched holds every path in or below which something changes.
	touched    map[string]bool
	introduced map[string]bool
}

func newSurroundings(path string, tree any) *surroundings {
	s := &surroundings{objects: map[string]map[string]any{}, isOnly: map[string]bool{}, touched: map[string]bool{}, introduced: map[string]bool{}}
	s.index(path, tree)
	return s
}

func (s *surroundings) index(path string, tree any) {
	switch tree := tree.(type) {
	case map[string]any:
		for name, child := range tree {
			if !jsontree.IsScalar(child) {
				s.index(jsontree.ChildPath(path, name), child)
			}
		}
	case []any:
		for i, child := range tree {
			if object, ok := child.(map[string]any); ok {
				elementPath := jsontree.ChildPath(path, i)
				s.objects[elementPath] = object
				s.isOnly[elementPath] = len(tree) == 1
				s.index(elementPath, object)
			}
		}
	}
}

// touch notes a change at the path. All changes are noted before any is introduced.
func (s *surroundings) touch(path string) {
	if len(s.objects) == 0 {
		return
	}
	s.touched[path] = true
	for i, c := range path {
		if c == '.' || c == '[' {
			s.touched[path[:i]] = true
		}
	}
}

// introduce describes the nearest element above the path, the first time that it is asked.
func (s *surroundings) introduce(path string) Edit {
	for end := len(path) - 1; end > 0; end-- {
		element := path[:end]
		if path[end-1] != ']' || s.objects[element] == nil {
			continue
		}
		if s.introduced[element] {
			return nil
		}
		s.introduced[element] = true
		fields := s.unchangedFields(element)
		if len(fields) == 0 {
			return nil
		}
		kind := Element
		if s.isOnly[element] {
			kind = Context
		}
		return Edit{{Kind: kind, Path: element, Text: "has " + abridge(strings.Join(fields, ", "), maxPlainBytes)}}
	}
	return nil
}

func (s *surroundings) unchangedFields(element string) (fields []string) {
	object := s.objects[element]
	for _, name := range jsontree.Names(object) {
		value := jsontree.Encode(object[name])
		saysSomething := value != "" && value != "false" && !isNothing(value)
		if saysSomething && len(value) <= maxFieldBytes && !s.touched[jsontree.ChildPath(element, name)] {
			fields = append(fields, name+" = "+value)
		}
	}
	return fields
}
