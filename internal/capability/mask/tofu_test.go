package mask_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability/mask"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// printing has OpenTofu show a value in a plan, in a provisioner's command and in a wrapped diagnostic.
const printing = `variable "v" {}
resource "terraform_data" "shown" {
  input = { plain = var.v, text = "before ${var.v} after", encoded = jsonencode({ k = var.v }), twice = "x${jsonencode(jsonencode(var.v))}" }
  provisioner "local-exec" { command = ": ${jsonencode(var.v)}" }
}
resource "terraform_data" "failed" {
  input = terraform_data.shown.id
  lifecycle {
    postcondition {
      condition     = self.id == var.v
      error_message = "Words that fill most of the first line of this message: ${var.v} and ${format("%q", var.v)} end"
    }
  }
}
`

func TestNoSpellingOfOpenTofusShowsASecret(t *testing.T) {
	mcptest.Need(t, "tofu")
	for _, secret := range []string{
		"CANARY<&>\"\\${a}%{b}é CANARY",
		strings.Repeat("CANARY in  words ", 12) + "CANARY",
		"first \"CANARY\"\n  second CANARY\n",
		`{"user":"admin","db":{"password":"CANARY<1>"}}`,
	} {
		var set mask.Masker
		set.ConcealFrom("", secret)
		apply := exec.CommandContext(t.Context(), "tofu", "apply", "-auto-approve", "-no-color")
		apply.Dir = mcptest.Write(t, t.TempDir(), mcptest.Files{"main.tf": printing})
		apply.Env = append(os.Environ(), "TF_VAR_v="+secret, "CHECKPOINT_DISABLE=1")
		printed, _ := apply.CombinedOutput()
		mcptest.Says(t, string(printed), "CANARY", "postcondition failed")
		masked := set.Mask(string(printed))
		mcptest.Omits(t, masked, "CANARY")
		mcptest.Says(t, masked, "before "+mask.Placeholder, "Words that fill")
	}
}
