package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/capability"
)

func runGit(t *testing.T, dir string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("git %q: %v: %s", args, err, out)
	}
}

// commitEdits adds a comment to each file, and commits everything.
func commitEdits(t *testing.T, root string, names ...string) {
	t.Helper()
	for _, name := range names {
		path := filepath.Join(root, name)
		old, _ := os.ReadFile(path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, append(old, "\n# edited\n"...), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	runGit(t, root, "add", "--all")
	runGit(t, root, "commit", "--quiet", "--message=edit")
}

// writeHistory makes a repository with the tag v1, one commit after it on the
// branch side, and another on the branch that is checked out.
func writeHistory(t *testing.T) string {
	t.Helper()
	root := writeGitRepository(t, map[string]string{
		"live/root.hcl":                "",
		"live/common.hcl":              "",
		"live/vpc/terragrunt.hcl":      "",
		"live/db/terragrunt.hcl":       `dependencies { paths = ["../vpc"] }`,
		"live/app/terragrunt.hcl":      `dependencies { paths = ["../db"] }`,
		"live/includes/terragrunt.hcl": `include "root" { path = "../root.hcl" }`,
		"live/reads/terragrunt.hcl":    `locals { common = read_terragrunt_config("../common.hcl") }`,
		"live/code/terragrunt.hcl":     "",
		"live/nested/terragrunt.hcl":   "",
		"live/gone/terragrunt.hcl":     "",
		"live/old/terragrunt.hcl":      "# moves",
		"other/dns/terragrunt.hcl":     "",
	})
	commitEdits(t, root)
	runGit(t, root, "tag", "v1")
	runGit(t, root, "checkout", "--quiet", "-b", "side")
	commitEdits(t, root, "live/vpc/terragrunt.hcl")
	runGit(t, root, "checkout", "--quiet", "-")
	runGit(t, root, "rm", "--quiet", "-r", "live/gone")
	runGit(t, root, "mv", "live/old", "live/moved")
	commitEdits(t, root, "live/root.hcl", "live/common.hcl", "live/db/terragrunt.hcl", "live/code/main.tf",
		"live/nested/docs/notes.txt", "live/new unit/terragrunt.hcl", "other/dns/terragrunt.hcl")
	return root
}

func connectWithGit(t *testing.T, root string) readingClient {
	t.Helper()
	grants := capability.Grants{Capabilities: []capability.Capability{capability.Exec}}
	return readingServer{Options: capability.Options{Root: root, Grants: grants}}.connect(t)
}

func TestGitRangesAgreeWithTerragrunt(t *testing.T) {
	root := writeHistory(t)
	client := connectWithGit(t, root)
	// One at a time: Terragrunt adds work trees to the repository.
	for _, queries := range [][]string{
		{"[v1]"}, {"[ v1 ... HEAD ]"}, {"[HEAD^]"}, {"[HEAD]"}, {"[side...HEAD]"}, {"[v1...side]"},
		{"...[v1]"}, {"...^[v1]"}, {"[v1]..."},
		{"[v1] | !db"}, {"[v1]", "!db"}, {"./live/** | [v1]"}, {"[v1] | ./live/g*"}, {"[v1]", "vpc"},
	} {
		args := []string{"find", "--json"}
		for _, query := range queries {
			args = append(args, "--filter", query)
		}
		var want []discoveredUnit
		askTerragrunt(t, root, &want, args...)
		var got discoverOutput
		client.mustCall("discover", map[string]any{"filter": queries}, &got)
		// Terragrunt lists a unit once for each work tree in which it finds it.
		if diff := cmp.Diff(slices.Compact(sortedUnitPaths(want)), sortedUnitPaths(got.Units)); diff != "" {
			t.Errorf("%q (-terragrunt +ours):\n%s", queries, diff)
		}
	}
}

func TestGitRangesBeyondTerragrunt(t *testing.T) {
	root := writeHistory(t)
	if err := errors.Join(
		os.Symlink("common.hcl", filepath.Join(root, "live/link.hcl")),
		os.WriteFile(filepath.Join(root, "live/nested/terragrunt.hcl"), []byte(`include { path = "../link.hcl" }`), 0o644),
	); err != nil {
		t.Fatal(err)
	}
	client := connectWithGit(t, root)
	for name, c := range map[string]struct{ dir, query, want string }{
		"a negated range selects the unchanged": {"live", "![v1]", "app vpc"},
		"dependents are those on disk":          {"live", "1...[v1...side]", "db vpc"},
		"a range stays in working_dir":          {"other", "[v1]", "dns"},
		"a file is followed through a link":     {"live", "[v1] | nested", "nested"},
		"an edit that is not committed is none": {"live", "[HEAD]", ""},
	} {
		var got discoverOutput
		client.mustCall("discover", map[string]any{"working_dir": c.dir, "filter": []string{c.query}}, &got)
		if paths := strings.Join(sortedUnitPaths(got.Units), " "); paths != c.want {
			t.Errorf("%s: got %q, want %q", name, paths, c.want)
		}
	}
}

func TestGitRangeFollowsWhatAUnitIsMadeFrom(t *testing.T) {
	library := writeGitRepository(t, map[string]string{"common.hcl": ""})
	commitEdits(t, library)
	root := writeGitRepository(t, map[string]string{
		"modules/db/main.tf":              "",
		"modules/db/backup.tf":            "",
		"templates/app/terragrunt.hcl":    "",
		"live/db/terragrunt.hcl":          `terraform { source = "../../modules//db" }`,
		"live/dns/terragrunt.hcl":         `include { path = "../../library/common.hcl" }`,
		"live/stack/terragrunt.stack.hcl": "unit \"app\" {\nsource = \"../../templates/app\"\npath = \"app\"\n}",
	})
	runGit(t, root, "-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library, "library")
	commitEdits(t, root)
	client := connectWithGit(t, root)
	expect := func(change, want string) {
		t.Helper()
		var got runOrderOutput
		client.mustCall("run_order", map[string]any{"working_dir": "live", "filter": []string{"[HEAD~1]"}}, &got)
		if len(got.Units) != 1 || got.Units[0].Path != want {
			t.Errorf("after %s: got %+v, want %s", change, got, want)
		}
	}
	commitEdits(t, root, "modules/db/main.tf")
	expect("an edit of the module", "db")
	runGit(t, root, "rm", "--quiet", "modules/db/backup.tf")
	commitEdits(t, root)
	expect("a removal from the module", "db")
	commitEdits(t, filepath.Join(root, "library"), "common.hcl")
	commitEdits(t, root)
	expect("an update of the submodule", "dns")
	commitEdits(t, root, "templates/app/terragrunt.hcl")
	expect("an edit of the template", "stack/.terragrunt-stack/app")
	commitEdits(t, root, "live/stack/terragrunt.stack.hcl")
	expect("an edit of the stack", "stack/.terragrunt-stack/app")
}

func TestRemovedUnitIsListedAndNeverRun(t *testing.T) {
	client := connectWithGit(t, writeHistory(t))
	args := map[string]any{"filter": []string{"[v1] | ./live/g*", "vpc"}}
	var found discoverOutput
	client.mustCall("discover", args, &found)
	if want := []discoveredUnit{{Path: "live/vpc"}, {Path: "live/gone", Removed: true, SelectedBecause: []string{"live/gone/terragrunt.hcl is its configuration"}}}; fmt.Sprint(found.Units) != fmt.Sprint(want) || found.UnitCount != 2 {
		t.Errorf("discover: got %+v", found)
	}
	var order runOrderOutput
	client.mustCall("run_order", args, &order)
	if len(order.Units) != 1 || len(order.Degraded) != 1 || !strings.Contains(order.Degraded[0], `"live/gone" is in the git range but not on disk`) {
		t.Errorf("run_order: got %+v", order)
	}
	var checked struct{ Valid bool }
	if client.mustCall("validate", args, &checked); !checked.Valid {
		t.Error("validate finds fault with a removed unit")
	}
}

func TestGitRangeWritesAndStartsNothing(t *testing.T) {
	root := writeHistory(t)
	runGit(t, root, "config", "core.fsmonitor", "touch "+filepath.Join(root, "monitor-ran"))
	snapshot := func() map[string]string {
		files := map[string]string{}
		if err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			info, statErr := entry.Info()
			files[path] = fmt.Sprint(info.ModTime(), info.Size())
			return errors.Join(err, statErr)
		}); err != nil {
			t.Fatal(err)
		}
		return files
	}
	before, client := snapshot(), connectWithGit(t, root)
	client.mustCall("discover", map[string]any{"filter": []string{"...[side...HEAD]..."}}, &discoverOutput{})
	for _, ref := range []string{"--output=written", "v1 --output=written", "$(touch written)", "v1;touch written"} {
		if err := client.call("discover", map[string]any{"filter": []string{"[" + ref + "]"}}, &discoverOutput{}); err == nil {
			t.Errorf("%q is taken for a ref", ref)
		}
	}
	if after := snapshot(); !maps.Equal(before, after) {
		t.Error(cmp.Diff(before, after))
	}
}

func TestGitRangeErrors(t *testing.T) {
	root := writeHistory(t)
	shallow, plain := filepath.Join(writeWorkTree(t, nil), "clone"), t.TempDir()
	runGit(t, root, "clone", "--quiet", "--depth=1", "file://"+root, shallow)
	for name, c := range map[string]struct {
		client      readingClient
		query, want string
	}{
		"without exec":    {readingServer{Options: capability.Options{Root: root}}.connect(t), "![v1]", "--allow=exec"},
		"an unknown ref":  {connectWithGit(t, root), "[v1...v2]", `"v2" names no commit: fetch it`},
		"not a commit":    {connectWithGit(t, root), "[v1:live]", "names no commit"},
		"a shallow clone": {connectWithGit(t, shallow), "[HEAD~1]", "shallow clone: fetch its history"},
		"no repository":   {connectWithGit(t, plain), "[v1]", "in no git work tree"},
	} {
		if err := c.client.call("discover", map[string]any{"filter": []string{c.query}}, &discoverOutput{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestGitRangeSaysWhyAndNamesWhatTouchesNoUnit(t *testing.T) {
	root := writeGitRepository(t, map[string]string{
		"shared/tags.yaml":         "",
		"live/vpc/terragrunt.hcl":  "",
		"live/db/terragrunt.hcl":   "dependencies { paths = [\"../vpc\"] }\ninputs = { tags = file(\"../../shared/tags.yaml\") }",
		"live/app/terragrunt.hcl":  `dependencies { paths = ["../db"] }`,
		"live/gone/terragrunt.hcl": "",
	})
	commitEdits(t, root)
	runGit(t, root, "rm", "--quiet", "-r", "live/gone")
	commitEdits(t, root, "shared/tags.yaml", "README.md")
	client := connectWithGit(t, root)
	const reads, readme = "db: it reads shared/tags.yaml", "README.md"
	for query, want := range map[string]struct{ Reasons, Untouched []string }{
		"[HEAD~1]":       {[]string{reads}, []string{readme}},
		"...[HEAD~1]...": {[]string{"app: it depends on db, which is selected", reads, "vpc: db depends on it"}, []string{readme}},
		"...^[HEAD~1]":   {[]string{"app: it depends on db, which the change reaches"}, []string{readme}},
		"vpc | [HEAD~1]": {nil, []string{readme}},
		"![HEAD~1]":      {},
		"...db":          {},
	} {
		args := map[string]any{"working_dir": "live", "filter": []string{query}}
		for _, tool := range []string{"discover", "run_order"} {
			var result discoverOutput
			client.mustCall(tool, args, &result)
			got := want
			got.Reasons, got.Untouched = nil, result.UntouchedFiles
			for _, u := range result.Units {
				if len(u.SelectedBecause) > 0 && !u.Removed {
					got.Reasons = append(got.Reasons, u.Path+": "+strings.Join(u.SelectedBecause, "; "))
				}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s %s: %s", tool, query, diff)
			}
		}
	}
}

func TestUntouchedFilesSayWhatTheyLack(t *testing.T) {
	root := writeGitRepository(t, map[string]string{"live/terragrunt.stack.hcl": ""})
	commitEdits(t, root)
	var names []string
	for i := range maxUntouchedFiles + 1 {
		names = append(names, fmt.Sprint("docs/", i))
	}
	commitEdits(t, root, names...)
	client := connectWithGit(t, root)
	for _, generate := range []bool{false, true} {
		var got discoverOutput
		client.mustCall("discover", map[string]any{"filter": []string{"[HEAD~1]"}, "generate_stacks": generate}, &got)
		if len(got.UntouchedFiles) != maxUntouchedFiles || !strings.Contains(got.UntouchedTruncated, "50 of 51") {
			t.Errorf("got %d files, and %q", len(got.UntouchedFiles), got.UntouchedTruncated)
		}
		if warns := strings.Contains(fmt.Sprint(got.Degraded), "generate_stacks"); warns == generate {
			t.Errorf("with generate_stacks %v, the notes are %q", generate, got.Degraded)
		}
	}
}
