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

// errHookMissing is wrapped by the error for a hook's program that cannot be found.
var errHookMissing = errors.New("its program is not installed")

// checkHooks returns an error unless the hooks are allowed and installed.
func (s *step) checkHooks(hooks []boundHook) error {
	for _, h := range hooks {
		if err := s.admit(h); err != nil {
			return err
		}
		if err := checkInstalled(h); err != nil {
			return err
		}
	}
	return nil
}

func checkInstalled(h boundHook) error {
	program := h.Execute[0]
	if strings.Contains(program, "/") {
		program = absolute(h.dir, program)
	}
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("%s: %w: %w", h.title(), errHookMissing, err)
	}
	return nil
}

// hooksOfApply spells, for the review, the hooks that applying a saved unit may run.
func (s *step) hooksOfApply(idx *index, unit savedUnit, command string) []string {
	var lines []string
	// Restoring refuses an archive that lacks a workdir.
	if w := idx.Workdirs[unit.ConfigPath]; w != nil {
		lines = describeHooks(s.hooks(w, applyCommands(command)...), "")
	}
	for _, c := range unit.Consumed {
		if w := idx.Workdirs[c.ConfigPath]; w != nil {
			lines = append(lines, describeHooks(s.readingHooks(w), fmt.Sprintf(" of dependency %q", c.Name))...)
		}
	}
	return lines
}

// readingHooks are those that the apply stage runs to read a unit's state.
func (s *step) readingHooks(w *workdir) []boundHook {
	return append(s.hooks(w, readConfig, "init", "output"), s.enteringHooks(w)...)
}

func describeHooks(hooks []boundHook, whose string) (lines []string) {
	for _, h := range hooks {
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
		for _, file := range s.codeOf(h) {
			if capability.Within(s.workTree(), file) && !capability.Within(s.treeOf(w), file) {
				files = append(files, file)
			}
		}
	}
	return files
}

// codeOf lists the readable files that a hook names as its program or as a script.
func (s *step) codeOf(h boundHook) []string {
	var files []string
	for i, word := range h.Execute {
		file := absolute(h.dir, word)
		isCode := i == 0 && strings.Contains(word, "/") || slices.Contains(scriptTypes, filepath.Ext(word))
		if isCode && s.Gate.CheckRead(file) == nil && isRegular(file) {
			files = append(files, file)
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
