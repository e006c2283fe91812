package workdir

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/runner/internal/module"
)

// An image comes from a stage that ran the repository's code, so it may name any path.
func TestAnImageWritesOnlyInTheRepository(t *testing.T) {
	saved := module.Generated("saved")
	script := func(h *Host, file string) error { return h.restoreScript(file, saved) }
	generated := func(h *Host, file string) error { return h.restoreOutside(map[string]module.File{file: saved}) }
	for claim, c := range map[string]struct {
		restore  func(*Host, string) error
		file     string
		inPod    bool
		admitted bool
		want     string
	}{
		"an unchanged script is admitted":          {script, "repo/same", false, true, "saved"},
		"an edited script is refused":              {script, "repo/edited", true, false, "edited"},
		"an absent script is refused locally":      {script, "repo/new/file", false, false, ""},
		"an absent script is written in a pod":     {script, "repo/new/file", true, true, "saved"},
		"a script outside is refused":              {script, "outside/file", true, false, ""},
		"a generated file is written":              {generated, "repo/edited", false, true, "saved"},
		"a generated file outside is refused":      {generated, "outside/file", false, false, ""},
		"a place that is only readable is refused": {generated, "readable/file", false, false, "readable"},
	} {
		t.Run(claim, func(t *testing.T) {
			top, err := filepath.EvalSymlinks(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			mcptest.Write(t, top, mcptest.Files{
				"repo/.git/HEAD": "", "repo/same": "saved", "repo/edited": "edited", "readable/file": "readable",
			})
			root := filepath.Join(top, "repo")
			gate, err := capability.NewGate(capability.Options{Root: root, AllowRead: []string{filepath.Join(top, "readable")}})
			if err != nil {
				t.Fatal(err)
			}
			file := filepath.Join(top, c.file)

			err = c.restore(&Host{Root: root, Gate: gate, EphemeralDisk: c.inPod}, file)

			if content, _ := os.ReadFile(file); (err == nil) != c.admitted || string(content) != c.want {
				t.Errorf("got %v and the content %q, want %q", err, content, c.want)
			}
		})
	}
}
