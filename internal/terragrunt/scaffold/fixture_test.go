package scaffold_test

import (
	"encoding/json"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp"
	"github.com/mcpenv/mcpenv/mcp/local"
	"github.com/mcpenv/mcpenv/mcp/tools"
)

type (
	args  = mcptest.Args
	files = mcptest.Files
)

const greeter = `
variable "name" {
  type        = string
  description = "Who is greeted."
}
variable "times" {
  type    = number
  default = 2
}
output "greeting" { value = "${var.name} ${var.times}" }
`

// site is a work tree, and a client of a server on it.
type site struct {
	*mcptest.Client
	t    *testing.T
	root string
}

func directory(t *testing.T, content files) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return mcptest.Write(t, dir, content)
}

func workTree(t *testing.T, content files) string {
	t.Helper()
	return mcptest.Write(t, directory(t, files{".git/config": "in-git", "root.hcl": "", "modules/greeter/main.tf": greeter}), content)
}

func newSite(t *testing.T, content files, granted ...capability.Capability) *site {
	t.Helper()
	root := workTree(t, content)
	return connect(t, root, newHost(t, local.Options{Root: root, Grants: capability.Grants{Capabilities: granted}}))
}

func newHost(t *testing.T, options local.Options) *local.Host {
	t.Helper()
	options.Program, options.Log = "tofu", slog.New(slog.DiscardHandler)
	host, err := local.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = host.Close() })
	return host
}

func connect(t *testing.T, root string, host tools.Host) *site {
	t.Helper()
	serverEnd, clientEnd := sdk.NewInMemoryTransports()
	if _, err := mcp.NewServer(host, "a test").Connect(t.Context(), serverEnd, nil); err != nil {
		t.Fatal(err)
	}
	return &site{Client: mcptest.Connect(t, clientEnd, mcptest.NewProtocol, nil), t: t, root: root}
}

func call[T any](s *site, tool string, arguments args) (out T) {
	s.t.Helper()
	r := s.Call(tool, arguments)
	if r.IsError {
		s.t.Fatalf("%s %v: %s", tool, arguments, r.Text)
	}
	if err := json.Unmarshal([]byte(r.Text), &out); err != nil {
		s.t.Fatal(err)
	}
	return out
}

type scaffolded struct {
	OutputFolder          string `json:"output_folder"`
	FileCount             int    `json:"file_count"`
	Kind, Patch           string
	Files, Todo, Degraded []string
}

func (s *site) scaffold(arguments args) scaffolded {
	s.t.Helper()
	return call[scaffolded](s, "scaffold", arguments)
}

// refuses requires an error with the words, and that the call left nothing.
func (s *site) refuses(arguments args, words ...string) {
	s.t.Helper()
	before := snapshot(s.t, s.root)
	s.Refused("scaffold", arguments, words...)
	equal(s.t, before, snapshot(s.t, s.root))
}

func (s *site) read(path string) string {
	s.t.Helper()
	return mcptest.Read(s.t, s.root, path)
}

func (s *site) link(target, name string) {
	s.t.Helper()
	if err := os.Symlink(target, filepath.Join(s.root, name)); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) inputs(unit string) map[string]any {
	s.t.Helper()
	type rendered struct {
		Config struct{ Inputs map[string]any }
	}
	return call[rendered](s, "render_config", args{"working_dir": unit, "format": "full"}).Config.Inputs
}

// snapshot gives all under dir: the type and executable bit, then a file's content.
func snapshot(t *testing.T, dir string) files {
	t.Helper()
	found := files{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if found[name] = (info.Mode() & (fs.ModeType | 0o100)).String(); info.Mode().IsRegular() {
			found[name] += "\n" + mcptest.Read(t, dir, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// terragrunt runs the real program in dir, which it makes.
func terragrunt(t *testing.T, dir string, arguments ...string) string {
	t.Helper()
	mcptest.Need(t, "terragrunt")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "terragrunt", arguments...)
	cmd.Dir, cmd.Env = dir, []string{
		"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "TG_TF_PATH=tofu", "TG_NON_INTERACTIVE=true", "TG_NO_COLOR=true",
		"AWS_EC2_METADATA_DISABLED=true", "CHECKPOINT_DISABLE=1",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("terragrunt %q: %v\n%s", arguments, err, out)
	}
	return string(out)
}
