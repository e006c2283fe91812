package terragrunt

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"go.yaml.in/yaml/v3"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// maxSearchedBytes bounds the line that is redacted, and the data file in which a key is looked for.
const maxSearchedBytes = 1 << 20

// original returns the file that a stack copies to path, or else path.
func (s *search) original(path string) string {
	return cmp.Or(s.unit.CopiedFrom(path), path)
}

func (s *search) textOf(path string) []byte {
	if _, read := s.texts[path]; !read {
		text, _ := s.unit.ReadFile(path) // A place is of use without its text.
		s.texts[path] = withoutBOM(text)
	}
	return s.texts[path]
}

// quote returns the place of a range. It quotes nothing around it, as a comment or a neighbour may hold a secret.
func (s *search) quote(name string, at hcl.Range, secret bool) Place {
	text := s.textOf(at.Filename)
	if strings.HasSuffix(at.Filename, ".json") {
		at = withQuotes(at, text)
	}
	line, _, _ := bytes.Cut(at.SliceBytes(text), []byte("\n"))
	line = bytes.TrimSpace(line)
	place := Place{Name: name, File: s.original(at.Filename), Line: at.Start.Line, Text: string(line)}
	place.Redacted = place.Text
	if secret || bytes.Contains(line, []byte("sensitive(")) {
		place.Redacted = withoutLiterals(line)
	}
	return place
}

// withQuotes widens a range in JSON, where that of a string's template leaves out its quotes.
func withQuotes(at hcl.Range, text []byte) hcl.Range {
	isQuote := func(i int) bool { return i >= 0 && i < len(text) && text[i] == '"' }
	if isQuote(at.Start.Byte - 1) {
		at.Start.Byte--
	}
	if isQuote(at.End.Byte) {
		at.End.Byte++
	}
	return at
}

// withoutLiterals masks the strings, numbers and comments of a line. The gate knows
// a secret only as a whole, and not the pieces or the encoding that it is made from.
func withoutLiterals(line []byte) string {
	if len(line) > maxSearchedBytes {
		return ""
	}
	tokens, _ := hclsyntax.LexConfig(line, "", hcl.InitialPos) // The line may end within an expression.
	var redacted strings.Builder
	done := 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenQuotedLit, hclsyntax.TokenStringLit, hclsyntax.TokenNumberLit, hclsyntax.TokenComment, hclsyntax.TokenInvalid:
			if token.Range.Start.Byte > done || done == 0 {
				redacted.Write(line[done:token.Range.Start.Byte])
				redacted.WriteString(capability.Masked)
			}
			done = token.Range.End.Byte
		default:
		}
	}
	redacted.Write(line[done:])
	return redacted.String()
}

// findKey returns the line of the YAML or JSON text that path leads to, or 0.
// It quotes the line only if it is a key with a plain value, so that no other data shows.
func findKey(text []byte, path []string) (line int, quoted string) {
	var document yaml.Node
	if len(text) > maxSearchedBytes || yaml.Unmarshal(text, &document) != nil || len(document.Content) == 0 {
		return 0, ""
	}
	var key *yaml.Node
	value := document.Content[0]
	for _, name := range path {
		innerKey, innerValue := yamlEntry(value, name, map[*yaml.Node]bool{})
		if innerKey == nil {
			return line, ""
		}
		key, value = innerKey, innerValue
		line = key.Line
	}
	lines := bytes.Split(text, []byte("\n"))
	isPlain := value.Kind == yaml.ScalarNode && value.Line == line && value.LineComment == ""
	if line > len(lines) || !isPlain {
		return line, ""
	}
	if holdsOthers(&document, key, value) {
		return line, ""
	}
	return line, string(bytes.TrimSpace(lines[line-1]))
}

// yamlEntry returns the key and the value of an entry, through aliases and merge keys. An element is its own key.
func yamlEntry(node *yaml.Node, name string, seen map[*yaml.Node]bool) (key, value *yaml.Node) {
	node = cmp.Or(node.Alias, node)
	if seen[node] {
		return nil, nil
	}
	seen[node] = true
	if node.Kind == yaml.SequenceNode {
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(node.Content) {
			return node.Content[i], node.Content[i]
		}
		return nil, nil
	}
	for i := len(node.Content) - 2; i >= 0; i -= 2 {
		if node.Content[i].Value == name {
			return node.Content[i], node.Content[i+1]
		}
		if node.Content[i].Value == "<<" {
			if key, value = yamlEntry(node.Content[i+1], name, seen); key != nil {
				return key, value
			}
		}
	}
	return nil, nil
}

// holdsOthers reports whether node has a scalar on the line of key, besides key and value.
func holdsOthers(node, key, value *yaml.Node) bool {
	if node.Kind == yaml.ScalarNode {
		return node.Line == key.Line && node != key && node != value
	}
	for _, inner := range node.Content {
		if holdsOthers(inner, key, value) {
			return true
		}
	}
	return false
}
