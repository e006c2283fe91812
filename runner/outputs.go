package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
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

// readOutputs reads a state's outputs, and has the sensitive ones masked from then on.
func (s *step) readOutputs(ctx context.Context, w *workdir) (outputs map[string]tofu.Output, err error) {
	err = s.retrying(ctx, w, func() error {
		return s.withHooks(ctx, w, "output", func(cli tofu.CLI) (err error) {
			outputs, err = cli.Outputs(ctx)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return outputs, concealSensitive(s.Gate, outputs)
}

func concealSensitive(gate *capability.Gate, outputs map[string]tofu.Output) error {
	for name, output := range outputs {
		if !output.Sensitive {
			continue
		}
		var tree any
		if err := json.Unmarshal(output.Value, &tree); err != nil {
			return fmt.Errorf("decode the output %q: %w", name, err)
		}
		for _, leaf := range leaves(tree) {
			if secret, ok := leaf.(string); ok {
				gate.Conceal(secret)
			}
		}
	}
	return nil
}

// concealOutputs has a plan's own sensitive outputs masked, if they are strings. A
// structured one is often a whole resource, and masking all of that would blind the review.
func concealOutputs(gate *capability.Gate, plan *tfjson.Plan) {
	for _, change := range plan.OutputChanges {
		for _, value := range []any{change.Before, change.After} {
			if secret, ok := value.(string); ok && (change.BeforeSensitive == true || change.AfterSensitive == true) {
				gate.Conceal(secret)
			}
		}
	}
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
