package runner

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mcpenv/mcpenv/internal/run"
)

// erroredState is where OpenTofu leaves a state that it could not push.
const erroredState = "errored.tfstate"

// unpushedState returns the state that a failed apply left in file or, failing that, printed. It is nil if there is none.
func unpushedState(file string, printed []byte) ([]byte, error) {
	if printed != nil {
		return printed, nil
	}
	state, err := os.ReadFile(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && !json.Valid(state):
		return nil, fmt.Errorf("the state was not saved, and %s holds only part of it; import what this apply created before any other run", file)
	}
	return state, err
}

// rescue keeps a state that could not be pushed, and returns an error that says where.
func (a *applier) rescue(unit, file string, state []byte, inFile bool) error {
	switch {
	case a.EphemeralDisk:
		return a.rescueAsArtifact(unit, state)
	case inFile:
		return fmt.Errorf("a state that could not be pushed is in %s; restore it with `tofu state push`, then delete the file", file)
	}
	for _, dir := range rescueDirs() {
		if kept, err := keepState(dir, state); err == nil {
			// Whatever is left under this name stops the unit's next run.
			if os.Symlink(kept, file+".link") == nil {
				_ = os.Rename(file+".link", file)
			}
			return fmt.Errorf("the state was not saved, because the disk is full or cannot be written, and is rescued as %s; free some room, restore it with `tofu state push`, then delete %s", kept, file)
		}
	}
	a.logger().Error("no disk can take this state; save it to a file, and restore it with `tofu state push`", "unit", unit, "state", string(state))
	return fmt.Errorf("the state was not saved, because no disk can be written, and is in the server's own log; free some room, restore it with `tofu state push`, then delete %s", file)
}

func (a *applier) rescueAsArtifact(unit string, state []byte) error {
	name := run.RescuedArtifact(unit)
	artifact := filepath.Join(a.out, name)
	err := os.WriteFile(artifact, state, 0o600)
	if err != nil && a.Rescue != nil {
		_ = os.Remove(artifact) // A torn copy would be handed in over the whole one.
		err = a.Rescue(name, state)
	}
	if err != nil {
		return fmt.Errorf("the state could be neither pushed nor rescued; import what this apply created before any other run: %w", err)
	}
	return fmt.Errorf("the state could not be pushed and is rescued as %s; get it with `mcpenv-operator rescued` and restore it with `tofu state push` before any other run", name)
}

// rescueDirs lie outside the repository, where no tool reads, and often on another disk. The last is in memory.
func rescueDirs() []string {
	home, _ := os.UserHomeDir()
	dirs := []string{"/dev/shm"}
	if state := cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")); filepath.IsAbs(state) {
		dirs = append([]string{filepath.Join(state, "mcpenv")}, dirs...)
	}
	return dirs
}

func keepState(dir string, state []byte) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, "mcpenv-rescued-*.tfstate")
	if err != nil {
		return "", err
	}
	_, err = file.Write(state)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

// unpushedEarlier is the error for a unit whose last apply left the file.
func unpushedEarlier(file string) error {
	if state, _ := os.ReadFile(file); !json.Valid(state) {
		return fmt.Errorf("an earlier apply could not save its state, not even in %s; restore the copy that its run named with `tofu state push`, then delete the file", file)
	}
	return fmt.Errorf("an earlier apply could not push its state and left it in %s; restore it with `tofu state push`, then delete the file", file)
}
