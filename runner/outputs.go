package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/internal/secrets"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// consumption is what a plan took from one dependency's state.
type consumption struct {
	Name       string `json:"name"`
	ConfigPath string `json:"config_path"`
	// Outputs is nil when any of them may have been used.
	Outputs []string `json:"outputs"`
	Hash    string   `json:"hash"`
}

// hashOutputs hashes the named outputs, or all for nil. An absent one counts as absent.
func hashOutputs(outputs map[string]tofu.Output, names []string) (string, error) {
	used := maps.Clone(outputs)
	maps.DeleteFunc(used, func(name string, _ tofu.Output) bool { return names != nil && !slices.Contains(names, name) })
	data, err := json.Marshal(used)
	return run.Hash(data), err
}

// readOutputs reads a state's outputs, and has its secrets masked from then on.
func (s *step) readOutputs(ctx context.Context, w *workdir) (outputs map[string]tofu.Output, err error) {
	err = s.inState(ctx, w, func(cli tofu.CLI) (err error) {
		if outputs, err = cli.Outputs(ctx); err != nil {
			return err
		}
		secrets.ConcealOutputs(s.Gate, s.nameOf(w), outputs)
		// An output that is not marked may repeat an attribute that is. A plan has told those already.
		if len(outputs) > 0 && !w.planned && !s.applying {
			_ = s.concealState(ctx, cli, w) // An identity may be allowed the outputs alone.
		}
		return nil
	})
	return outputs, err
}

func outputValues(outputs map[string]tofu.Output) (map[string]cty.Value, error) {
	values := make(map[string]cty.Value, len(outputs))
	for name, output := range outputs {
		typ, err := ctyjson.UnmarshalType(output.Type)
		if err == nil {
			values[name], err = ctyjson.Unmarshal(output.Value, typ)
		}
		if err != nil {
			return nil, fmt.Errorf("decode the output %q: %w", name, err)
		}
	}
	return values, nil
}
