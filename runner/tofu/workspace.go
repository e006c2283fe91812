package tofu

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	// DefaultWorkspace is the one in use until another is selected.
	DefaultWorkspace = "default"
	// WorkspaceVariable names a workspace, whichever is selected.
	WorkspaceVariable = "TF_WORKSPACE"
)

func selectionFile(dir string) string { return filepath.Join(dir, DataDir, "environment") }

// SelectedWorkspace returns the workspace that was last selected in a directory.
func SelectedWorkspace(dir string) (string, error) {
	name, err := os.ReadFile(selectionFile(dir))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return cmp.Or(strings.TrimSpace(string(name)), DefaultWorkspace), err
}

// SelectWorkspace selects a workspace in a directory. Unlike the command, it creates none.
func SelectWorkspace(dir, name string) error {
	if selected, err := SelectedWorkspace(dir); err != nil || selected == name {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, DataDir), 0o700); err != nil {
		return err
	}
	return os.WriteFile(selectionFile(dir), []byte(name), 0o600)
}

// Workspace returns the workspace that a command would use, and whether a variable fixes it.
func (c CLI) Workspace(ctx context.Context) (name string, fixed bool, err error) {
	variables, err := c.Variables(ctx)
	if err != nil {
		return "", true, err
	}
	if name := variables[WorkspaceVariable]; name != "" {
		return name, true, nil
	}
	name, err = SelectedWorkspace(c.Dir)
	return name, false, err
}

// OtherWorkspaces lists those of the backend but the default one.
func (c CLI) OtherWorkspaces(ctx context.Context) ([]string, error) {
	out, err := c.reading("var", "var-file").output(ctx, "workspace", "list", "-no-color")
	if says(err, "not supported") {
		return nil, nil
	}
	var names []string
	for line := range strings.Lines(string(out)) {
		// A warning may follow the list, and is not indented.
		if !strings.HasPrefix(line, "* ") && !strings.HasPrefix(line, "  ") {
			break
		}
		if name := strings.TrimSpace(line[2:]); name != DefaultWorkspace {
			names = append(names, name)
		}
	}
	return names, err
}
