package workdir

import (
	"context"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/runner/internal/declared"
	"github.com/mcpenv/mcpenv/runner/internal/option"
	"github.com/mcpenv/mcpenv/runner/internal/rules"
	"github.com/mcpenv/mcpenv/runner/internal/secrets"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// Unlogged returns cli with a log that nobody is shown.
func (w *Workdir) Unlogged(cli tofu.CLI) tofu.CLI {
	cli.Log = w.host.Log(w.UnitDir + "\x00aside")
	return cli
}

// ConcealState reads the unit's state for its secrets. What fails in that stays out of the unit's log.
func (w *Workdir) ConcealState(ctx context.Context, cli tofu.CLI) error {
	state, err := w.Unlogged(cli).State(ctx)
	if err != nil {
		return err
	}
	secrets.ConcealState(w.host.Gate, w.Name(), state)
	return nil
}

// concealVariables masks every value that is offered to a variable which the module declares sensitive or ephemeral.
func (w *Workdir) concealVariables(ctx context.Context, cli tofu.CLI) {
	w.concealVariablesOf(ctx, cli, w.Dir())
}

// concealVariablesOf takes the declarations from the code in dir.
func (w *Workdir) concealVariablesOf(ctx context.Context, cli tofu.CLI, dir string) {
	variables := declared.Secrets(dir)
	if len(variables) == 0 {
		return
	}
	offered := offers{wanted: variables, values: declared.AutomaticValues(dir)}
	w.offerEnvironment(cli, offered)
	w.offerOptions(ctx, cli, offered)
	for name, variable := range variables {
		for _, value := range slices.Concat(offered.values[name], variable.Defaults) {
			secrets.ConcealVariable(w.host.Gate, w.Name(), name, value)
		}
	}
}

// offers are the values that the wanted variables are given anywhere, whichever of them wins.
type offers struct {
	wanted map[string]declared.Secret
	values map[string][]cty.Value
}

// addText adds both readings of a text, since the variable's type decides between them.
func (o offers) addText(name, text string) {
	if _, wanted := o.wanted[name]; wanted {
		o.values[name] = append(o.values[name], cty.StringVal(text), declared.Literal(text))
	}
}

func (w *Workdir) offerEnvironment(cli tofu.CLI, offered offers) {
	for name := range offered.wanted {
		offered.addText(name, w.Inputs[name])
		ambient, _ := cli.Gate.LookupEnv(rules.InputPrefix + name)
		offered.addText(name, ambient)
		for _, block := range w.Rules.Arguments {
			offered.addText(name, block.Variables[rules.InputPrefix+name])
		}
	}
}

func (w *Workdir) offerOptions(ctx context.Context, cli tofu.CLI, offered offers) {
	for _, word := range w.optionsOfAllCommands(ctx, cli) {
		switch {
		case option.Is(word, "var"):
			name, text, _ := strings.Cut(option.Value(word), "=")
			offered.addText(name, text)
		case option.Is(word, "var-file"):
			file, _ := w.readVarFile(word) // A file that is not there gives no value.
			for name, value := range declared.Assignments(option.Value(word), file.Content) {
				offered.values[name] = append(offered.values[name], value)
			}
		}
	}
}

// optionsOfAllCommands lists the options of every command that can be given variables.
func (w *Workdir) optionsOfAllCommands(ctx context.Context, cli tofu.CLI) []string {
	var all []string
	for _, command := range []string{"init", "plan", "apply", "destroy", "output"} {
		cli.Overrides = w.Rules.Environ(command)
		options, _ := w.Rules.AllOptions(ctx, cli, command) // The command itself tells of a failure.
		all = append(all, options...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
