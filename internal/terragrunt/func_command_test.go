package terragrunt

import (
	"errors"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
)

func TestCommandFunctionsGiveTheCommand(t *testing.T) {
	root := files{"app/terragrunt.hcl": `inputs = { a = get_terraform_command(), b = get_terraform_cli_args() }`}.write(t)
	config, err := NewEvaluator(Options{Gate: newGate(t, root, capability.Grants{}), Command: "destroy"}).Load(t.Context(), appFile(root))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := inputsJSON(t, config), `{"a":"destroy","b":["destroy"]}`; got != want {
		t.Errorf("inputs are %s, want %s", got, want)
	}
}

func TestDeepMergeNamesItsExperiment(t *testing.T) {
	root := files{"app/terragrunt.hcl": `inputs = try(deep_merge({ a = 1 }, { b = 2 }), {})`}.write(t)
	_, err := NewEvaluator(Options{Gate: newGate(t, root, capability.Grants{}), Command: "plan"}).Load(t.Context(), appFile(root))
	if !errors.Is(err, ErrNotSupported) || !strings.Contains(err.Error(), "deep-merge experiment") {
		t.Errorf("got %v", err)
	}
}

func TestRunCmdCaches(t *testing.T) {
	grants := capability.Grants{Capabilities: []capability.Capability{capability.Exec}, Commands: []string{"sh -c *"}}
	// The unit runs the program twice, and a file in another directory once more.
	for flags, want := range map[string]string{``: `{"a":[1,1,2]}`, `"--terragrunt-global-cache",`: `{"a":[1,1,1]}`, `"--terragrunt-no-cache",`: `{"a":[1,2,3]}`} {
		count := `tonumber(trimspace(run_cmd(` + flags + `"sh", "-c", "echo >> ../runs; wc -l < ../runs")))`
		root := files{
			"app/terragrunt.hcl": `inputs = { a = [` + count + `, ` + count + `, read_terragrunt_config("../other/a.hcl").inputs.a] }`,
			"other/a.hcl":        `inputs = { a = ` + count + ` }`,
		}.write(t)
		config, err := NewEvaluator(Options{Gate: newGate(t, root, grants), Command: "plan"}).Load(t.Context(), appFile(root))
		if err != nil {
			t.Fatal(err)
		}
		if got := inputsJSON(t, config); got != want {
			t.Errorf("with %s: inputs are %s, want %s", flags, got, want)
		}
	}
}
