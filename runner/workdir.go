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
	"regexp"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// writtenList names the files that were put in a tree, so that the next run can remove them.
const writtenList = ".mcpenv-files.json"

// sourceVersion is Terragrunt's note of what it put in a tree. Left there, it would have Terragrunt run our ref as its own.
const sourceVersion = ".terragrunt-source-version"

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

	// The rest of what is saved is filled in then.
	Files map[string]savedFile `json:"files,omitempty"`
	// Scripts are those that the apply's hooks run from outside the tree, by absolute path.
	Scripts map[string]savedFile `json:"scripts,omitempty"`
	// Variables are the plan's -var and -var-file options, in their order.
	Variables []savedVariables `json:"variables,omitempty"`
	// Secrets are those in all of the above, which the apply must mask and cannot know.
	Secrets []string `json:"secrets,omitempty"`

	// command is the one that init prepares for.
	command     string
	planOptions []string
	written     []string
	// generated is the content of the files that the configuration wrote.
	generated []string
	populated map[string]stamp
	backend   tofu.Backend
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
		cli.Defaults = append(cli.Defaults, "TF_VAR_"+name+"="+value)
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
	w.populated, err = s.snapshot(w)
	return err
}

var codeFile = regexp.MustCompile(`\.(tf|tofu|tfvars)(\.json)?$|(^|/)\.terraform\.lock\.hcl$`)

// removeStale removes what we wrote last time, and any code that Terragrunt left.
func removeStale(root *os.Root) error {
	var stale []string
	if list, err := root.ReadFile(writtenList); err == nil {
		_ = json.Unmarshal(list, &stale) // a torn list only leaves data files behind
	}
	err := walkFiles(root.FS(), func(name string, _ fs.DirEntry) error {
		if codeFile.MatchString(name) || path.Base(name) == sourceVersion {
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

// carried lists the files that hooks and OpenTofu have written since the workdir was populated.
func (s *step) carried(w *workdir) ([]string, error) {
	now, err := s.snapshot(w)
	maps.DeleteFunc(now, func(name string, seen stamp) bool { return w.populated[name] == seen })
	return slices.Sorted(maps.Keys(now)), err
}
