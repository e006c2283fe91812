package capability

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// CheckProgram returns a *Refusal unless a pattern allows argv.
func (p *Policy) CheckProgram(argv []string) error {
	if len(argv) == 0 || argv[0] == "" {
		return errors.New("the command line names no program")
	}
	allowed := p.Has(Exec) && slices.ContainsFunc(p.patterns, func(pattern pattern) bool { return pattern.matches(argv) })
	if allowed && !p.lacksSandbox {
		return nil
	}
	refusal := &Refusal{Action: "running `" + p.commandLine(argv...) + "`"}
	switch {
	case allowed:
		refusal.Remedy = "the node's kernel has no Landlock to confine it; " +
			"run the server on another node, or set spec.server.sandbox to IfAvailable"
	case p.Has(Exec):
		refusal.Remedy = p.patternRemedy(argv[0])
	default:
		refusal.Capability = Exec
		refusal.Remedy = p.Remedy(Exec) + ", and " + p.patternRemedy(argv[0])
	}
	return refusal
}

// patternRemedy says how to allow a program.
func (p *Policy) patternRemedy(program string) string {
	example := p.commandLine(program) + " **"
	if p.inCluster() {
		return fmt.Sprintf("add a pattern such as %q to spec.allowedCommands of McpEnvironment %q", example, p.environment)
	}
	return "start the server with a pattern such as --allow-cmd=" + quote(example)
}

// locateProgram makes a path absolute and leaves a bare name alone. What runs is
// the cleaned path that was matched: ".." after a symlink would lead to another file.
func locateProgram(dir, program string) string {
	switch {
	case filepath.IsAbs(program):
		return filepath.Clean(program)
	case isPath(program):
		return filepath.Join(dir, program)
	}
	return program
}

// commandLine spells argv for people. Masking comes first, since quoting changes how a secret is spelled.
func (p *Policy) commandLine(argv ...string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i] = quote(p.masker.Mask(arg))
	}
	return strings.Join(words, " ")
}

func quote(word string) string {
	quoted, err := syntax.Quote(word, syntax.LangBash)
	if err != nil {
		return strconv.Quote(word)
	}
	return quoted
}
