package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// binary is the built program: flags, variables and the helper process exist only there.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "mcpenv-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "mcpenv")
	// Without cgo, as `make build` has it, so that the two share their cache.
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("go build: %v\n%s", err, out))
	}
	m.Run()
}

type files map[string]string

func (fs files) writeIn(t *testing.T, dir string) {
	t.Helper()
	for name, content := range fs {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
}

// machine is a work tree, and the whole environment of what is started in it.
type machine struct {
	t             *testing.T
	root, home    string
	variables     []string
	clientOptions *sdk.ClientOptions
	stderr        io.Writer
}

func newMachine(t *testing.T, fs files, variables ...string) machine {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	m := machine{t: t, stderr: t.Output(), root: filepath.Join(top, "repo"), home: filepath.Join(top, "home")}
	files{"repo/.git/config": "", "home/.profile": ""}.writeIn(t, top)
	fs.writeIn(t, m.root)
	return m.with("HOME="+m.home, "PATH="+os.Getenv("PATH"), "AWS_EC2_METADATA_DISABLED=true", "CHECKPOINT_DISABLE=1").with(variables...)
}

func (m machine) with(variables ...string) machine {
	m.variables = slices.Concat(m.variables, variables)
	return m
}

func (m machine) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = m.root, m.variables
	return cmd
}

// terragruntInputs is what the real program makes of a unit's inputs.
func (m machine) terragruntInputs(unit string, args ...string) map[string]any {
	m.t.Helper()
	mcptest.Need(m.t, "terragrunt")
	var stderr strings.Builder
	cmd := m.command("terragrunt", append([]string{"render", "--format=json", "--tf-path=no-tofu", "--working-dir=" + unit}, args...)...)
	cmd.Stderr = &stderr
	var config struct{ Inputs map[string]any }
	stdout, err := cmd.Output()
	if err = errors.Join(err, json.Unmarshal(stdout, &config)); err != nil {
		m.t.Fatalf("terragrunt: %v\n%s", err, stderr.String())
	}
	return config.Inputs
}

type client struct {
	t *testing.T
	*sdk.ClientSession
}

// start connects to the program over stdio, as an agent does.
func (m machine) start(args ...string) client {
	m.t.Helper()
	cmd := m.command(binary, args...)
	cmd.Stderr = m.stderr
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, m.clientOptions).Connect(m.t.Context(), &sdk.CommandTransport{Command: cmd}, nil)
	if err != nil {
		m.t.Fatalf("mcpenv %q: %v", args, err)
	}
	m.t.Cleanup(func() { _ = session.Close() })
	return client{m.t, session}
}

func (m machine) serve(flags ...string) client {
	m.t.Helper()
	return m.start(append([]string{"serve"}, flags...)...)
}

// answer holds the fields of any tool's result that the tests look at.
type answer struct {
	// text is the whole result, or the error.
	text   string
	failed bool

	Config  struct{ Inputs map[string]any }
	Outputs map[string]struct {
		Value     any
		Sensitive bool
	}
	Redacted []string
	Degraded []string
	Valid    bool
	Run      string
	Units    []struct{ Path, Result string }
}

func (c client) call(tool string, args map[string]any) answer {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		c.t.Fatalf("%s: protocol error: %v", tool, err)
	}
	a := answer{text: result.Content[0].(*sdk.TextContent).Text, failed: result.IsError}
	if result.StructuredContent != nil {
		encoded, err := json.Marshal(result.StructuredContent)
		if err = errors.Join(err, json.Unmarshal(encoded, &a)); err != nil {
			c.t.Fatal(err)
		}
	}
	return a
}

func (c client) render(unit string) answer {
	c.t.Helper()
	return c.call("render_config", map[string]any{"working_dir": unit, "format": "full"})
}

func (c client) inputs(unit string) map[string]any {
	c.t.Helper()
	a := c.render(unit)
	if a.failed {
		c.t.Fatalf("render %s: %s", unit, a.text)
	}
	return a.Config.Inputs
}

func (a answer) mustFail(t *testing.T, want string) {
	t.Helper()
	if !a.failed || !strings.Contains(a.text, want) {
		t.Errorf("got %s, want an error with %q", a.text, want)
	}
}

func (a answer) mustBeDegraded(t *testing.T, want string) {
	t.Helper()
	if a.failed || !strings.Contains(strings.Join(a.Degraded, "\n"), want) {
		t.Errorf("got %s, want a result with %q in degraded", a.text, want)
	}
}

func (a answer) mustHide(t *testing.T, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(a.text, secret) {
			t.Errorf("%q shows in %s", secret, a.text)
		}
	}
}

func TestProgramsLinkOnlyWhatTheyNeed(t *testing.T) {
	clouds := []string{"github.com/getsops/", "github.com/aws/"}
	for program, unwanted := range map[string][]string{
		".":                  {"k8s.io/client-go/", "sigs.k8s.io/controller-runtime"},
		"../mcpenv-operator": {"github.com/getsops/"},
		"../kubectl-mcpenv":  clouds,
	} {
		packages, err := exec.Command("go", "list", "-deps", program).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, prefix := range unwanted {
			if strings.Contains(string(packages), "\n"+prefix) {
				t.Errorf("%s imports %s", program, prefix)
			}
		}
	}
}
