package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// workdir is a directory in which OpenTofu runs for a unit. It is saved with
// the plans, and made again from them for the apply.
type workdir struct {
	UnitDir string `json:"unit_dir"`
	// Tree is relative to UnitDir. It is empty for a directory that only serves to
	// read state, which may be anywhere.
	Tree string `json:"tree,omitempty"`
	// DownloadDir takes the place of the cache directory that Tree starts with.
	DownloadDir string `json:"download_dir,omitempty"`
	Subdir      string `json:"subdir"`
	// Backend is the type that remote_state asks for, if it does.
	Backend string `json:"backend,omitempty"`
	// BackendSettings go to init when remote_state generates no file.
	BackendSettings string            `json:"backend_settings,omitempty"`
	Inputs          map[string]string `json:"inputs,omitempty"`
	Rules           rules             `json:"rules,omitzero"`

	// Workspace is the one in which the state was planned or read. Archives of the first release lack it.
	Workspace string `json:"workspace,omitempty"`
	// Placement is a hash of the backend's settings at that time.
	Placement string `json:"placement,omitempty"`
	// Entering names the hooks of plan and apply that lead to the state, and so must run before it is read.
	Entering []string `json:"entering,omitempty"`
	// StateFile is the value of the plan's -state option.
	StateFile string `json:"state_file,omitempty"`
	pins

	// Files and the fields below it are filled in when the workdir is saved.
	Files map[string]savedFile `json:"files,omitempty"`
	// Dirs are the directories in the tree that hold no file.
	Dirs []string `json:"dirs,omitempty"`
	// Outside are the files that generate blocks wrote outside the tree, by absolute path.
	Outside map[string]savedFile `json:"outside,omitempty"`
	// Scripts are those that the apply's hooks run from outside the tree, by absolute path.
	Scripts map[string]savedFile `json:"scripts,omitempty"`
	// Variables are the plan's -var and -var-file options, in their order.
	Variables []savedVariables `json:"variables,omitempty"`
	// Secrets are those in all of the above, which the apply must mask and cannot know.
	Secrets []string `json:"secrets,omitempty"`

	// command is the one that init prepares for.
	command string
	// given are the Variables with their content.
	given []givenVariables
	// planned means that the hooks for plan have run.
	planned bool
	// createsSecrets means that applying its plan may make a sensitive value.
	createsSecrets bool
	// origin is the directory that a detached workdir is a copy of.
	origin  string
	written []string
	// outside holds the content of the Outside files.
	outside map[string][]byte
	// generated is the content of the files that the configuration wrote.
	generated []string
	populated map[string]stamp
	backend   tofu.Backend
	// initialized is a hash of the backend's settings as init left them.
	initialized string
	// unlocked means that there are providers, and that there was no lock file.
	unlocked bool
}

// contents gives a file's bytes and permissions.
type contents interface {
	read() ([]byte, fs.FileMode, error)
}

// home returns the directory that holds the workdir's tree, and the tree's name in it.
func (s *step) home(w *workdir) (dir, name string) {
	switch {
	case w.Tree == "":
		return filepath.Split(s.scratchFile(w.UnitDir, ".tree"))
	case w.DownloadDir != "":
		return w.DownloadDir, strings.TrimPrefix(w.Tree, terragrunt.CacheDir+"/")
	}
	return w.UnitDir, w.Tree
}

func (s *step) treeOf(w *workdir) string {
	home, name := s.home(w)
	return filepath.Join(home, name)
}

// dirOf is where OpenTofu runs.
func (s *step) dirOf(w *workdir) string { return filepath.Join(s.treeOf(w), w.Subdir) }

// cli has credentials of its own, so that none expire during a long run.
func (s *step) cli(w *workdir) tofu.CLI {
	cli := tofu.CLI{Gate: s.unitGate(w), Program: s.Program, Dir: s.dirOf(w), Log: s.logOf(w.UnitDir)}
	for name, value := range w.Inputs {
		cli.Defaults = append(cli.Defaults, inputPrefix+name+"="+value)
	}
	for _, name := range w.Pinned {
		cli.Unset = append(cli.Unset, inputPrefix+name)
	}
	return cli
}

func (s *step) unitGate(w *workdir) *capability.Gate {
	return s.Gate.ForUnit(w.UnitDir, s.changing).AssumeRole(w.Rules.Role)
}

// openTree creates the workdir's tree. No symlink can lead it out of its home.
func (s *step) openTree(w *workdir) (*os.Root, error) {
	home, name := s.home(w)
	// A download_dir may be new, and a unit that a stack generates is not in a fresh checkout.
	if err := os.MkdirAll(home, 0o750); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(home)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Join(name, w.Subdir), 0o700); err != nil {
		return nil, err
	}
	return root.OpenRoot(name)
}

// writeIn makes an empty file where OpenTofu runs.
func (s *step) writeIn(w *workdir, name string) error {
	root, err := s.openTree(w)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.WriteFile(filepath.Join(w.Subdir, name), nil, 0o600)
}

// populate makes the workdir hold these files and directories, and no other code. Local state stays.
func populate[F contents](s *step, w *workdir, files map[string]F, dirs []string) error {
	root, err := s.openTree(w)
	if err != nil {
		return fmt.Errorf("make the working directory: %w", err)
	}
	defer root.Close()
	if err := removeStale(root, s.treeOf(w)); err != nil {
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
	if err := writeManifest(root, s.treeOf(w), w.written); err != nil {
		return err
	}
	for _, dir := range dirs {
		if err := root.MkdirAll(dir, 0o700); err != nil {
			return fmt.Errorf("make %s in the working directory: %w", dir, err)
		}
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
	w.populated, err = s.snapshot(w)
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

func isState(name string) bool {
	return strings.Contains(path.Base(name), ".tfstate") && !codeFile.MatchString(name)
}

// stamp tells whether a file was written since it was last seen.
type stamp struct{ size, modified int64 }

// snapshot lists the workdir's files, but for state and what init makes.
func (s *step) snapshot(w *workdir) (map[string]stamp, error) {
	files := map[string]stamp{}
	err := walkFiles(os.DirFS(s.treeOf(w)), func(name string, entry fs.DirEntry) error {
		if base := path.Base(name); !entry.Type().IsRegular() || isState(name) || base == lockFile || base == initRequired {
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

// emptyDirs lists the directories in the workdir's tree that hold nothing.
func (s *step) emptyDirs(w *workdir) ([]string, error) {
	var empty []string
	err := fs.WalkDir(os.DirFS(s.treeOf(w)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		// The walk visits what a directory holds right after it.
		if last := len(empty) - 1; last >= 0 && empty[last] == path.Dir(name) {
			empty = empty[:last]
		}
		switch {
		case !entry.IsDir():
		case entry.Name() == tofu.DataDir:
			return fs.SkipDir
		default:
			empty = append(empty, name)
		}
		return nil
	})
	return empty, err
}

// carried lists the files that hooks and OpenTofu have written since the workdir was populated.
func (s *step) carried(w *workdir) ([]string, error) {
	now, err := s.snapshot(w)
	maps.DeleteFunc(now, func(name string, seen stamp) bool { return w.populated[name] == seen })
	return slices.Sorted(maps.Keys(now)), err
}
