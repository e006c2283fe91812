package scaffold

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// parseValues returns the values without outer space, once each is known to be one expression and no more.
func parseValues(values map[string]string) (map[string]string, error) {
	parsed := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		parsed[name] = strings.TrimSpace(strings.ReplaceAll(values[name], "\r\n", "\n"))
		f, diags := terragrunt.Parse("values."+name, []byte("value = "+parsed[name]+"\n"))
		if diags != nil {
			return nil, fmt.Errorf(`values.%s is not an HCL expression, in which a string has quotes, as in "\"text\"": %s`, name, diags[0].Summary)
		}
		if body := f.Body.(*hclsyntax.Body); len(body.Attributes)+len(body.Blocks) > 1 {
			return nil, fmt.Errorf("values.%s holds more than one HCL expression: give each value under its own name", name)
		}
	}
	return parsed, nil
}

func refuseUnknown(values map[string]string, known []string) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("values has the unknown name %q: the source takes [%s]", name, strings.Join(known, ", "))
		}
	}
	return nil
}

func literal(v cty.Value) string {
	tokens := hclwrite.TokensForValue(v)
	for _, token := range tokens {
		// As an object's first key, it would begin a loop.
		if token.Type == hclsyntax.TokenIdent && string(token.Bytes) == "for" {
			token.Bytes = []byte(`"for"`)
		}
	}
	return string(tokens.Bytes())
}

func quoted(text string) string {
	return literal(cty.StringVal(text))
}

// comment turns each line of text into a comment.
func comment(text string) string {
	var lines strings.Builder
	for line := range strings.Lines(strings.TrimSpace(text)) {
		line = strings.Map(func(r rune) rune {
			if r != '\t' && !unicode.IsPrint(r) {
				return ' '
			}
			return r
		}, line)
		lines.WriteString(strings.TrimSpace("# "+line) + "\n")
	}
	return lines.String()
}

func formatted(name string, src []byte) ([]byte, error) {
	_, tidy, err := terragrunt.Format(name, bytes.NewReader(src))
	if err != nil {
		return nil, fmt.Errorf("the result is not valid HCL: %w", err)
	}
	return tidy, nil
}
