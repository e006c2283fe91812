package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// localStates lists the state files that lie in a tree.
func localStates(tree string) ([]string, error) {
	var names []string
	err := walkFiles(os.DirFS(tree), func(name string, _ fs.DirEntry) error {
		if isState(name) {
			names = append(names, name)
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return names, err
}

// findLocalState returns the tree that holds the unit's local state, if it has any.
// The first release had another tree for a path that needs percent-encoding. A run moves that one into place.
func (s *step) findLocalState(w *workdir, source string) (string, error) {
	earlier := *w
	var err error
	earlier.Tree, err = terragrunt.UnencodedCacheTree(w.UnitDir, source)
	from, to := s.treeOf(&earlier), s.treeOf(w)
	if err != nil || from == to {
		return to, err
	}
	left, leftErr := localStates(from)
	current, currentErr := localStates(to)
	switch err := errors.Join(leftErr, currentErr); {
	case err != nil:
		return "", err
	case !exists(from), left == nil && exists(to):
		// A state can have any name, so a tree with no .tfstate still moves if there is no other.
		return to, nil
	case current != nil:
		return "", fmt.Errorf("the unit has two local states, one in %s and Terragrunt's in %s; keep the right one in the latter, and remove the former", from, to)
	case s.detached:
		return from, nil
	}
	if err := os.RemoveAll(to); err != nil {
		return "", err
	}
	return to, os.Rename(from, to)
}

// detach makes the workdir a copy of the tree in the step's scratch directory, with the same local state and workspace.
func (s *step) detach(w *workdir, m *module, tree string) error {
	states, err := localStates(tree)
	if err != nil {
		return err
	}
	for _, name := range states {
		m.files[name] = moduleFile{source: filepath.Join(tree, name)}
	}
	w.origin = filepath.Join(tree, w.Subdir)
	workspace, err := tofu.SelectedWorkspace(w.origin)
	if err != nil {
		return err
	}
	// What only reads leaves the repository as it is.
	m.outside = nil
	w.Tree = ""
	if err := os.RemoveAll(s.treeOf(w)); err != nil {
		return err
	}
	return tofu.SelectWorkspace(s.dirOf(w), workspace)
}

// stateFileOf returns the value for -state, or "" if the backend finds the state by itself.
// From a detached workdir, a relative path may lead elsewhere than from the directory that it stands for.
func stateFileOf(w *workdir, workspace string) string {
	if w.origin == "" || w.backend.Type != "local" {
		return w.StateFile
	}
	file, _ := w.backend.Config["path"].(string)
	if workspace != tofu.DefaultWorkspace {
		workspaces, _ := w.backend.Config["workspace_dir"].(string)
		file = path.Join(cmp.Or(workspaces, "terraform.tfstate.d"), workspace, "terraform.tfstate")
	}
	file = cmp.Or(w.StateFile, file, "terraform.tfstate")
	if filepath.IsAbs(file) || filepath.IsLocal(file) && isState(file) {
		return w.StateFile
	}
	return filepath.Join(w.origin, file)
}
