package local_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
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
