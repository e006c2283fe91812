package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

const password = "planted-password"

// secretive has a sensitive output, and one that gives it away.
const secretive = `
output "name" { value = "db" }
output "ports" { value = { sql = [5432] } }
output "url" { value = "pg://` + password + `@db" }
output "login" {
  value     = { planted-key = "` + password + `" }
  sensitive = true
}
`

func (c client) outputs(unit string) answer {
	c.t.Helper()
	return c.call("get_outputs", map[string]any{"working_dir": unit})
}

func (a answer) mustHave(t *testing.T, want map[string]any) {
	t.Helper()
	got := map[string]any{}
	for name, output := range a.Outputs {
		got[name] = output.Value
	}
	if diff := cmp.Diff(want, got); a.failed || diff != "" {
		t.Errorf("%s\n(-want +got):\n%s", a.text, diff)
	}
}

// mustBeNamed requires the outputs of a state that named wrote.
func (a answer) mustBeNamed(t *testing.T, name string) {
	t.Helper()
	a.mustHave(t, map[string]any{"name": name})
}

func (a answer) mustBeEmpty(t *testing.T) {
	t.Helper()
	if a.mustHave(t, map[string]any{}); a.Degraded != nil {
		t.Errorf("an absent state is degraded: %s", a.text)
	}
}

func named(name string) []byte {
	return fmt.Appendf(nil, `{"version": 4, "outputs": {"name": {"type": "string", "value": %q}}}`, name)
}

func remoteState(backend string, settings ...string) string {
	return fmt.Sprintf("remote_state {\nbackend = %q\ngenerate = { path = \"backend.tf\", if_exists = \"overwrite\" }\nconfig = {\n%s\n}\n}\n", backend, strings.Join(settings, "\n"))
}

// withTofu is the machine with the provider mirror, so that OpenTofu looks for no registry.
func (m machine) withTofu() machine {
	mcptest.Need(m.t, "tofu")
	return m.with("TF_CLI_CONFIG_FILE=" + os.Getenv("TF_CLI_CONFIG_FILE"))
}

// store has OpenTofu itself write the module's state, and adds a unit for it.
func (m machine) store(unit, module, backend string, settings ...string) {
	m.t.Helper()
	dir := m.t.TempDir()
	files{"main.tf": fmt.Sprintf("%s\nterraform {\nbackend %q {\n%s\n}\n}", module, backend, strings.Join(settings, "\n"))}.writeIn(m.t, dir)
	for _, args := range [][]string{{"init"}, {"apply", "-auto-approve"}} {
		if out, err := m.withTofu().command("tofu", append([]string{"-chdir=" + dir}, args...)...).CombinedOutput(); err != nil {
			m.t.Fatalf("tofu %s: %v\n%s", args[0], err, out)
		}
	}
	files{unit + "/terragrunt.hcl": remoteState(backend, settings...)}.writeIn(m.t, m.root)
}

// mustRedact requires that the unit, whose module is secretive, shows its secret only when that is granted and asked for.
func (m machine) mustRedact(unit string, flags ...string) {
	t := m.t
	t.Helper()
	want := map[string]any{"name": "db", "ports": map[string]any{"sql": []any{5432.0}}, "login": "(sensitive)", "url": "pg://(sensitive)@db"}
	asking := map[string]any{"working_dir": unit, "include_sensitive": true}

	denied := m.serve(append(flags, "--deny-sensitive")...)
	a := denied.outputs(unit)
	a.mustHave(t, want)
	a.mustHide(t, password, "planted-key")
	if !cmp.Equal(a.Redacted, []string{"login"}) || !a.Outputs["login"].Sensitive || a.Outputs["url"].Sensitive {
		t.Errorf("login alone is not marked: %s", a.text)
	}
	denied.call("get_outputs", asking).mustFail(t, "without --deny-sensitive")

	granted := m.serve(flags...)
	want["url"] = "pg://" + password + "@db"
	granted.outputs(unit).mustHave(t, want)
	want["login"] = map[string]any{"planted-key": password}
	a = granted.call("get_outputs", asking)
	if a.mustHave(t, want); a.Redacted != nil || !a.Outputs["login"].Sensitive {
		t.Errorf("got %s, want login marked and not redacted", a.text)
	}
}

func TestOutputsThroughOpenTofu(t *testing.T) {
	t.Parallel()
	const reads = "dependency %[1]q {\nconfig_path = \"../%[2]s\"\nmock_outputs = { name = \"mock\" }\n}\n"
	m := newMachine(t, files{
		"new/terragrunt.hcl": "", "new/main.tf": secretive,
		// The state of mid is found only by evaluating all of it, which reads db too.
		"mid/terragrunt.hcl":    fmt.Sprintf(reads, "db", "db") + "inputs = { a = dependency.db.outputs.name }",
		"mid/terraform.tfstate": string(named("mid")), "mid/main.tf": `output "name" { value = "mid" }`,
		"app/terragrunt.hcl": fmt.Sprintf(reads, "db", "db") + fmt.Sprintf(reads, "again", "db") + fmt.Sprintf(reads, "mid", "mid") +
			"inputs = { names = [dependency.db.outputs.name, dependency.again.outputs.name, dependency.mid.outputs.name] }",
		"counting-tofu": "#!/bin/sh\necho \"$1\" >>\"$HOME/calls\"\nexec tofu \"$@\"\n",
	}).withTofu()
	m.store("db", secretive, "local", fmt.Sprintf("path = %q", filepath.Join(m.home, "db.tfstate")))
	scratch := t.TempDir()
	m = m.with("TMPDIR=" + scratch)

	m.mustRedact("db", "--allow=exec,env")

	c := m.serve("--allow=exec,env", "--tf-path="+filepath.Join(m.root, "counting-tofu"))
	if diff := cmp.Diff([]any{"db", "db", "mid"}, c.inputs("app")["names"]); diff != "" {
		t.Error(diff)
	}
	if calls := mcptest.Read(t, m.home, "calls"); strings.Count(calls, "output") != 2 {
		t.Errorf("two states were read with these commands:\n%s", calls)
	}
	c.outputs("new").mustBeEmpty(t)
	c.outputs(".").mustFail(t, "holds no terragrunt.hcl")
	c.outputs("..").mustFail(t, "outside")
	if left, _ := filepath.Glob(filepath.Join(scratch, "mcpenv-step-*")); left != nil {
		t.Errorf("reading left %v", left)
	}

	a := m.serve("--allow=env").outputs("db")
	a.mustHave(t, map[string]any{})
	mcptest.Says(t, strings.Join(a.Degraded, ""), "--allow=exec", "--allow=http")
	direct := m.serve("--allow=http,env")
	direct.outputs("db").mustBeDegraded(t, `the backend is "local"`)
	direct.outputs("new").mustBeDegraded(t, "no remote_state block, so only OpenTofu can read it; to read the state through OpenTofu, start the server with --allow=exec")
}
