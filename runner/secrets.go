package runner

import (
	"context"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/runner/internal/declared"
	"github.com/mcpenv/mcpenv/runner/internal/secrets"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// asideSuffix makes of a unit's directory the key of a log that nobody is shown.
const asideSuffix = "\x00aside"

// concealVariables masks every value that is offered to a variable which the module declares sensitive or ephemeral.
func (s *step) concealVariables(ctx context.Context, cli tofu.CLI, w *workdir) {
	s.concealVariablesOf(ctx, cli, w, s.dirOf(w))
}

// concealVariablesOf takes the declarations from the code in dir.
func (s *step) concealVariablesOf(ctx context.Context, cli tofu.CLI, w *workdir, dir string) {
	marked := declared.Secrets(dir)
	if len(marked) == 0 {
		return
	}
	offered := declared.AutomaticValues(dir)
	offer := func(name, text string) {
		if _, secret := marked[name]; secret {
			offered[name] = append(offered[name], cty.StringVal(text), declared.Literal(text))
		}
	}
	for name := range marked {
		offer(name, w.Inputs[name])
		value, _ := cli.Gate.LookupEnv(inputPrefix + name)
		offer(name, value)
		for _, block := range w.Rules.Arguments {
			offer(name, block.Variables[inputPrefix+name])
		}
	}
	for _, option := range s.allOptions(ctx, cli, w) {
		if named("var")(option) {
			name, text, _ := strings.Cut(valueOf(option), "=")
			offer(name, text)
		} else if named("var-file")(option) {
			content, _ := s.readVarFile(w, option) // A file that is not there gives no value.
			for name, value := range declared.Assignments(valueOf(option), content) {
				offered[name] = append(offered[name], value)
			}
		}
	}
	for name, secret := range marked {
		for _, value := range append(offered[name], secret.Defaults...) {
			secrets.ConcealVariable(s.Gate, s.nameOf(w), name, value)
		}
	}
}

// allOptions lists the options of every command that can be given variables.
func (s *step) allOptions(ctx context.Context, cli tofu.CLI, w *workdir) []string {
	var all []string
	for _, command := range []string{"init", "plan", "apply", "destroy", "output"} {
		cli.Overrides = environ(w.Rules.variables(command))
		options, _ := w.Rules.optionsOf(ctx, cli, command) // The command itself tells of a failure.
		all = append(all, options...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// concealState reads the unit's state for its secrets. What fails in that stays out of the unit's log.
func (s *step) concealState(ctx context.Context, cli tofu.CLI, w *workdir) error {
	cli.Log = s.logOf(w.UnitDir + asideSuffix)
	state, err := cli.State(ctx)
	if err == nil {
		secrets.ConcealState(s.Gate, s.nameOf(w), state)
	}
	return err
}
