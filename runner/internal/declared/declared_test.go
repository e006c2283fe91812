package declared_test

import (
	"fmt"
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/runner/internal/declared"
)

func TestSecrets(t *testing.T) {
	const (
		sensitive = `variable "v" { sensitive = true }`
		fallback  = `variable "v" { default = "hunter2" }`
		none      = `ephemeral false, defaults []cty.Value(nil)`
		hunter2   = `ephemeral false, defaults []cty.Value{cty.StringVal("hunter2")}`
	)
	for claim, c := range map[string]struct {
		files mcptest.Files
		want  string
	}{
		"a plain variable is no secret":     {mcptest.Files{"a.tf": fallback, "b.tf": "# not sensitive"}, ""},
		"an ephemeral one is":               {mcptest.Files{"a.tf": `variable "v" { ephemeral = true }`}, `ephemeral true, defaults []cty.Value(nil)`},
		"an override can give the default":  {mcptest.Files{"a.tf": sensitive, "override.tf": fallback}, hunter2},
		"an override can make it a secret":  {mcptest.Files{"a.tf": fallback, "override.tf": sensitive}, hunter2},
		"an override cannot lift the mask":  {mcptest.Files{"a.tf": sensitive, "override.tf": `variable "v" { sensitive = false }`}, none},
		"what only Terraform reads counts":  {mcptest.Files{"a.tf": sensitive, "a.tofu": `variable "v" {}`}, none},
		"a broken file hides no other file": {mcptest.Files{"a.tf": "variable {", "b.tf": sensitive}, none},
	} {
		got := ""
		if secret, ok := declared.Secrets(mcptest.Write(t, t.TempDir(), c.files))["v"]; ok {
			got = fmt.Sprintf("ephemeral %t, defaults %#v", secret.Ephemeral, secret.Defaults)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", claim, got, c.want)
		}
	}
}
