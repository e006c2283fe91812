package meter

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

func forecastCSV(a arguments) error {
	text := a.text(0)
	header, _, _ := strings.Cut(text, "\n")
	rows := strings.Count(text, "\n")
	columns := 1 + strings.Count(header, ",")
	return within(rows*columns, maxElements, errElements)
}

// forecastJSON scans by hand, because the decoder recurses without a limit. Unlike HCL's
// parser, that decoder stops at the first mistake, so counting brackets is enough and allocates nothing.
func forecastJSON(a arguments) error {
	text := a.text(0)
	depth, elements, quoted := 0, 0, false
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
			continue
		case c == '[' || c == '{':
			depth++
			if depth > MaxNesting {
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
	mayHaveAliases := strings.Contains(text, "*")
	if len(text) < 10_000 && !mayHaveAliases {
		return nil
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil && strings.Contains(err.Error(), "max depth") {
		return errNesting
	}
	// The node of the document itself is no level of the value.
	return new(size).addYAML(&document, -1)
}

func (s *size) addYAML(node *yaml.Node, depth int) error {
	if node.Alias != nil {
		node = node.Alias
	}
	if err := s.count(max(depth, 0)); err != nil {
		return err
	}
	for _, child := range node.Content {
		if err := s.addYAML(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
