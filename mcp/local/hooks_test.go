package local_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp/local"
)

// withShell serves a git work tree in which hooks may use sh.
func withShell(t *testing.T, files mcptest.Files) *estate {
	t.Helper()
	root := mcptest.Write(t, mcptest.Write(t, t.TempDir(), files), mcptest.Files{".git/HEAD": ""})
	return serveWith(t, local.Options{Root: root, Grants: capability.Grants{Commands: []string{"sh **", "no-such-program"}}}, everything...)
}

// through serves the estate again, with another program for OpenTofu.
func (e *estate) through(program string) *estate {
	return serveWith(e.t, local.Options{Root: e.root, Program: program, Grants: capability.Grants{Commands: []string{"sh **"}}}, everything...)
}

// hook runs a script, after noting its own name in the file "ran" of its unit.
func hook(kind, name, command, script string, settings ...string) string {
	return fmt.Sprintf("%s_hook %q {\n  commands = [%q]\n  execute = [\"sh\", \"-c\", %q]\n%s\n}\n",
		kind, name, command, "echo $TG_CTX_HOOK_NAME >> ${get_terragrunt_dir()}/ran; "+script, strings.Join(settings, "\n"))
}

func terraformBlock(blocks ...string) string {
	return "terraform {\n" + strings.Join(blocks, "") + "}\n"
}

// ran returns the names of the unit's hooks that have run since it was last called.
func (e *estate) ran(unit string) string {
	file := filepath.Join(e.root, unit, "ran")
	names, _ := os.ReadFile(file)
	_ = os.Remove(file)
	return strings.Join(strings.Fields(string(names)), " ")
}

const (
	marker  = `resource "terraform_data" "marker" {}`
	failing = "resource \"terraform_data\" \"failing\" {\n  provisioner \"local-exec\" { command = \"echo boom; false\" }\n}"
)

func TestHooksRunAsInTerragrunt(t *testing.T) {
	t.Parallel()
	var everywhere string
	for _, command := range []string{"terragrunt-read-config", "init-from-module", "init", "plan"} {
		everywhere += hook("before", "before-"+command, command, "") + hook("after", "after-"+command, command, "")
	}
	afterwards := hook("after", "after", "apply", "") + hook("after", "always", "apply", "", "run_on_error = true") +
		hook("error", "fits", "apply", "", `on_errors = ["boom"]`) + hook("error", "unfit", "apply", "", `on_errors = ["nothing like it"]`)
	for name, c := range map[string]struct{ command, module, hooks, want string }{
		"around each step": {"plan", marker, everywhere + hook("before", "off", "plan", "", "if = false"),
			"after-terragrunt-read-config before-init-from-module after-init-from-module before-init after-init before-plan after-plan"},
		"after a success":      {"apply", marker, afterwards, "after always"},
		"after a failed apply": {"apply", failing, afterwards, "always fits"},
		"after a failed hook":  {"apply", marker, hook("before", "guard", "apply", "echo boom >&2; false") + hook("before", "next", "apply", "") + afterwards, "guard always fits"},
		"where and with what": {"plan", marker, hook("before", "module", "plan", `test -f main.tf -a ! $PWD -ef ${get_terragrunt_dir()} -a $TF_VAR_a = b -a $TG_CTX_COMMAND = plan`) +
			hook("before", "chosen", "plan", "test -d .git", `working_dir = "${get_terragrunt_dir()}/.."`) + hook("after", "done", "plan", ""), "module chosen done"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := terraformBlock("source = \"../module\"\n", c.hooks) + `inputs = { a = "b" }`
			e := withShell(t, mcptest.Files{"module/main.tf": c.module, "ours/terragrunt.hcl": config, "theirs/terragrunt.hcl": config})
			e.approver().Call(c.command, mcptest.Args{"working_dir": "ours"})
			out, _ := e.tryTerragrunt("theirs", "--all", "--", c.command)
			if ours, theirs := e.ran("ours"), e.ran("theirs"); ours != c.want || theirs != c.want {
				t.Errorf("we ran %q and Terragrunt ran %q, want %q\n%s", ours, theirs, c.want, out)
			}
			if ours, theirs := e.state("ours"), e.state("theirs"); (ours == "") != (theirs == "") {
				t.Errorf("only one has applied:\n%s\n%s", ours, theirs)
			}
		})
	}
}

func TestApplyHooksAreShownAndRunOnlyAfterTheApproval(t *testing.T) {
	t.Parallel()
	e := withShell(t, mcptest.Files{"main.tf": marker, "terragrunt.hcl": "locals { secret = sensitive(\"PLANTED\") }\n" + terraformBlock(
		hook("before", "notify", "apply", "echo told ${local.secret}"), hook("after", "quiet", "apply", "echo unheard | tr a-z A-Z", "suppress_stdout = true"),
		hook("before", "farewell", "destroy", ""))})
	c := e.user(mcptest.NewProtocol, func() string {
		if ran := e.ran("."); ran != "" {
			t.Errorf("%s ran before the approval", ran)
		}
		return "accept"
	})
	r := c.Reach(run.Succeeded, "apply", nil)
	log := c.Call("get_run", mcptest.Args{"run": r.Run, "view": "log"}).Log
	mcptest.Says(t, e.questions[0], `runs before_hook "notify" at apply`, "told (sensitive)")
	mcptest.Says(t, log, "told (sensitive)")
	mcptest.Omits(t, log+e.questions[0], "PLANTED", "UNHEARD", "farewell")
	if ran := e.ran("."); ran != "notify quiet" {
		t.Errorf("the apply ran %q", ran)
	}
	if c.Reach(run.Succeeded, "destroy", nil); e.ran(".") != "farewell" {
		t.Error("want only the hook for destroy")
	}
}

