package local_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/mcptest"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/mcp/local"
)

func TestStateIsSharedWithTerragrunt(t *testing.T) {
	t.Parallel()
	const passphrase = "planted passphrase of some length"
	units := map[string]string{
		"plain":   "",
		"sourced": `terraform { source = "../modules//echo" }`,
		"moved":   `download_dir = "${dirname(get_terragrunt_dir())}/.downloads"`,
		"encrypted": `remote_state {
  backend    = "local"
  generate   = { path = "backend.tf", if_exists = "overwrite" }
  config     = { path = "${get_terragrunt_dir()}/secret.state" }
  encryption = { key_provider = "pbkdf2", passphrase = "` + passphrase + `", iterations = 200000 }
}`,
	}
	files := func(value string) mcptest.Files {
		files := mcptest.Files{
			"modules/echo/main.tf": echo, "plain/main.tf": echo, "moved/main.tf": echo, "encrypted/main.tf": echo, "reader/main.tf": echo,
			"reader/terragrunt.hcl": "dependency \"a\" { config_path = \"../encrypted\" }\ninputs = dependency.a.outputs",
		}
		for unit, config := range units {
			files[unit+"/terragrunt.hcl"] = fmt.Sprintf("%s\ninputs = { value = %q }", config, value)
		}
		return files
	}
	e := withShell(t, files("theirs"))
	all := func(args ...string) { e.terragrunt(".", append([]string{"--all", "--filter=./*", "--"}, args...)...) }
	selected := mcptest.Args{"filter": []string{"./*"}}
	all("apply")
	c := e.approver()
	mcptest.Says(t, c.Reach(run.Succeeded, "apply", selected).Message, "No changes")

	e.write(files("our value"))
	c.Reach(run.Succeeded, "apply", selected)
	all("plan", "-detailed-exitcode")
	mcptest.Says(t, e.state("reader")+e.state(".downloads"), "our value")
	mcptest.Omits(t, mcptest.Read(t, e.root, "encrypted", "secret.state"), "our value")

	// OpenTofu quotes the lines of a block that it refuses.
	e.write(mcptest.Files{"encrypted/terragrunt.hcl": strings.Replace(units["encrypted"], "passphrase =", "mistyped_passphrase =", 1)})
	r := c.Reach(run.Failed, "plan", mcptest.Args{"working_dir": "encrypted"})
	mcptest.Says(t, r.Text, "mistyped_passphrase")
	mcptest.Omits(t, r.Text+mcptest.Read(t, r.Units[0].Stdout), passphrase)
}

func TestADownloadDirLiesInBoundsOrIsTheServersOwn(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	e := withShell(t, mcptest.Files{"terragrunt.hcl": fmt.Sprintf("download_dir = %q", outside), "main.tf": marker})
	mcptest.Says(t, e.approver().Reach(run.Failed, "plan", nil).Message, "download_dir", "--allow-read")

	serveWith(t, local.Options{Root: e.root, DownloadDir: outside}, everything...).approver().Reach(run.Succeeded, "apply", nil)
	if states, _ := filepath.Glob(filepath.Join(outside, "*", "*", "terraform.tfstate")); len(states) != 1 {
		t.Errorf("the states there are %v", states)
	}
}

func TestProvidersAreSharedAndLockedUnderBothPrograms(t *testing.T) {
	t.Parallel()
	for program, constraint := range map[string]string{"tofu": "< 1.15", "terraform": ">= 1.15"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			mcptest.Need(t, program)
			const random = `resource "random_id" "id" { byte_length = 4 }`
			files := pair(echo + random)
			files["up/main.tf"] += random
			files["up/terragrunt.hcl"] += fmt.Sprintf("\nterraform_version_constraint = %q\nterragrunt_version_constraint = \">= 0\"", constraint)
			files["apart/terragrunt.hcl"], files["apart/main.tf"] = "terraform { copy_terraform_lock_file = false }", random
			e := serveWith(t, local.Options{Root: mcptest.Write(t, t.TempDir(), files), Program: program}, everything...)
			c := e.approver()
			if r := c.Reach(run.Succeeded, "apply", nil); r.Round != 2 || len(e.questions) != 1 || e.output("down", "value") != "first" {
				t.Errorf("want two rounds for one of the %d questions: %s", len(e.questions), r.Text)
			}
			mcptest.Says(t, e.questions[0], "it has no .terraform.lock.hcl")
			mcptest.Says(t, mcptest.Read(t, e.root, "up", ".terraform.lock.hcl"), "hashicorp/random")
			if _, err := os.Stat(filepath.Join(e.root, "apart", ".terraform.lock.hcl")); err == nil {
				t.Error("a lock file was copied against copy_terraform_lock_file")
			}

			// The cache goes with its server, and neither Terragrunt nor the next server minds.
			links, _ := filepath.Glob(filepath.Join(e.root, "down", ".terragrunt-cache", "*", "*", ".terraform", "providers", "*", "*", "*", "*", "*"))
			if target, _ := os.Readlink(links[0]); strings.Contains(target, "mcpenv-") != (program == "tofu") {
				t.Errorf("the provider is at %q; without a lock file, only OpenTofu may use the server's cache", target)
			}
			if err := e.host.Close(); err != nil {
				t.Fatal(err)
			}
			e.terragrunt("down", "--tf-path="+program, "--", "plan", "-detailed-exitcode")
			r := e.through(program).approver().Reach(run.Succeeded, "destroy", nil)
			if mcptest.Omits(t, e.state("up"), "random_id"); len(r.Unit("up").Warnings) > 0 {
				t.Errorf("a locked unit has warnings: %s", r.Text)
			}
		})
	}
}

func TestAPlanWarnsOfWhatItFreezes(t *testing.T) {
	t.Parallel()
	e := newEstate(t, mcptest.Files{"main.tf": marker, "terragrunt.hcl": `
terraform {
  extra_arguments "a" {
    commands = ["plan", "apply"]
    env_vars = { AWS_PROFILE = get_env("MCPENV_NO_SUCH_VARIABLE", "reader"), AWS_REGION = "somewhere" }
  }
}`})
	warnings := strings.Join(e.approver().Reach(run.Succeeded, "plan", nil).Units[0].Warnings, "\n")
	mcptest.Says(t, warnings, "AWS_PROFILE of extra_arguments is frozen", `get_env("MCPENV_NO_SUCH_VARIABLE") fell to its default`)
	mcptest.Omits(t, warnings, "AWS_REGION", "lock")
}
