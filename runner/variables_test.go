package runner

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/runner/internal/archive"
)

// withEnvironment returns a runner that gives programs this process's environment, as a Job's does.
func (b bench) withEnvironment(program string, secrets ...capability.Secret) *Runner {
	gate, err := capability.NewGate(capability.Options{
		Root: b.root, NamedSecrets: secrets,
		Grants: capability.Grants{Capabilities: []capability.Capability{capability.Exec, capability.Env, capability.Apply, capability.Destroy}},
	})
	b.must(err)
	return &Runner{Root: b.root, Gate: gate, Program: program}
}

func (b bench) state() (content string) {
	b.must(filepath.WalkDir(b.root, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".tfstate" {
			content += mcptest.Read(b.t, path)
		}
		return err
	}))
	return content
}

const lateModule = `
variable "value" { default = "default" }
resource "terraform_data" "first" {}
resource "terraform_data" "late" { input = "${length(terraform_data.first.id)}/${var.value}" }
`

func TestAnApplyTakesNothingFromItsOwnEnvironmentThatItsPlanLacked(t *testing.T) {
	mcptest.Need(t, "tofu")
	for name, c := range map[string]struct{ variable, plan, apply, want, says string }{
		"a variable of the apply's":  {"TF_VAR_value", "", "own", "36/default", "TF_VAR_value was not used"},
		"another value":              {"TF_VAR_value", "planned", "own", "36/planned", "TF_VAR_value was not used"},
		"a variable of the plan's":   {"TF_VAR_value", "planned", "", "36/planned", ""},
		"an argument of the apply's": {"TF_CLI_ARGS_apply", "", "-var value=own", "36/default", ""},
		"an argument of both":        {"TF_CLI_ARGS_apply", "-var value=both", "-var value=both", "36/both", ""},
		"a workspace of the apply's": {"TF_WORKSPACE", "", "own", "", `planned in the workspace "default"`},
	} {
		for _, program := range []string{"tofu", "terraform"} {
			t.Run(name+" under "+program, func(t *testing.T) {
				set := func(value string) {
					if t.Setenv(c.variable, value); value == "" {
						_ = os.Unsetenv(c.variable)
					}
				}
				b := bench{t, mcptest.Write(t, t.TempDir(), mcptest.Files{"terragrunt.hcl": "", "main.tf": lateModule})}
				set(c.plan)
				_, approved := b.plan(b.withEnvironment(program), run.Request{Operation: run.Apply})
				set(c.apply)
				unit := b.apply(b.withEnvironment(program), approved)
				mcptest.Says(t, unit.Cause+strings.Join(unit.Warnings, ""), c.says)
				if state := b.state(); !strings.Contains(state, c.want) || unit.Applied != (c.want != "") {
					t.Errorf("want %q: %+v\n%s", c.want, unit, state)
				}
			})
		}
	}
}

func TestAnEphemeralVariableIsTheApplysOwn(t *testing.T) {
	mcptest.Need(t, "tofu")
	b := bench{t, mcptest.Write(t, t.TempDir(), mcptest.Files{"terragrunt.hcl": "", "main.tf": `
variable "token" { ephemeral = true }
resource "terraform_data" "user" {
  provisioner "local-exec" { command = "test ${var.token} = for-writing" }
}`})}
	t.Setenv("TF_VAR_token", "for-reading")
	_, approved := b.plan(b.withEnvironment("tofu"), run.Request{Operation: run.Apply})
	t.Setenv("TF_VAR_token", "for-writing")
	if unit := b.apply(b.withEnvironment("tofu"), approved); !unit.Applied || unit.Warnings != nil {
		t.Errorf("got %+v", unit)
	}
}

func TestPlansOfTheFirstReleaseAreApplied(t *testing.T) {
	t.Parallel()
	mcptest.Need(t, "tofu")
	const config = "terraform {\nextra_arguments \"a\" {\ncommands = [\"apply\"]\narguments = [\"-var=value=given\"]\n}\n}"
	b := bench{t, mcptest.Write(t, t.TempDir(), mcptest.Files{"terragrunt.hcl": config, "main.tf": lateModule})}
	_, approved := b.plan(b.withEnvironment("tofu"), run.Request{Operation: run.Apply})

	// These are all the fields that a workdir had then.
	type firstWorkdir struct {
		UnitDir                                       string `json:"unit_dir"`
		Tree, Subdir, Inputs, Rules, Files, Variables any
	}
	var first struct {
		Format, Units any
		Workdirs      map[string]firstWorkdir
	}
	plans := filepath.Join(approved.Dir, run.PlansArtifact)
	old, err := zip.OpenReader(plans)
	b.must(err)
	defer old.Close()
	b.must(os.Remove(plans))
	file, err := os.Create(plans)
	b.must(err)
	rewritten := zip.NewWriter(file)
	for _, entry := range old.File {
		if entry.Name != archive.IndexEntry {
			b.must(rewritten.Copy(entry))
		}
	}
	data, err := fs.ReadFile(old, archive.IndexEntry)
	b.must(err)
	b.must(json.Unmarshal(data, &first))
	entry, err := rewritten.Create(archive.IndexEntry)
	b.must(err)
	b.must(json.NewEncoder(entry).Encode(first))
	b.must(rewritten.Close())
	b.must(file.Close())
	b.must(os.Remove(filepath.Join(approved.Dir, run.ManifestArtifact)))
	approved.Digest, err = Seal(approved.Dir, run.Manifest{})
	b.must(err)

	b.apply(b.withEnvironment("tofu"), approved)
	mcptest.Says(t, b.state(), "36/given")
}
