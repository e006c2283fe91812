package runner

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/runner/internal/declared"
	"github.com/mcpenv/mcpenv/runner/internal/script"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// A hook for apply runs only after the approval, and not at all where the plan has no changes. So what it
// would do is guessed from its text before anyone is asked, and what it did is checked before the apply.

// maxScriptBytes is how much of a hook's script is searched.
const maxScriptBytes = 1 << 20

// textOfHook returns a hook's command line, and the scripts that it names.
func (s *step) textOfHook(h boundHook) string {
	text := script.Of(h.Execute)
	if script.IsInert(text) {
		return text
	}
	words := script.Words(text)
	if slices.Contains(words, "make") {
		words = append(words, "Makefile")
	}
	// A path may hold a space.
	names := slices.Concat(h.Execute, words)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if extension := filepath.Ext(name); extension == "" || slices.Contains(scriptTypes, extension) {
			text += "\n" + s.readScript(absolute(h.dir, name))
		}
	}
	return text
}

// readScript is empty for what is no text that a configuration may read.
func (s *step) readScript(name string) string {
	if !isRegular(name) || !capability.Within(s.scratch, name) && s.Gate.CheckRead(name) != nil {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, maxScriptBytes))
	if slices.Contains(content, 0) {
		return ""
	}
	return string(content)
}

func (s *step) steersState(h boundHook) bool { return script.SteersState(s.textOfHook(h)) }

func isInert(h boundHook) bool { return script.IsInert(script.Of(h.Execute)) }

// hooksBefore lists the before hooks for one command that may change something, and that none for the other commands repeats.
func (s *step) hooksBefore(w *workdir, command string, unlike ...string) []boundHook {
	others := s.hooks(w, unlike...)
	return slices.DeleteFunc(s.hooks(w, command), func(h boundHook) bool {
		return h.Kind != beforeHook || isInert(h) || slices.ContainsFunc(others, func(other boundHook) bool {
			return other.Kind == beforeHook && slices.Equal(other.Execute, h.Execute)
		})
	})
}

// checkUnplannedHooks refuses a unit whose plan, for all that its hooks show, would not be about what the command does.
func (s *step) checkUnplannedHooks(w *workdir, command string) error {
	for _, h := range slices.Concat(s.hooksBefore(w, command, "plan"), s.hooksBefore(w, "apply", "plan")) {
		if s.steersState(h) {
			return errWorkspaceHook(h, "plan")
		}
	}
	for _, h := range s.hooksBefore(w, "plan", "apply") {
		if s.steersState(h) {
			return errWorkspaceHook(h, "apply")
		}
	}
	for _, h := range s.hooksBefore(w, command, "plan") {
		for _, name := range script.Written(s.textOfHook(h)) {
			if effect := s.effectOfWriting(w, command, name); effect != "" {
				return fmt.Errorf("%s may %s by writing %s, and does not run for plan; add \"plan\" to its commands", h.title(), effect, name)
			}
		}
	}
	own, applied := w.Rules.variables(command)[tofu.WorkspaceVariable], w.Rules.variables("apply")[tofu.WorkspaceVariable]
	if own != applied {
		return fmt.Errorf("env_vars give %s another %s than apply; give them the same", command, tofu.WorkspaceVariable)
	}
	return nil
}

// effectOfWriting says what a file of this name would change in the command's plan, or is empty.
func (s *step) effectOfWriting(w *workdir, command, name string) string {
	dir := s.dirOf(w)
	given := slices.ContainsFunc(filesOf(w.Rules.options(command, dir), "var-file", dir), func(file string) bool { return filepath.Base(file) == name })
	switch {
	case given || declared.IsAutomatic(name):
		if !slices.ContainsFunc(slices.Collect(maps.Values(declared.Secrets(dir))), func(v declared.Secret) bool { return v.Ephemeral }) {
			return "set variables"
		}
	case declared.IsCode(name):
		return "change the module"
	case command == "apply" && strings.Contains(strings.Trim(name, "."), ".") && declared.ReadsFile(dir, name):
		return "change what the module reads"
	}
	return ""
}

func errWorkspaceHook(h boundHook, missing string) error {
	return fmt.Errorf("%s may select another workspace or backend, and does not run for %s; add %[2]q to its commands", h.title(), missing)
}
