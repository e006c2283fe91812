package runner

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestARotatedSecretIsMaskedAndNothingAroundIt(t *testing.T) {
	mcptest.Need(t, "tofu")
	module := func(action string) mcptest.Files {
		return mcptest.Files{"terragrunt.hcl": "", "main.tf": `
variable "token" {}
resource "terraform_data" "whole" { input = var.token }
resource "terraform_data" "url" { input = "https://user:${var.token}@example.com" }
resource "terraform_data" "eu-west-1" {
  for_each = toset(["eu-west-1"])
  input    = jsonencode({ Action = "` + action + `", Resource = "arn:aws:s3:eu-west-1:::all" })
}`}
	}
	b := bench{t, mcptest.Write(t, t.TempDir(), module("s3:GetObject"))}
	holding := func(token string) *Runner {
		t.Setenv("TF_VAR_token", token)
		return b.withEnvironment("tofu", capability.Secret{Value: token, Origin: `key "token"`}, capability.Secret{Value: "eu-west-1", Origin: `key "AWS_REGION"`})
	}
	_, approved := b.plan(holding("old-token"), run.Request{Operation: run.Apply})
	b.apply(holding("old-token"), approved)

	mcptest.Write(t, b.root, module("*"))
	report, approved := b.plan(holding("destroying-token"), run.Request{Operation: run.Destroy})
	mcptest.Omits(t, report.Review()+mcptest.Read(t, approved.Dir, run.LogArtifact(".")), "old-token")

	report, approved = b.plan(holding("new-token"), run.Request{Operation: run.Apply})
	review, log := report.Review(), mcptest.Read(t, approved.Dir, run.LogArtifact("."))
	mcptest.Says(t, log, `"(sensitive)" -> "(sensitive)"`)
	mcptest.Says(t, review, `"https://user:(sensitive)@example.com"`, `an earlier value of key "token"`,
		`terraform_data.eu-west-1["(sensitive)"]`, `s3:GetObject`, `~ input.Action = "s3:GetObject" -> "*"`, `# input: masked, as it matches key "AWS_REGION"`)
	mcptest.Omits(t, review+log, "old-token", "new-token", "s3:eu-west-1")
	if unit := b.apply(holding("new-token"), approved); !unit.Applied {
		t.Errorf("the masked review was refused: %+v", unit)
	}
}

const createsPassword = `
resource "random_password" "p" { length = 24 }
resource "terraform_data" "copy" { input = random_password.p.result }
resource "terraform_data" "teller" {
  provisioner "local-exec" { command = "echo told '${base64encode("-")}' '${nonsensitive(random_password.p.result)}'; %s" }
}`

func TestWhatAnApplyPrintsWaitsForTheSecretsThatItCreates(t *testing.T) {
	t.Parallel()
	mcptest.Need(t, "tofu")
	told, released := filepath.Join(t.TempDir(), "told"), filepath.Join(t.TempDir(), "released")
	script := fmt.Sprintf("touch %s; until [ -e %s ]; do sleep 0.1; done", told, released)
	b := bench{t, mcptest.Write(t, t.TempDir(), mcptest.Files{"terragrunt.hcl": "", "main.tf": fmt.Sprintf(createsPassword, script)})}
	_, approved := b.plan(b.withEnvironment("tofu"), run.Request{Operation: run.Apply})

	r, news, done := b.withEnvironment("tofu"), make(chan UnitNews, 2), make(chan struct{})
	r.OnProgress, r.OnUnit = func(run.Progress) {}, func(n UnitNews) { news <- n }
	out := t.TempDir()
	go func() {
		defer close(done)
		_, _ = r.Apply(t.Context(), approved, out)
	}()
	live := func(n UnitNews) func() string {
		return func() string {
			text, _ := n.Log()
			return text
		}
	}(<-news)
	mcptest.Eventually(t, func() error {
		_, err := os.Stat(told)
		return err
	})
	mcptest.EventuallySays(t, live, "Provisioning with")
	mcptest.Omits(t, live(), "told")
	b.must(os.WriteFile(released, nil, 0o600))
	<-done
	mcptest.Says(t, mcptest.Read(t, out, run.LogArtifact(".")), "told LQ== (sensitive)", "Apply complete!")
}

func TestAnApplysErrorIsWithheldIfItsSecretsCannotBeRead(t *testing.T) {
	t.Parallel()
	mcptest.Need(t, "tofu")
	backend := &stateServer{}
	var unreadable atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && unreadable.Load() {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		unreadable.Store(r.Method == http.MethodPost)
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	b := bench{t, mcptest.Write(t, t.TempDir(), mcptest.Files{
		"terragrunt.hcl": "", "main.tf": fmt.Sprintf(createsPassword, "false") + fmt.Sprintf("\nterraform {\nbackend \"http\" { address = %q }\n}", server.URL),
	})}
	_, approved := b.plan(b.withEnvironment("tofu"), run.Request{Operation: run.Apply})
	cause := b.apply(b.withEnvironment("tofu"), approved).Cause
	mcptest.Says(t, cause, "tofu apply: exit status 1", "withheld")
	mcptest.Omits(t, cause, "told")
}

func TestNothingThatIsMadeOfASecretIsInAFailedCommandsError(t *testing.T) {
	t.Parallel()
	mcptest.Need(t, "tofu")
	const derived = "${base64encode(var.secret)}"
	files := mcptest.Files{}
	for name, c := range map[string]struct{ mark, command string }{
		"beside":    {"sensitive", "false ${var.secret} " + derived},
		"printed":   {"sensitive", "echo; echo Error: bad " + derived + "; false"},
		"ephemeral": {"ephemeral", "false " + derived},
	} {
		files[name+"/terragrunt.hcl"] = `inputs = { secret = "planted-secret" }`
		files[name+"/main.tf"] = "variable \"secret\" { " + c.mark + " = true }\nresource \"terraform_data\" \"a\" {\nprovisioner \"local-exec\" { command = \"" + c.command + "\" }\n}"
	}
	b := bench{t, mcptest.Write(t, t.TempDir(), files)}
	_, approved := b.plan(b.withEnvironment("tofu"), run.Request{Operation: run.Apply})
	out := t.TempDir()
	report, err := b.withEnvironment("tofu").Apply(t.Context(), approved, out)
	b.must(err)
	for _, unit := range report.Units {
		mcptest.Says(t, unit.Cause, "Error running command")
		mcptest.Omits(t, unit.Cause+mcptest.Read(t, out, run.LogArtifact(unit.Path)), "planted-secret", base64.StdEncoding.EncodeToString([]byte("planted-secret")))
	}
}