func TestAHookThatCannotRunStopsAnApplyBeforeAnyoneIsAsked(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ settings, says string }{
		"refused":         {`execute = ["true"]`, "--allow-cmd"},
		"not installed":   {`execute = ["no-such-program"]`, "not installed"},
		"out of the tree": {"execute = [\"sh\", \"-c\", \"true\"]\nworking_dir = \"/\"", "--allow-read"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The unit is deferred, and its upstream would be applied first.
			files := pair(echo)
			files["down/terragrunt.hcl"] += "\n" + terraformBlock("before_hook \"guard\" {\ncommands = [\"apply\"]\n"+c.settings+"\n}\n")
			e := withShell(t, files)
			mcptest.Says(t, e.approver().Reach(run.Failed, "apply", nil).Unit("down").Cause, `before_hook "guard"`, c.says)
			if e.requireNoState("."); len(e.questions) > 0 {
				t.Errorf("asked %s", e.questions)
			}
		})
	}
}

func TestTheQuestionNamesADeferredUnitsHooks(t *testing.T) {
	t.Parallel()
	files := pair(echo)
	files["down/terragrunt.hcl"] += "\n" + terraformBlock(hook("after", "later", "apply", ""))
	e := withShell(t, files)
	e.user(mcptest.NewProtocol, func() string { return "decline" }).Reach(run.Rejected, "apply", nil)
	mcptest.Says(t, e.questions[0], `runs after_hook "later"`)
}

func TestAPlanGoesOnWithoutARefusedHook(t *testing.T) {
	t.Parallel()
	e := newEstate(t, mcptest.Files{"main.tf": marker, "terragrunt.hcl": terraformBlock(hook("before", "lint", "plan", ""))})
	r := e.approver().Reach(run.Succeeded, "plan", nil)
	if mcptest.Says(t, strings.Join(r.Degraded, ""), `before_hook "lint"`, "--allow-cmd"); e.ran(".") != "" || r.Units[0].Changes.Add != 1 {
		t.Errorf("want a plan and no hook: %s", r.Text)
	}
}

func TestAScriptThatWasEditedAfterThePlanIsNotRun(t *testing.T) {
	t.Parallel()
	e := withShell(t, mcptest.Files{"scripts/check.sh": "true", "unit/main.tf": marker, "unit/terragrunt.hcl": `terraform {
  before_hook "check" {
    commands = ["apply"]
    execute  = ["sh", "${get_repo_root()}/scripts/check.sh"]
  }
}`})
	edit := func() string {
		e.write(mcptest.Files{"scripts/check.sh": "true # edited"})
		return "accept"
	}
	mcptest.Says(t, e.user(mcptest.NewProtocol, edit).Reach(run.Failed, "apply", nil).Message, "check.sh", "has changed")
	e.requireNoState(".")
	e.approver().Reach(run.Succeeded, "apply", nil)
}

func TestWhatHooksMakeWhilePlanningReachesTheApply(t *testing.T) {
	t.Parallel()
	e := withShell(t, mcptest.Files{
		"terragrunt.hcl": terraformBlock(hook("before", "build", "plan", "echo built > function.zip")),
		"main.tf":        `resource "terraform_data" "function" { input = file("function.zip") }`,
	})
	e.user(mcptest.NewProtocol, func() string {
		// As in a Job, nothing of the plan's working directory is left.
		if err := os.RemoveAll(filepath.Join(e.root, ".terragrunt-cache")); err != nil {
			t.Error(err)
		}
		return "accept"
	}).Reach(run.Succeeded, "apply", nil)
	mcptest.Says(t, e.questions[0]+e.state("."), "written while planning: function.zip", "built")
}

func TestReadingOutputsRunsTheirHooksIfAllowed(t *testing.T) {
	t.Parallel()
	files := pair(echo)
	files["up/terragrunt.hcl"] += "\n" + terraformBlock(hook("before", "login", "output", ""))
	e := withShell(t, files)
	e.approver().Reach(run.Succeeded, "apply", mcptest.Args{"working_dir": "up"})
	e.approver().Reach(run.Succeeded, "apply", mcptest.Args{"working_dir": "down"})
	if mcptest.Says(t, e.questions[1], `before_hook "login" of dependency "up" at output`); e.ran("up") != "login login" {
		t.Error("want the hook once in the plan and once in the apply")
	}
	r := serve(t, e.root, everything...).connect(mcptest.NewProtocol, nil).Call("render_config", mcptest.Args{"working_dir": "down", "format": "full"})
	if mcptest.Says(t, r.Text, `"inputs":{"value":"first"}`, "a hook did not run"); e.ran("up") != "" {
		t.Error("a refused hook ran")
	}
}
