package meter

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// forecastJSON scans by hand, because the decoder recurses without a limit.
func forecastJSON(a arguments) error {
	text := a.text(0)
	depth, elements, quoted := 0, 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			if depth++; depth > MaxNesting {
				return errNesting
			}
		case c == ']' || c == '}':
			depth--
		case c == ',':
			elements++
		}
	}
	return within(elements, maxElements, errElements)
}

// forecastYAML measures the document with its aliases expanded, without expanding them.
func forecastYAML(a arguments) error {
	text := a.text(0)
	if strings.Count(text, ",")+strings.Count(text, "\n") > 2*maxElements {
		return errElements
	}
	if len(text) < 10_000 && !strings.Contains(text, "*") {
		return nil
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil && strings.Contains(err.Error(), "max depth") {
		return errNesting
	}
	return new(size).addYAML(&document, -1)
}

func (s *size) addYAML(node *yaml.Node, depth int) error {
	if node.Alias != nil {
		node = node.Alias
	}
	err := s.count(max(depth, 0))
	for i := 0; i < len(node.Content) && err == nil; i++ {
		err = s.addYAML(node.Content[i], depth+1)
	}
	return err
}
