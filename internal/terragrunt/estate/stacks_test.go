package estate

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

var stackTree = map[string]string{
	"catalog/unit/terragrunt.hcl":        "inputs = values",
	"catalog/unit/terragrunt.values.hcl": "kept = true",
	"catalog/unit/.hidden/file":          "hidden",
	"catalog/unit/files/old.tf":          "# old",
	"catalog/stack/terragrunt.stack.hcl": `unit "inner" {
  source = "${get_repo_root()}/catalog/unit"
  path   = "inner"
  values = { n = values.n + 1, dir = get_terragrunt_dir() }
}`,
	"live/terragrunt.stack.hcl": `locals { n = 1 }
unit "app" {
  source = "../catalog/unit"
  path   = "apps/app"
  values = { set = toset(["b", "a"]), text = "é $${x} %%{y} \"q\"\n", object = { none = null, "a b" = 1.5 } }
}
unit "beside" {
  source                  = "../catalog//unit"
  path                    = "beside"
  no_dot_terragrunt_stack = true
}
unit "files" {
  source        = "../catalog/unit/files/.."
  path          = "files"
  values        = {}
  no_validation = true
}
stack "nested" {
  source = "../catalog/stack"
  path   = "nested"
  values = { n = local.n }
}`,
}

func writeStackTree(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func newStackRepository(t *testing.T) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	writeStackTree(t, root, stackTree)
	if err := errors.Join(
		exec.CommandContext(t.Context(), "git", "init", "-q", root).Run(),
		os.Symlink(".hidden", filepath.Join(root, "catalog/unit/link")),
	); err != nil {
		t.Fatal(err)
	}
	return root
}

func writeStacks(t *testing.T, root string, filter ...string) error {
	t.Helper()
	gate, err := capability.NewGate(capability.Options{Root: root})
	if err != nil {
		t.Fatal(err)
	}
	ev := terragrunt.NewEvaluator(terragrunt.Options{Gate: gate, Command: "plan"})
	found, err := Discover(t.Context(), ev, Query{Root: root, WorkingDir: filepath.Join(root, "live"), Filter: filter, Hidden: true})
	if err != nil {
		t.Fatal(err)
	}
	return found.WriteStacks(t.Context())
}

