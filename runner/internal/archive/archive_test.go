package archive

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/runner/internal/module"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
)

const configPath = "/repo/app/terragrunt.hcl"

// The index in testdata was written by a plan. A field that is renamed, moved or dropped fails this test.
func TestAStoredIndexIsReadWholeAndWrittenAlike(t *testing.T) {
	stored, err := NewReader(os.DirFS("testdata"))
	if err != nil {
		t.Fatal(err)
	}
	written, err := json.MarshalIndent(stored.Index, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.TrimSpace(mcptest.Read(t, "testdata", IndexEntry)), string(written)); diff != "" {
		t.Error(diff)
	}
}

// written returns the archive that fill makes, and how many entries it has.
func written(t *testing.T, fill func(*Writer) error) (*Reader, int) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "plans.zip")
	if err := Write(file, fill); err != nil {
		t.Fatal(err)
	}
	entries, err := zip.OpenReader(file)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = entries.Close() })
	reader, err := NewReader(entries)
	if err != nil {
		t.Fatal(err)
	}
	return reader, len(entries.File)
}

func TestACopiedWorkdirHasAllItsFilesAndEachContentOnce(t *testing.T) {
	shard, _ := written(t, func(w *Writer) error {
		return w.addImage(configPath, workdir.Image{
			Spec:      workdir.Spec{UnitDir: "/repo/app", Subdir: "."},
			Files:     map[string]module.File{"a.tf": module.Generated("code"), "b.tf": module.Generated("code")},
			Outside:   map[string]module.File{"/repo/note": module.Generated("note")},
			Scripts:   map[string]module.File{"/repo/check.sh": module.Generated("script")},
			Variables: []workdir.Variables{{Option: "-var=a=1"}, {Content: []byte("values")}},
		})
	})
	joined, entries := written(t, func(w *Writer) error { return w.CopyWorkdir(shard, configPath) })

	image, err := joined.Image(configPath)
	if err != nil {
		t.Fatal(err)
	}
	got := []string{image.Variables[0].Option, string(image.Variables[1].Content)}
	for _, file := range []module.File{image.Files["b.tf"], image.Outside["/repo/note"], image.Scripts["/repo/check.sh"]} {
		content, _, err := file.Read()
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, string(content))
	}
	if diff := cmp.Diff([]string{"-var=a=1", "values", "code", "note", "script"}, got); diff != "" {
		t.Error(diff)
	}
	if entries != 5 {
		t.Errorf("the zip has %d entries, want four contents and the index", entries)
	}
}

func TestAWorkdirThatReachesBeyondItsUnitIsForged(t *testing.T) {
	for claim, c := range map[string]struct {
		change func(*Workdir)
		want   error
	}{
		"one in the unit's cache is admitted":      {func(*Workdir) {}, nil},
		"one in the scratch directory is admitted": {func(w *Workdir) { w.Tree = "" }, nil},
		"another unit's is refused":                {func(w *Workdir) { w.UnitDir = "/repo/db" }, ErrForged},
		"a tree outside the cache is refused":      {func(w *Workdir) { w.Tree = ".terragrunt-cache/../src" }, ErrForged},
		"a subdir outside the tree is refused":     {func(w *Workdir) { w.Subdir = ".." }, ErrForged},
		"an option other than -var is refused":     {func(w *Workdir) { w.Variables[0].Option = "-state=other" }, ErrForged},
	} {
		saved := &Workdir{
			Spec:      workdir.Spec{UnitDir: "/repo/app", Tree: ".terragrunt-cache/a/b", Subdir: "."},
			Variables: []Variables{{Option: "-var=a=1"}},
		}
		c.change(saved)
		reader := &Reader{Index: Index{Workdirs: map[string]*Workdir{configPath: saved}}}
		if _, err := reader.Image(configPath); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", claim, err)
		}
	}
}
