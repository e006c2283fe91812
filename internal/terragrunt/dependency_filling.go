package terragrunt

import (
	"context"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/mcpenv/mcpenv/internal/once"
)

// withoutFilling reports whether the unit is the same without the mocks that fill in for state, and what it then consumes.
func (e *Evaluator) withoutFilling(ctx context.Context, configPath string) (consumed []Consumption, same bool) {
	steady := steadyFunctions()
	load := func(a absence) (*Config, error) {
		ev := e.begin(ctx, configPath, resolved)
		ev.absence = a
		ev.base = ev.base.NewChild()
		ev.base.Functions = steady
		return ev.load()
	}
	with, withErr := load(asConfigured)
	without, withoutErr := load(unfilled)
	if withErr != nil || withoutErr != nil {
		return nil, false
	}
	return without.Consumed, without.doc.runsAs(with.doc)
}

// steadyFunctions stand in for the unrepeatable ones, and give the same answer to the same arguments.
func steadyFunctions() map[string]function.Function {
	steady := map[string]function.Function{}
	for _, name := range unrepeatable {
		original := pureFunctions.Functions[name]
		var answers once.Map[string, cty.Value]
		steady[name] = function.New(&function.Spec{
			Params:   original.Params(),
			VarParam: original.VarParam(),
			Type:     function.StaticReturnType(cty.String),
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
				return answers.Get(cty.TupleVal(args).GoString(), func() (cty.Value, error) { return original.Call(args) })
			},
		})
	}
	return steady
}
