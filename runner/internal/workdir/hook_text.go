package workdir

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/fspath"
	"github.com/mcpenv/mcpenv/runner/internal/rules"
	"github.com/mcpenv/mcpenv/runner/internal/script"
)

// maxScriptBytes is how much of a hook's script is searched.
const maxScriptBytes = 1 << 20

// scriptTypes mark an argument as code. Other files may be a hook's to change.
var scriptTypes = []string{".sh", ".bash", ".py", ".rb", ".js", ".mjs", ".ts", ".pl", ".ps1", ".rego"}

// TextOfHook returns a hook's command line, and the scripts that it names.
func (w *Workdir) TextOfHook(h rules.BoundHook) string {
	text := script.Of(h.Execute)
	if script.IsInert(text) {
		return text
	}
	words := script.Words(text)
	if slices.Contains(words, "make") {
		words = append(words, "Makefile")
	}
	// The whole arguments count beside their words, since a path may hold a space.
	names := slices.Concat(h.Execute, words)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if extension := filepath.Ext(name); extension == "" || slices.Contains(scriptTypes, extension) {
			text += "\n" + w.host.readScript(fspath.Absolute(w.dirOfHook(h), name))
		}
	}
	return text
}

// steersState reports whether the hook's text shows that it selects a workspace or connects a backend.
func (w *Workdir) steersState(h rules.BoundHook) bool { return script.SteersState(w.TextOfHook(h)) }

// readScript is empty for what is no text that a configuration may read.
func (h *Host) readScript(name string) string {
	if !fspath.IsRegular(name) {
		return ""
	}
	readable := capability.Within(h.scratch, name) || h.Gate.CheckRead(name) == nil
	if !readable {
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

// codeOfHook lists the readable files that a hook names as its program or as a script.
func (w *Workdir) codeOfHook(h rules.BoundHook) []string {
	var files []string
	for i, word := range h.Execute {
		isProgram := i == 0 && strings.Contains(word, "/")
		isScript := slices.Contains(scriptTypes, filepath.Ext(word))
		if !isProgram && !isScript {
			continue
		}
		file := fspath.Absolute(w.dirOfHook(h), word)
		if w.host.Gate.CheckRead(file) == nil && fspath.IsRegular(file) {
			files = append(files, file)
		}
	}
	return files
}
