package workdir

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/fspath"
	"github.com/mcpenv/mcpenv/runner/internal/option"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// Variables is a -var option, or else the content of a -var-file.
type Variables struct {
	Option  string
	Content []byte
	IsJSON  bool
}

func (v Variables) extension() string {
	if v.IsJSON {
		return ".tfvars.json"
	}
	return ".tfvars"
}

// takeOptions keeps those of a command's options that decide its variables and its state.
// Files are read at once, since a hook may soon remove them.
func (w *Workdir) takeOptions(options []string) error {
	w.given = nil
	w.StateFile = ""
	for _, word := range options {
		switch {
		case option.Is(word, "state"):
			w.StateFile = option.Value(word)
		case option.Is(word, "var"):
			w.given = append(w.given, Variables{Option: word})
		case option.Is(word, "var-file"):
			file, err := w.readVarFile(word)
			if err != nil {
				return fmt.Errorf("read the variables of extra_arguments: %w", err)
			}
			w.given = append(w.given, file)
		}
	}
	return nil
}

// takeStateOptions is takeOptions for reading a state, which may need the variables of the apply to find or open it.
func (w *Workdir) takeStateOptions(ctx context.Context, cli tofu.CLI) error {
	if w.command == "" {
		return nil // A backend block alone has no variables.
	}
	applied, err := w.Rules.PlanningFor(ctx, cli, "apply")
	if err != nil {
		return err
	}
	options := slices.Concat(applied.Options, w.Rules.Options("output", cli.Dir))
	// A hook for apply may be what makes a file. If the state needs it, OpenTofu says so.
	return w.takeOptions(slices.DeleteFunc(options, w.isUnreadableVarFile))
}

func (w *Workdir) isUnreadableVarFile(word string) bool {
	if !option.Is(word, "var-file") {
		return false
	}
	_, err := w.readVarFile(word)
	return err != nil
}

// readVarFile reads the file that a -var-file option names, if the configuration may.
func (w *Workdir) readVarFile(word string) (Variables, error) {
	read := Variables{IsJSON: filepath.Ext(word) == ".json"}
	file := fspath.Absolute(w.Dir(), option.Value(word))
	if w.origin != "" && !capability.Within(w.TreeDir(), file) {
		// A path that leaves a detached copy is meant from the original.
		file = fspath.Absolute(w.origin, option.Value(word))
	}
	if !capability.Within(w.TreeDir(), file) {
		if err := w.host.Gate.CheckRead(file); err != nil {
			return read, err
		}
	}
	var err error
	read.Content, err = os.ReadFile(file)
	return read, err
}

// variableOptions gives a command the variables that takeOptions kept.
func (w *Workdir) variableOptions() ([]string, error) {
	var options []string
	for _, v := range w.given {
		if v.Option != "" {
			options = append(options, v.Option)
			continue
		}
		file, err := w.host.writeVarFile(v)
		if err != nil {
			return nil, err
		}
		options = append(options, "-var-file="+file)
	}
	return options, nil
}

// writeVarFile writes each content only once, since another command may be reading the same values.
func (h *Host) writeVarFile(v Variables) (string, error) {
	file := h.ScratchFile(string(v.Content), v.extension())
	_, err := h.varFiles.Get(file, func() (struct{}, error) {
		return struct{}{}, os.WriteFile(file, v.Content, 0o600)
	})
	return file, err
}
