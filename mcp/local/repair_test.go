package local_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

const (
	servers = `
resource "terraform_data" "web" { count = 2 }
resource "terraform_data" "db" {}
module "net" { source = "./net" }`
	subnets = `resource "terraform_data" "subnet" { for_each = toset(["a b"]) }`
)

func newRepairable(t *testing.T) *estate {
	return newEstate(t, mcptest.Files{
		"app/terragrunt.hcl": "", "app/main.tf": servers, "app/net/main.tf": subnets,
		"other/terragrunt.hcl": "", "other/main.tf": `resource "terraform_data" "unrelated" {}`,
	})
}

func requireCounts(t *testing.T, r mcptest.Result, unit string, want run.Counts) {
	t.Helper()
	if diff := cmp.Diff(&want, r.Unit(unit).Changes); diff != "" {
		t.Fatalf("the changes of %s (-want +got):\n%s\n%s", unit, diff, r.Text)
	}
}

func (e *estate) lastQuestion() string { return e.questions[len(e.questions)-1] }

func TestATargetLimitsApplyAndDestroyToItsUnit(t *testing.T) {
	t.Parallel()
	e := newRepairable(t)
	c := e.approver()
	r := c.Reach(run.Succeeded, "apply", mcptest.Args{"target": []string{"terraform_data.web", `module.net.terraform_data.subnet["a b"]`}})
	requireCounts(t, r, "app", run.Counts{Add: 3})
	if reason := r.Unit("other").Reason; reason != run.ReasonNotTargeted {
		t.Errorf("the unit without a target has the reason %q", reason)
	}
	mcptest.Says(t, e.lastQuestion(), "--target=terraform_data.web", "?\n\nNotice: TARGETED: only terraform_data.web, module.net", "(in app)", "other: has none of the targets")
	mcptest.Omits(t, e.state("app"), `"db"`)
	e.requireNoState("other")

	r = c.Reach(run.Succeeded, "destroy", mcptest.Args{"working_dir": "app", "target": []string{"module.net"}})
	requireCounts(t, r, ".", run.Counts{Destroy: 1})
	mcptest.Says(t, e.state("app"), `"web"`)
}

func TestReplaceRecreatesOneInstance(t *testing.T) {
	t.Parallel()
	e := newRepairable(t)
	c := e.approver()
	inApp := func(argument string, addresses ...string) mcptest.Args {
		return mcptest.Args{"working_dir": "app", argument: addresses}
	}
	c.Reach(run.Succeeded, "apply", mcptest.Args{"working_dir": "app"})

	plan := c.Reach(run.Succeeded, "plan", inApp("replace", "terraform_data.web[1]"))
	c.Refused("apply", mcptest.Args{"run": plan.Run, "replace": []string{"terraform_data.db"}}, "other options")
	requireCounts(t, c.Reach(run.Succeeded, "apply", mcptest.Args{"run": plan.Run}), ".", run.Counts{Add: 1, Destroy: 1})
	mcptest.Says(t, e.lastQuestion(), "Notice: REPLACED ON REQUEST: terraform_data.web[1]", "REPLACE terraform_data.web[1]")

	// OpenTofu answers each of these with "No changes".
	asked := len(e.questions)
	c.Refused("apply", inApp("replace", "terraform_data.web"), "is no instance", "the nearest are terraform_data.web[0], terraform_data.web[1]")
	c.Refused("plan", inApp("target", "terraform_data.db", "module.nett"), "target module.nett matches nothing", "the nearest are module.net.")
	c.Refused("destroy", inApp("target", "terraform_data.web[2]"), "matches nothing")
	if len(e.questions) != asked {
		t.Errorf("the user was asked about an address that matches nothing: %s", e.lastQuestion())
	}
}

func TestARepairThatCannotRunIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	c := newRepairable(t).approver()
	c.Refused("plan", mcptest.Args{"target": []string{"-destroy"}}, "is not an address")
	c.Refused("plan", mcptest.Args{"refresh_only": true, "replace": []string{"a.b"}}, "cannot replace")
	c.Refused("plan", mcptest.Args{"target": strings.Fields(strings.Repeat("a.b ", 101))}, "at most 100")
	c.Refused("apply", mcptest.Args{"changed": true}, "only an environment in a cluster", "git range")
	if runs := c.Call("get_run", nil).Runs; len(runs) > 0 {
		t.Errorf("runs were started: %v", runs)
	}
}

func TestADeferredUnitIsReplacedInItsOwnRound(t *testing.T) {
	t.Parallel()
	e := newEstate(t, pair(echo+`resource "terraform_data" "down" {}`))
	c := e.approver()
	c.Reach(run.Succeeded, "apply", nil)
	e.write(mcptest.Files{"up/terragrunt.hcl": `inputs = { value = "second" }`, "up/extra.tf": `resource "terraform_data" "up" {}`})
	c.Reach(run.Succeeded, "apply", mcptest.Args{"working_dir": "up", "target": []string{"terraform_data.up"}})

	r := c.Call("apply", mcptest.Args{"replace": []string{"terraform_data.up", "terraform_data.down"}})
	r = c.Reach(run.Succeeded, "apply", mcptest.Args{"run": r.Run})
	requireCounts(t, r, "up", run.Counts{Add: 1, Change: 1, Destroy: 1, Outputs: 1})
	requireCounts(t, r, "down", run.Counts{Add: 1, Change: 1, Destroy: 1, Outputs: 1})
}

func TestALaterRoundThatExtraArgumentsLimitAsksAgain(t *testing.T) {
	t.Parallel()
	files := pair(echo + `resource "terraform_data" "left_out" {}`)
	files["down/terragrunt.hcl"] += "\nterraform {\nextra_arguments \"x\" {\ncommands = [\"apply\"]\narguments = [\"-target=terraform_data.kept\"]\n}\n}"
	e := newEstate(t, files)
	c := e.approver()
	r := c.Reach(run.AwaitingApproval, "apply", nil)
	e.requireNoState("down")
	c.Reach(run.Succeeded, "apply", mcptest.Args{"run": r.Run})
	mcptest.Says(t, e.lastQuestion(), "Notice: TARGETED: only terraform_data.kept")
}

func TestTheReviewShowsWhatExtraArgumentsLimit(t *testing.T) {
	t.Parallel()
	for arguments, notice := range map[string]string{
		`"-target", "terraform_data.db", "-target=terraform_data.gone"`: "TARGETED: only terraform_data.db, terraform_data.gone",
		`"-target-file=targets.txt"`:                                    "TARGETED: only terraform_data.db,",
		`"-exclude=module.net"`:                                         "EXCLUDED: module.net",
	} {
		e := newRepairable(t)
		e.write(mcptest.Files{
			"app/targets.txt":    "# the database\r\n  terraform_data.db\r\n",
			"app/terragrunt.hcl": "terraform {\nextra_arguments \"x\" {\ncommands = [\"apply\"]\narguments = [" + arguments + "]\n}\n}",
		})
		r := e.approver().Reach(run.Succeeded, "apply", mcptest.Args{"working_dir": "app"})
		mcptest.Says(t, e.lastQuestion(), "Notice: "+notice)
		if warned := strings.Contains(r.Text, "matches nothing"); warned != strings.Contains(arguments, "gone") {
			t.Errorf("%s: warned of an address: %t\n%s", arguments, warned, r.Text)
		}
	}
}

// withProviders is a terraform block under which init uses a CLI configuration, and `providers lock` a mirror.
func withProviders(cliConfig, mirror string) string {
	return fmt.Sprintf(`
terraform {
  extra_arguments "init" {
    commands = ["init"]
    env_vars = { TF_CLI_CONFIG_FILE = %q }
  }
  extra_arguments "lock" {
    commands  = ["providers"]
    arguments = ["-fs-mirror=%s"]
  }
}`, cliConfig, mirror)
}

