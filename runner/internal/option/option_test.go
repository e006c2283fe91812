package option_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/runner/internal/option"
)

func TestJoin(t *testing.T) {
	for claim, c := range map[string]struct{ words, want []string }{
		"a value joins its option":           {[]string{"-var", "a=1", "--target", "x.y"}, []string{"-var=a=1", "--target=x.y"}},
		"an option that has one takes none":  {[]string{"-var=a=1", "tfplan"}, []string{"-var=a=1", "tfplan"}},
		"a switch takes none":                {[]string{"-refresh", "tfplan"}, []string{"-refresh", "tfplan"}},
		"a value may look like an option":    {[]string{"-out", "-lock"}, []string{"-out=-lock"}},
		"a missing value is left to be told": {[]string{"-var"}, []string{"-var"}},
		"an empty word is left out":          {[]string{"", "-lock=false"}, []string{"-lock=false"}},
	} {
		if diff := cmp.Diff(c.want, option.Join(c.words)); diff != "" {
			t.Errorf("%s: %s", claim, diff)
		}
	}
}

func TestOptionsArePickedByTheirWholeName(t *testing.T) {
	words := []string{"-var=a=1", "--var=b=2", "-var-file=a.tfvars", "var", "-var-file=/etc/../b.tfvars"}
	for claim, c := range map[string]struct{ got, want []string }{
		"Only takes one dash or two":   {option.Only(words, "var"), []string{"-var=a=1", "--var=b=2"}},
		"Without keeps an operand":     {option.Without(words, "var", "var-file"), []string{"var"}},
		"Files are absolute and clean": {option.Files(words, "var-file", "/unit"), []string{"/unit/a.tfvars", "/b.tfvars"}},
		"a value keeps its own equals": {[]string{option.Value("-var=a=1"), option.Value("-lock")}, []string{"a=1", ""}},
		"the given words stay as they were": {
			words, []string{"-var=a=1", "--var=b=2", "-var-file=a.tfvars", "var", "-var-file=/etc/../b.tfvars"},
		},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s: %s", claim, diff)
		}
	}
}
