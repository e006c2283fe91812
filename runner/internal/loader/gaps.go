package loader

import (
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/declared"
	"github.com/mcpenv/mcpenv/runner/internal/option"
	"github.com/mcpenv/mcpenv/runner/internal/rules"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
)

// gaps say what a configuration lacks because its dependencies' outputs are absent.
type gaps struct {
	// variables means that it may lack the value of a variable.
	variables bool
	// code means that it lacks a generated file of the module.
	code bool
	// placement means that it lacks something which can say where the state is.
	placement bool
}

// leaveOutUnknown removes from a partial configuration all that is made from absent outputs, and says what that was.
func leaveOutUnknown(cfg *terragrunt.Config) gaps {
	g := gaps{variables: cfg.LacksInputs}
	cfg.Generate = g.knownGenerates(cfg.Generate)
	tf := cfg.Terraform
	if tf == nil {
		return g
	}
	if slices.ContainsFunc(tf.BeforeHooks, isUnknownHook) {
		g.placement = true
	}
	tf.AfterHooks = slices.DeleteFunc(tf.AfterHooks, isUnknownHook)
	tf.ErrorHooks = slices.DeleteFunc(tf.ErrorHooks, isUnknownHook)
	for i := range tf.ExtraArguments {
		block := &tf.ExtraArguments[i]
		block.Arguments = g.knownOptions(block.Arguments)
		g.deleteUnknownVariables(block.EnvVars)
	}
	return g
}

func isUnknownHook(h terragrunt.Hook) bool { return rules.IsUnknownProgram(h.Execute, h.WorkingDir) }

func (g *gaps) knownGenerates(blocks []terragrunt.Generate) []terragrunt.Generate {
	var known []terragrunt.Generate
	for _, block := range blocks {
		if !rules.IsUnknown(block.Path + block.Contents) {
			known = append(known, block)
			continue
		}
		g.variables = true
		if declared.IsCode(block.Path) {
			g.code = true
		}
		if rules.IsUnknown(block.Path) || declared.IsOverride(block.Path) {
			g.placement = true
		}
	}
	return known
}

func (g *gaps) knownOptions(arguments []string) []string {
	var known []string
	for _, word := range option.Join(arguments) {
		if !rules.IsUnknown(word) {
			known = append(known, word)
			continue
		}
		g.variables = true
		if !option.Is(word, "var") {
			g.placement = true
		}
	}
	return known
}

func (g *gaps) deleteUnknownVariables(variables map[string]string) {
	for name, value := range variables {
		if !rules.IsUnknown(value) {
			continue
		}
		delete(variables, name)
		g.variables = true
		if !strings.HasPrefix(name, rules.InputPrefix) {
			g.placement = true
		}
	}
}

// mayMoveState reports whether the workdir, had it the variables and code that it lacks, could lead to another state.
func (g *gaps) mayMoveState(w *workdir.Workdir) bool {
	if !g.variables {
		return false
	}
	backend := declared.BackendOf(w.Dir())
	hookReadsInputs := slices.ContainsFunc(w.Rules.HooksFor("init", "output", "apply"), func(h rules.BoundHook) bool {
		return h.Kind == rules.BeforeHook && strings.Contains(w.TextOfHook(h), rules.InputPrefix)
	})
	mayLackBackend := g.code && !backend.Declared
	return backend.Variable || hookReadsInputs || mayLackBackend
}
