package runner

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// The hooks of the apply stage run with the right to change things, so they
// are part of what is approved: checked beforehand, shown, and held to what was shown.

// applyCommands are those that the apply stage runs for a unit.
func applyCommands(command string) []string { return []string{readConfig, "init", command} }

// readCommands are those that it runs for a dependency whose outputs it checks.
var readCommands = []string{readConfig, "init", "output"}

// errHookMissing is wrapped by the error for a hook's program that cannot be found.
var errHookMissing = errors.New("its program is not installed")

// checkHooks returns an error unless the hooks are allowed and installed.
func (s *step) checkHooks(hooks []boundHook) error {
	for _, h := range hooks {
		if err := s.admit(h); err != nil {
			return err
		}
		program := h.Execute[0]
		if strings.Contains(program, "/") {
			program = absolute(h.dir, program)
		}
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s: %w: %w", h.title(), errHookMissing, err)
		}
	}
	return nil
}

// hooksOfApply spells, for the review, the hooks that applying a saved unit may run.
func (s *step) hooksOfApply(idx *index, unit savedUnit, command string) []string {
	lines := s.describeHooks(idx.Workdirs[unit.ConfigPath], "", applyCommands(command))
	for _, c := range unit.Consumed {
		lines = append(lines, s.describeHooks(idx.Workdirs[c.ConfigPath], fmt.Sprintf(" of dependency %q", c.Name), readCommands)...)
	}
	return lines
}

func (s *step) describeHooks(w *workdir, whose string, commands []string) (lines []string) {
	if w == nil {
		return nil // restore refuses such an archive
	}
	for _, h := range s.hooks(w, commands...) {
		line := fmt.Sprintf("%s%s at %s: %q", h.title(), whose, h.command, h.Execute)
		if h.WorkingDir != "" {
			line += " in " + h.WorkingDir
		}
		lines = append(lines, line)
	}
	return lines
}

func (s *step) maskAll(lines []string) (masked []string) {
	for _, line := range lines {
		masked = append(masked, s.Gate.Mask(line))
	}
	return masked
}

// scriptTypes mark an argument as code. Other files may be a hook's to change.
var scriptTypes = []string{".sh", ".bash", ".py", ".rb", ".js", ".mjs", ".ts", ".pl", ".ps1", ".rego"}

// scripts lists the repository's code that the hooks name and the workdir does not hold.
func (s *step) scripts(w *workdir, hooks []boundHook) []string {
	var files []string
	for _, h := range hooks {
		for i, word := range h.Execute {
			file := absolute(h.dir, word)
			isCode := i == 0 && strings.Contains(word, "/") || slices.Contains(scriptTypes, filepath.Ext(word))
			if isCode && capability.Within(s.workTree(), file) && !capability.Within(s.treeOf(w), file) && s.Gate.CheckRead(file) == nil && isRegular(file) {
				files = append(files, file)
			}
		}
	}
	return files
}

// checkScript refuses a script that is not the one that was saved with the plan.
func (a *applier) checkScript(file string, saved savedFile) error {
	if err := a.Gate.CheckRead(file); err != nil {
		return err
	}
	want, mode, err := archivedFile{saved, a.archive}.read()
	if err != nil {
		return err
	}
	got, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) && a.EphemeralDisk {
		// What a stack or a hook generated is not in a fresh checkout.
		return errors.Join(os.MkdirAll(filepath.Dir(file), 0o750), os.WriteFile(file, want, mode))
	}
	if err != nil || !bytes.Equal(got, want) {
		return fmt.Errorf("%s, which a hook runs, has changed since this unit was planned; nothing was applied, plan again", file)
	}
	return nil
}
