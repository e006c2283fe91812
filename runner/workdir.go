package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/runner/tofu"
)

// writtenList names the files that were put in a tree, so that the next run can remove them.
const writtenList = ".mcpenv-files.json"

// workdir is a directory in which OpenTofu runs for a unit. It is saved with
// the plans, and made again from them for the apply.
type workdir struct {
	UnitDir string `json:"unit_dir"`
	// Tree is relative to UnitDir. It is empty for a directory that only serves to
	// read state, which may be anywhere.
	Tree   string `json:"tree,omitempty"`
	Subdir string `json:"subdir"`
	// Backend is the type that remote_state asks for, if it does.
	Backend string `json:"backend,omitempty"`
	// BackendSettings go to init when remote_state generates no file.
	BackendSettings string            `json:"backend_settings,omitempty"`
	Inputs          map[string]string `json:"inputs,omitempty"`
	// Files is filled in when the workdir is saved.
	Files map[string]savedFile `json:"files,omitempty"`

	written []string
}

// contents gives a file's bytes and permissions.
type contents interface {
	read() ([]byte, fs.FileMode, error)
}

func (s *step) treeOf(w *workdir) string {
	if w.Tree == "" {
		return s.scratchFile(w.UnitDir, ".tree")
	}
	return filepath.Join(w.UnitDir, w.Tree)
}

func (s *step) cli(w *workdir) tofu.CLI {
	cli := tofu.CLI{Gate: s.Gate.ForUnit(w.UnitDir, true), Program: s.Program, Dir: filepath.Join(s.treeOf(w), w.Subdir), LogPath: s.scratchFile(w.UnitDir, ".log")}
	for name, value := range w.Inputs {
		cli.Defaults = append(cli.Defaults, "TF_VAR_"+name+"="+value)
	}
	if s.ProviderCache != "" {
		cli.Defaults = append(cli.Defaults, "TF_PLUGIN_CACHE_DIR="+s.ProviderCache)
	}
	return cli
}

// openTree creates the workdir's tree. No symlink can lead it out of the unit.
func (s *step) openTree(w *workdir) (*os.Root, error) {
	parent, name := w.UnitDir, w.Tree
	if w.Tree == "" {
		parent, name = filepath.Split(s.treeOf(w))
	}
	root, err := os.OpenRoot(parent)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Join(name, w.Subdir), 0o700); err != nil {
		return nil, err
	}
	return root.OpenRoot(name)
}

// populate makes the workdir hold these files and no other code. Local state stays.
func populate[F contents](s *step, w *workdir, files map[string]F) error {
	root, err := s.openTree(w)
	if err != nil {
		return fmt.Errorf("make the working directory: %w", err)
	}
	defer root.Close()
	if err := removeStale(root); err != nil {
		return fmt.Errorf("clean the working directory: %w", err)
	}

	w.written = slices.DeleteFunc(slices.Sorted(maps.Keys(files)), isState)
	list, err := json.Marshal(w.written)
	if err != nil {
		return err
	}
	if err := root.WriteFile(writtenList, list, 0o600); err != nil {
		return err
	}
	for name, file := range files {
		// A state file beside the configuration is only a seed: the one here is newer.
		if _, err := root.Lstat(name); err == nil && isState(name) {
			continue
		}
		content, mode, err := file.read()
		if err == nil {
			err = errors.Join(root.MkdirAll(path.Dir(name), 0o700), remove(root, name), root.WriteFile(name, content, mode))
		}
		if err != nil {
			return fmt.Errorf("write %s to the working directory: %w", name, err)
		}
	}
	return nil
}

var codeFile = regexp.MustCompile(`\.(tf|tofu|tfvars)(\.json)?$|(^|/)\.terraform\.lock\.hcl$`)

// removeStale removes what we wrote last time, and any code that Terragrunt left.
func removeStale(root *os.Root) error {
	var stale []string
	if list, err := root.ReadFile(writtenList); err == nil {
		_ = json.Unmarshal(list, &stale) // a torn list only leaves data files behind
	}
	err := walkFiles(root.FS(), func(name string, _ fs.DirEntry) error {
		if codeFile.MatchString(name) {
			stale = append(stale, name)
		}
		return nil
	})
	for _, name := range slices.DeleteFunc(stale, isState) {
		err = errors.Join(err, remove(root, name))
	}
	return err
}

// walkFiles visits all but directories, and keeps out of OpenTofu's own.
func walkFiles(tree fs.FS, visit func(name string, entry fs.DirEntry) error) error {
	return fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			return visit(name, entry)
		case entry.Name() == tofu.DataDir:
			return fs.SkipDir
		}
		return nil
	})
}

func remove(root *os.Root, name string) error {
	if err := root.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

func isState(name string) bool {
	return strings.Contains(path.Base(name), ".tfstate") && !codeFile.MatchString(name)
}

// initialize runs init, and checks that the state is where it should be.
func (s *step) initialize(ctx context.Context, w *workdir) error {
	settings := ""
	if w.BackendSettings != "" {
		settings = s.scratchFile(w.UnitDir, ".tfbackend")
		if err := os.WriteFile(settings, []byte(w.BackendSettings), 0o600); err != nil {
			return err
		}
	}
	cli := s.cli(w)
	if unpushed := filepath.Join(cli.Dir, erroredState); exists(unpushed) {
		return fmt.Errorf("an earlier apply could not push its state and left it in %s; restore it with `tofu state push`, then delete the file", unpushed)
	}
	if err := cli.Init(ctx, settings); err != nil {
		return err
	}
	backend, err := cli.Backend()
	switch {
	case err != nil:
		return err
	case w.Backend != "" && backend != w.Backend:
		return fmt.Errorf("remote_state asks for the %q backend, but the module uses %q; add `generate` to remote_state, or a backend %q block to the module", w.Backend, backend, w.Backend)
	case s.EphemeralDisk && (backend == "local" || backend == "inmem"):
		return errors.New("this unit keeps local state, which would be lost with the pod; give it a remote backend with remote_state")
	}
	return nil
}

// stamp tells whether a file was written since it was last seen.
type stamp struct{ size, modified int64 }

// snapshot lists the workdir's files, but for state and what init makes.
func (s *step) snapshot(w *workdir) (map[string]stamp, error) {
	files := map[string]stamp{}
	err := walkFiles(os.DirFS(s.treeOf(w)), func(name string, entry fs.DirEntry) error {
		if !entry.Type().IsRegular() || isState(name) {
			return nil
		}
		info, err := entry.Info()
		if err == nil {
			files[name] = stamp{info.Size(), info.ModTime().UnixNano()}
		}
		return err
	})
	return files, err
}