func TestARefreshOnlyApplyRecordsWhatChangedOutside(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "made")
	e := newEstate(t, mcptest.Files{
		"renamed.tf":     `resource "terraform_data" "old" {}`,
		"terragrunt.hcl": withProviders(filepath.Join(mcptest.ProjectRoot(t), ".tools", "large-providers.tofurc"), ""),
		"main.tf":        fmt.Sprintf("resource \"local_file\" \"made\" {\nfilename = %q\ncontent = \"text\"\n}", file),
	})
	c := e.approver()
	c.Reach(run.Succeeded, "apply", nil)
	mcptest.Says(t, c.Reach(run.Succeeded, "apply", mcptest.Args{"refresh_only": true}).Message, "No changes")

	must(t, os.Remove(file))
	mcptest.Says(t, c.Reach(run.Succeeded, "plan", nil).Text, `"changed_outside":[{"actions":["delete"],"address":"local_file.made"}]`)
	e.write(mcptest.Files{"renamed.tf": "resource \"terraform_data\" \"new\" {}\nmoved {\nfrom = terraform_data.old\nto = terraform_data.new\n}"})
	r := c.Reach(run.Succeeded, "apply", mcptest.Args{"refresh_only": true})
	requireCounts(t, r, ".", run.Counts{Refresh: 2})
	mcptest.Says(t, e.lastQuestion(), "Notice: REFRESH ONLY", "deleted outside: local_file.made", "Moved in the state:\n  terraform_data.new, moved from terraform_data.old")
	mcptest.Omits(t, e.state("."), "local_file")
	if _, err := os.Stat(file); err == nil {
		t.Error("a refresh-only apply made the file again")
	}
}

func importing(name string) string {
	return fmt.Sprintf("import {\nto = random_integer.%s\nid = \"5,1,10\"\n}\n", name)
}

func TestGenerateConfigWritesWhatImportBlocksLack(t *testing.T) {
	t.Parallel()
	const providers = `terraform {
  required_providers { random = { source = "hashicorp/random" } }
}
`
	e := newEstate(t, mcptest.Files{"app/terragrunt.hcl": "", "app/main.tf": providers + importing("first")})
	c := e.approver()
	r := c.Reach(run.Succeeded, "plan", mcptest.Args{"generate_config": true})
	mcptest.Says(t, r.Text, `"files":["app/generated_imports.tf"]`, "Review them")
	c.Refused("apply", mcptest.Args{"run": r.Run}, "commit them")

	e.write(mcptest.Files{"app/more.tf": importing("second")})
	c.Reach(run.Succeeded, "plan", mcptest.Args{"generate_config": true})
	mcptest.Says(t, mcptest.Read(t, e.root, "app/generated_imports.tf"), `resource "random_integer" "first"`, `resource "random_integer" "second"`)

	r = c.Reach(run.Succeeded, "plan", mcptest.Args{"generate_config": true})
	mcptest.Omits(t, r.Text, `"files"`)
	requireCounts(t, c.Reach(run.Succeeded, "apply", mcptest.Args{"run": r.Run}), "app", run.Counts{Import: 2})

	e.write(mcptest.Files{
		"app/more.tf":        importing("third"),
		"app/terragrunt.hcl": "generate \"g\" {\npath = \"generated_imports.tf\"\nif_exists = \"overwrite\"\ncontents = \"\"\n}",
	})
	mcptest.Says(t, c.Reach(run.Failed, "plan", mcptest.Args{"generate_config": true}).Message, "rename that")
}

