package local_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp/local"
)

func errorsBlock(rules ...string) string { return "errors {\n" + strings.Join(rules, "\n") + "\n}\n" }

func retry(pattern string) string {
	return "retry \"again\" {\nretryable_errors = [\"" + pattern + "\"]\nmax_attempts = 3\nsleep_interval_sec = 0\n}"
}

func ignore(patterns string) string {
	return "ignore \"known\" {\nignorable_errors = [" + patterns + "]\nmessage = \"it is known\"\nsignals = { page = false }\n}"
}

func TestTheErrorsBlockActsAsInTerragrunt(t *testing.T) {
	t.Parallel()
	const once, always = "test -f seen || { touch seen; echo boom >&2; false; }", "echo boom >&2; false"
	for name, c := range map[string]struct{ script, rules, ran, reason string }{
		"a retry succeeds":               {once, retry("boom"), "flaky flaky", run.ReasonRetrySucceeded},
		"the attempts run out":           {always, retry("boom"), "flaky flaky flaky", run.ReasonRunError},
		"another error is not retried":   {once, retry("timeout"), "flaky", run.ReasonRunError},
		"ignoring comes before retrying": {always, retry("boom") + "\n" + ignore(`"boom"`), "flaky", run.ReasonErrorIgnored},
		"a veto stops the ignoring":      {always, ignore(`"!boom", ".*"`), "flaky", run.ReasonRunError},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := terraformBlock("source = \"../module\"\n", hook("before", "flaky", "plan", c.script)) + errorsBlock(c.rules)
			e := withShell(t, mcptest.Files{"module/main.tf": marker, "ours/terragrunt.hcl": config, "theirs/terragrunt.hcl": config})
			r := e.approver().Call("plan", mcptest.Args{"working_dir": "ours"})
			out, err := e.tryTerragrunt("theirs", "--", "plan")
			if failed := c.reason == run.ReasonRunError; r.Units[0].Reason != c.reason || (r.Failed == 1) != failed || (err != nil) != failed {
				t.Errorf("want %q; we gave %s\nand Terragrunt %v:\n%s", c.reason, r.Text, err, out)
			}
			if ours, theirs := e.ran("ours"), e.ran("theirs"); ours != c.ran || theirs != c.ran {
				t.Errorf("we ran %q and Terragrunt ran %q, want %q", ours, theirs, c.ran)
			}
			if c.reason == run.ReasonErrorIgnored {
				mcptest.Says(t, r.Text+mcptest.Read(t, e.root, "ours", "error-signals.json"), "it is known", `"page":false`)
			}
		})
	}
}

func TestADownloadIsRetried(t *testing.T) {
	t.Parallel()
	// The repository appears once the first attempt has failed.
	const publish = "git init -q $0 && cd $0 && touch main.tf && git add . && git -c user.name=test -c user.email=test@example.com commit -qm module"
	repository := filepath.Join(t.TempDir(), "module")
	e := withShell(t, mcptest.Files{"terragrunt.hcl": errorsBlock(retry("download")) + terraformBlock(
		"source = \"git::file://"+repository+"\"\n",
		hook("error", "publish", "init-from-module", strings.ReplaceAll(publish, "$0", repository), `on_errors = [".*"]`))})
	e = serveWith(t, local.Options{Root: e.root, AllowRead: []string{filepath.Dir(repository)}, Grants: capability.Grants{Commands: []string{"sh **"}}}, everything...)
	if r := e.approver().Reach(run.Succeeded, "plan", nil); r.Units[0].Reason != run.ReasonRetrySucceeded {
		t.Error(r.Text)
	}
}

func TestAnApplyIsNeverRetriedButItsFailureMayBeIgnored(t *testing.T) {
	t.Parallel()
	counted := terraformBlock(hook("before", "attempt", "apply", ""))
	e := withShell(t, mcptest.Files{
		"up/terragrunt.hcl": counted + errorsBlock(retry(".*")), "up/main.tf": failing,
		"down/terragrunt.hcl": `dependencies { paths = ["../up"] }`, "down/main.tf": marker,
	})
	c := e.approver()
	if r := c.Reach(run.Failed, "apply", nil); e.ran("up") != "attempt" || r.EarlyExit != 1 {
		t.Errorf("want one attempt, and no dependent: %s", r.Text)
	}
	e.write(mcptest.Files{"up/terragrunt.hcl": errorsBlock(ignore(`"provisioner error"`))})
	r := c.Reach(run.Succeeded, "apply", nil)
	if up := r.Unit("up"); up.Reason != run.ReasonErrorIgnored || up.Applied || !r.Unit("down").Applied {
		t.Errorf("want the failure told and the dependent applied: %s", r.Text)
	}
}

func TestNoRuleIgnoresAGuard(t *testing.T) {
	t.Parallel()
	everything := errorsBlock(ignore(`".*"`))
	e := withShell(t, mcptest.Files{"main.tf": marker, "terragrunt.hcl": everything + terraformBlock("before_hook \"a\" {\ncommands = [\"init\"]\nexecute = [\"true\"]\n}\n")})
	c := e.approver()
	mcptest.Says(t, c.Reach(run.Failed, "apply", nil).Message, "--allow-cmd")
	e.write(mcptest.Files{"terragrunt.hcl": everything + "prevent_destroy = true"})
	mcptest.Says(t, c.Reach(run.Failed, "destroy", nil).Message, "prevent_destroy")
}