// liveFiles returns what lies under live, but for the manifests.
func liveFiles(t *testing.T, root string) map[string]string {
	t.Helper()
	files, live := map[string]string{}, os.DirFS(filepath.Join(root, "live"))
	err := fs.WalkDir(live, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.HasSuffix(name, "-manifest") {
			return err
		}
		content, err := fs.ReadFile(live, name)
		files[name] = strings.ReplaceAll(string(content), root, "ROOT")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// Each program generates over the other's work, so each must read the other's manifests.
func TestWriteStacksAgreesWithTerragrunt(t *testing.T) {
	mcptest.Need(t, "terragrunt")
	theirs := func(root string) error {
		cmd := exec.CommandContext(t.Context(), "terragrunt", "stack", "generate")
		cmd.Dir, cmd.Env = filepath.Join(root, "live"), []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "AWS_EC2_METADATA_DISABLED=true", "CHECKPOINT_DISABLE=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			return errors.New(string(out))
		}
		return nil
	}
	first, second := newStackRepository(t), newStackRepository(t)
	if err := errors.Join(theirs(first), writeStacks(t, second)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(liveFiles(t, first), liveFiles(t, second)); diff != "" {
		t.Errorf("(-terragrunt +ours):\n%s", diff)
	}

	const old = "catalog/unit/files/old.tf"
	if err := errors.Join(os.Remove(filepath.Join(first, old)), os.Remove(filepath.Join(second, old)), writeStacks(t, first), theirs(second)); err != nil {
		t.Fatal(err)
	}
	got := liveFiles(t, first)
	if diff := cmp.Diff(liveFiles(t, second), got); diff != "" {
		t.Errorf("after a file was removed (-terragrunt +ours):\n%s", diff)
	}
	if _, stale := got["beside/files/old.tf"]; stale || got["beside/link/file"] != "hidden" {
		t.Errorf("the files are %q", got)
	}
}

func TestWriteStacksKeepsState(t *testing.T) {
	root := newStackRepository(t)
	writeStackTree(t, root, map[string]string{"catalog/unit/terraform.tfstate": "the source's", "catalog/unit/gone.tfstate": "the source's"})
	if err := writeStacks(t, root); err != nil {
		t.Fatal(err)
	}
	kept := map[string]string{
		"beside/terraform.tfstate":                         "mine",
		"beside/gone.tfstate":                              "mine",
		"beside/.terragrunt-cache/a/b/terraform.tfstate":   "mine",
		".terragrunt-stack/undeclared/terraform.tfstate":   "mine",
		".terragrunt-stack/apps/app/.terragrunt-cache/a/f": "mine",
	}
	writeStackTree(t, filepath.Join(root, "live"), kept)
	if err := errors.Join(os.Remove(filepath.Join(root, "catalog/unit/gone.tfstate")), writeStacks(t, root)); err != nil {
		t.Fatal(err)
	}
	files := liveFiles(t, root)
	for name, want := range kept {
		if files[name] != want {
			t.Errorf("%s holds %q", name, files[name])
		}
	}
}

func TestWriteStacksWritesWhatIsNeeded(t *testing.T) {
	const broken = "unit \"a\" {\nsource = \"nowhere\"\npath = \"a\"\n}"
	for name, c := range map[string]struct {
		filter  []string
		written bool
		wantErr string
	}{
		"a selected stack":                 {filter: []string{"./.terragrunt-stack/nested"}, written: true},
		"a selected unit's stack":          {filter: []string{"inner"}, written: true},
		"a dependency's stack":             {filter: []string{"dependent"}, written: true},
		"no stack that is not needed":      {filter: []string{"alone"}},
		"nothing of a broken stack":        {filter: []string{"broken"}, wantErr: "there is no directory"},
		"nothing for its outdated unit":    {filter: []string{"outdated"}, wantErr: "there is no directory"},
		"nothing through a link":           {filter: []string{"linked"}, wantErr: "leads through a symlink"},
		"nothing into the git's directory": {filter: []string{"hooks"}, wantErr: "never read .git"},
	} {
		t.Run(name, func(t *testing.T) {
			root, outside := newStackRepository(t), t.TempDir()
			const good = "unit \"a\" {\nsource = \"../../catalog/unit\"\n"
			writeStackTree(t, root, map[string]string{
				"live/alone/terragrunt.hcl":                             "",
				"live/dependent/terragrunt.hcl":                         on("../beside"),
				"live/broken/terragrunt.stack.hcl":                      broken,
				"live/broken/.terragrunt-stack/outdated/terragrunt.hcl": "",
				"live/linked/terragrunt.stack.hcl":                      good + "path = \"a\"\n}",
				"live/hooks/terragrunt.stack.hcl":                       good + "path = \".git/hooks\"\nno_dot_terragrunt_stack = true\n}",
			})
			if err := os.Symlink(outside, filepath.Join(root, "live/linked/.terragrunt-stack")); err != nil {
				t.Fatal(err)
			}
			before := len(liveFiles(t, root))
			err := writeStacks(t, root, c.filter...)
			if (err != nil) != (c.wantErr != "") || err != nil && !strings.Contains(err.Error(), c.wantErr) {
				t.Errorf("got %v, want %q", err, c.wantErr)
			}
			if written := len(liveFiles(t, root)) > before; written != c.written {
				t.Errorf("written: %v, want %v", written, c.written)
			}
			if entries, _ := os.ReadDir(outside); len(entries) > 0 {
				t.Errorf("wrote %v outside", entries)
			}
		})
	}
}
