package nesting_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/mcpenv/mcpenv/internal/hcl/nesting"
)

var limits = nesting.Limits{Depth: 4, Chain: 20, IsLink: nesting.IsOperator, TextWork: 1000}

func TestTheNativeSyntax(t *testing.T) {
	sum := func(operators int) string { return strings.Repeat("1+", operators) + "1" }
	heredoc := func(lines int) string { return "<<E\n" + strings.Repeat("text\n", lines) + "E\n" }
	for claim, c := range map[string]struct {
		expr string
		want error
	}{
		"brackets may nest to the limit":          {"[({a=[]})]", nil},
		"but no deeper":                           {"[({a=[[]]})]", nesting.ErrTooDeep},
		"quotes and interpolations are levels":    {`["${"${a}"}"]`, nesting.ErrTooDeep},
		"closed brackets are not":                 {"[[[]], [[]], [[]]]", nil},
		"nor are those in text and comments":      {`"[[[[[" # (((((`, nil},
		"a stray closing bracket gains no level":  {")))(((((", nesting.ErrTooDeep},
		"a chain may be as long as the limit":     {sum(20), nil},
		"but no longer":                           {sum(21), nesting.ErrChainTooLong},
		"indexes are links":                       {"a" + strings.Repeat("[b]", 21), nesting.ErrChainTooLong},
		"a comma starts a new chain":              {"f(" + sum(20) + "," + sum(20) + ")", nil},
		"so does the next attribute":              {sum(20) + "\nb = " + sum(20), nil},
		"a chain goes on within brackets":         {sum(10) + "+f(1," + sum(10) + ")", nesting.ErrChainTooLong},
		"what was within them no longer counts":   {"(" + sum(15) + ")+" + sum(15), nil},
		"each template's text is joined apart":    {"[" + heredoc(6) + "," + heredoc(6) + "]", nil},
		"as many lines in one take too much work": {heredoc(12), nesting.ErrTextTooLong},
	} {
		if _, err := limits.CheckConfig([]byte("a = "+c.expr), "main.tf"); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", claim, err, c.want)
		}
	}
}

func TestARefusalPointsAtTheToken(t *testing.T) {
	at, _ := limits.CheckConfig([]byte("\na = [[[[[]]]]]"), "main.tf")
	if got, want := at.String(), "main.tf:2,9-10"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheCallerSaysWhatALinkIs(t *testing.T) {
	src := []byte("a = b" + strings.Repeat(".c", 21))
	if _, err := limits.CheckConfig(src, "main.tf"); err != nil {
		t.Errorf("dots are no operators, but got %v", err)
	}
	withDots := limits
	withDots.IsLink = func(token hclsyntax.TokenType) bool { return token == hclsyntax.TokenDot || nesting.IsOperator(token) }
	if _, err := withDots.CheckConfig(src, "main.tf"); !errors.Is(err, nesting.ErrChainTooLong) {
		t.Errorf("with dots as links, got %v", err)
	}
}

func TestJSON(t *testing.T) {
	for claim, c := range map[string]struct {
		src  string
		want error
	}{
		"brackets may nest to the limit":          {`{"a": [[{}], [{}]]}`, nil},
		"but no deeper":                           {`{"a": [[[{}]]]}`, nesting.ErrTooDeep},
		"those in text do not count":              {`{"a": "\"[[[[["}`, nil},
		"a small mistake is the parser's to name": {`{"a": , "b": [[[[[]]]]]}`, nil},
	} {
		if err := limits.CheckJSON([]byte(c.src), nil); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", claim, err, c.want)
		}
	}
}

// HCL's parser takes each ] here for a bad value, and so descends although the brackets balance.
func TestBrokenJSONCannotHideItsDepth(t *testing.T) {
	err := limits.CheckJSON([]byte(strings.Repeat(`{"a":],"b":`, 21)), nil)
	if invalid, ok := errors.AsType[*nesting.InvalidJSONError](err); !ok || invalid.Offset != 5 {
		t.Errorf("got %v, want invalid JSON at byte 5", err)
	}
}

func TestTheStringsOfJSONAreCheckedUntilOneFails(t *testing.T) {
	refusal := errors.New("refused")
	var seen []string
	err := limits.CheckJSON([]byte(`{"key": [1, "\u0024{a}", "later"]}`), func(text string) error {
		seen = append(seen, text)
		if text == "${a}" {
			return refusal
		}
		return nil
	})
	if !errors.Is(err, refusal) || !slices.Equal(seen, []string{"key", "${a}"}) {
		t.Errorf("got %v after %q", err, seen)
	}
}
