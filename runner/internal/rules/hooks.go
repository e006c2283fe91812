package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/fspath"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/script"
)

// The kinds of hook.
const (
	BeforeHook = "before_hook"
	AfterHook  = "after_hook"
	ErrorHook  = "error_hook"
)

// These are Terragrunt's own commands. Their hooks run in the unit's directory.
const (
	ReadConfig     = "terragrunt-read-config"
	InitFromModule = "init-from-module"
)

// ApplyCommands are those that the apply stage runs for a unit, given that it is to apply or to destroy.
func ApplyCommands(command string) []string { return []string{ReadConfig, "init", command} }

// Hook is a before_hook, after_hook or error_hook block whose condition holds.
type Hook struct {
	Kind     string   `json:"kind"`
	Name     string   `json:"name"`
	Commands []string `json:"commands"`
	Execute  []string `json:"execute"`
	// WorkingDir is absolute, or empty for the command's own.
	WorkingDir     string   `json:"working_dir,omitempty"`
	OnErrors       []string `json:"on_errors,omitempty"`
	RunOnError     bool     `json:"run_on_error,omitempty"`
	SuppressStdout bool     `json:"suppress_stdout,omitempty"`
}

func hooksOf(unitDir, kind string, blocks []terragrunt.Hook) []Hook {
	var hooks []Hook
	for _, b := range blocks {
		if !b.If {
			continue
		}
		h := Hook{
			Kind:           kind,
			Name:           b.Name,
			Commands:       b.Commands,
			Execute:        b.Execute,
			OnErrors:       b.OnErrors,
			RunOnError:     b.RunOnError,
			SuppressStdout: b.SuppressStdout,
		}
		if b.WorkingDir != "" {
			h.WorkingDir = fspath.Absolute(unitDir, b.WorkingDir)
		}
		hooks = append(hooks, h)
	}
	return hooks
}

// Title names the hook as its block does.
func (h Hook) Title() string { return fmt.Sprintf("%s %q", h.Kind, h.Name) }

// IsInert reports whether the hook plainly changes nothing.
func (h Hook) IsInert() bool { return script.IsInert(script.Of(h.Execute)) }

// Handles reports whether an error hook is for this failure.
func (h Hook) Handles(failure error) bool { return matches(h.OnErrors, failure) }

// IsUnknown reports whether text is made from outputs that are still to come.
func IsUnknown(text string) bool { return strings.Contains(text, terragrunt.Unknown) }

// IsUnknownProgram reports whether a hook's command line or directory is made from such outputs.
func IsUnknownProgram(execute []string, workingDir string) bool {
	return slices.ContainsFunc(execute, IsUnknown) || IsUnknown(workingDir)
}

// BoundHook is a hook as it runs for one command.
type BoundHook struct {
	Hook
	Command string
}

// HooksFor lists the hooks of the commands, in the order in which they run.
func (r Rules) HooksFor(commands ...string) []BoundHook {
	var bound []BoundHook
	for _, command := range commands {
		for _, h := range r.Hooks {
			// Only after hooks run for the reading of a configuration.
			possible := command != ReadConfig || h.Kind == AfterHook
			if possible && slices.Contains(h.Commands, command) {
				bound = append(bound, BoundHook{h, command})
			}
		}
	}
	return bound
}

// HooksOfKind lists the command's hooks of one kind.
func (r Rules) HooksOfKind(kind, command string) []BoundHook {
	return slices.DeleteFunc(r.HooksFor(command), func(h BoundHook) bool { return h.Kind != kind })
}

// NotFor names commands. It leaves out the hooks whose command line also runs before one of them.
type NotFor []string

// ActiveBeforeHooks lists the command's before hooks that may change something.
func (r Rules) ActiveBeforeHooks(command string, notFor NotFor) []BoundHook {
	others := r.HooksFor(notFor...)
	return slices.DeleteFunc(r.HooksOfKind(BeforeHook, command), func(h BoundHook) bool {
		repeated := slices.ContainsFunc(others, func(other BoundHook) bool {
			return other.Kind == BeforeHook && slices.Equal(other.Execute, h.Execute)
		})
		return repeated || h.IsInert()
	})
}

// Describe spells hooks for a review. Unless it is empty, whose follows each hook's title.
func Describe(hooks []BoundHook, whose string) []string {
	var lines []string
	for _, h := range hooks {
		line := fmt.Sprintf("%s%s at %s: %q", h.Title(), whose, h.Command, h.Execute)
		if h.WorkingDir != "" {
			line += " in " + h.WorkingDir
		}
		lines = append(lines, line)
	}
	return lines
}

// DescribeOfDependency is Describe for the hooks that reading the named dependency runs.
func DescribeOfDependency(hooks []BoundHook, name string) []string {
	return Describe(hooks, fmt.Sprintf(" of dependency %q", name))
}