func TestUpgradeLocksTheNewestProvidersForLinuxAndMacOS(t *testing.T) {
	t.Parallel()
	mcptest.Need(t, "tofu")
	const random = "registry.opentofu.org/hashicorp/random"
	installed, _ := filepath.Glob(filepath.Join(mcptest.ProjectRoot(t), ".tools/providers", random, "*/*"))
	mirror := t.TempDir()
	// Only this platform's package is started, so the others need only differ.
	publish := func(version string, platforms ...string) {
		for _, platform := range platforms {
			mcptest.Write(t, filepath.Join(mirror, random, version, platform), mcptest.Files{"terraform-provider-random": version + platform})
		}
		own := filepath.Join(mirror, random, version, filepath.Base(installed[0]))
		must(t, errors.Join(os.RemoveAll(own), os.CopyFS(own, os.DirFS(installed[0]))))
	}
	all := []string{"linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64"}
	publish("1.0.0", all...)
	cliConfig := mcptest.Write(t, t.TempDir(), mcptest.Files{"rc": fmt.Sprintf("provider_installation {\nfilesystem_mirror { path = %q }\n}", mirror)})
	e := newEstate(t, mcptest.Files{
		"units/app/terragrunt.hcl":  withProviders(filepath.Join(cliConfig, "rc"), mirror),
		"units/app/main.tf":         `resource "random_pet" "name" {}`,
		"live/terragrunt.stack.hcl": "unit \"app\" {\nsource = \"../units/app\"\npath = \"app\"\n}",
	})
	c := e.approver()
	upgrade := mcptest.Args{"working_dir": "live", "upgrade": true}
	requireLocked := func(version string) {
		t.Helper()
		locked := mcptest.Read(t, e.root, "units/app/.terraform.lock.hcl")
		if !strings.Contains(locked, `"`+version+`"`) || strings.Count(locked, "h1:") != len(all) {
			t.Fatalf("want version %s for four platforms:\n%s", version, locked)
		}
	}

	mcptest.Says(t, c.Reach(run.Succeeded, "plan", upgrade).Text, `"files":["../units/app/.terraform.lock.hcl"]`)
	requireLocked("1.0.0")
	mcptest.Omits(t, c.Reach(run.Succeeded, "plan", upgrade).Text, `"files"`)

	publish("1.1.0", all...)
	c.Reach(run.Succeeded, "plan", upgrade)
	requireLocked("1.1.0")

	publish("1.2.0")
	mcptest.Says(t, c.Reach(run.Failed, "plan", upgrade).Text, "registry or mirror must all have")
	requireLocked("1.1.0")
}

func TestDestroyRefusesARangeThatRemovesAUnit(t *testing.T) {
	t.Parallel()
	member := func(name string) string {
		return fmt.Sprintf("unit %q {\nsource = \"../../unit\"\npath = %[1]q\n}\n", name)
	}
	const kept = `resource "terraform_data" "kept" {}`
	e := newEstate(t, mcptest.Files{
		".gitignore": ".terragrunt-*", "unit/terragrunt.hcl": "", "unit/main.tf": kept,
		"live/stack/terragrunt.stack.hcl": member("stays") + member("goes"),
		"live/plain/terragrunt.hcl":       "", "live/plain/main.tf": kept,
		"live/old/terragrunt.hcl": "",
	})
	mcptest.Git(t, e.root, "init")
	mcptest.Commit(t, e.root)
	c := e.approver()
	lastCommit := mcptest.Args{"working_dir": "live", "filter": []string{"[HEAD~1...HEAD]"}}

	e.write(mcptest.Files{"live/stack/terragrunt.stack.hcl": member("stays")})
	mcptest.Commit(t, e.root)
	c.Refused("destroy", lastCommit, "stack/.terragrunt-stack/stays, which its stack still has")

	must(t, os.RemoveAll(filepath.Join(e.root, "live/old")))
	mcptest.Commit(t, e.root)
	c.Refused("destroy", lastCommit, "the git range removes old")

	e.write(mcptest.Files{"live/plain/main.tf": kept + "\n", "README.md": "notes"})
	mcptest.Commit(t, e.root)
	mcptest.Says(t, c.Reach(run.Succeeded, "destroy", lastCommit).Text, `"path":"plain"`, `"selected_because":[`, `"untouched_files":["README.md"]`)
}
