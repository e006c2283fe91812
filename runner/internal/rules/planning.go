package rules

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/runner/internal/option"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// Planning is how to plan what a command would do.
type Planning struct {
	// Command is the one whose arguments and env_vars the plan gets.
	Command string
	Options []string
}

// PlanningFor takes the command's own arguments. If they name a saved plan to apply, it takes those that made that plan.
func (r Rules) PlanningFor(ctx context.Context, cli tofu.CLI, command string) (Planning, error) {
	cli.Overrides = r.Environ(command)
	options, err := r.AllOptions(ctx, cli, command)
	if err != nil {
		return Planning{}, err
	}
	if command != "plan" {
		if slices.ContainsFunc(options, option.IsOperand) {
			return r.PlanningFor(ctx, cli, "plan")
		}
		// In the server's own environment, this variable is about every plan that the server makes.
		const forEveryPlan = ArgumentsVariable + "_plan"
		value, _ := cli.Gate.LookupEnv(forEveryPlan)
		always, err := splitArguments(forEveryPlan, value)
		if err != nil {
			return Planning{}, err
		}
		options = append(always, options...)
	}
	options = option.Without(options, "state-out", "backup")
	options = option.Without(options, fixedOptions...)
	return Planning{Command: command, Options: options}, nil
}

// PlanAlike reports whether two commands are told to make the same plan.
func (r Rules) PlanAlike(ctx context.Context, cli tofu.CLI, command, other string) bool {
	first, firstErr := r.PlanningFor(ctx, cli, command)
	second, secondErr := r.PlanningFor(ctx, cli, other)
	return firstErr == nil && secondErr == nil && slices.Equal(r.shapeOf(first), r.shapeOf(second))
}

// shapeOf returns all of a planning that can change the plan.
func (r Rules) shapeOf(p Planning) []string {
	variables := r.Variables(p.Command)
	// What these variables add to the planned command is among its options already.
	maps.DeleteFunc(variables, func(name, _ string) bool {
		return strings.HasPrefix(name, ArgumentsVariable) && name != ArgumentsVariable+"_init"
	})
	return append(option.Without(p.Options, ApplyingOptions...), Environ(variables)...)
}
