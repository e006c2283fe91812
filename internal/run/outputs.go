package run

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Outputs are what was read from the states of units.
type Outputs struct {
	Format int `json:"format"`
	// States is keyed by the unit's configuration file, relative to the server root.
	States map[string]StateOutputs `json:"states"`
}

// StateOutputs are one state's outputs by name, or why they could not be read.
type StateOutputs struct {
	Outputs map[string]OutputValue `json:"outputs,omitempty"`
	Error   string                 `json:"error,omitempty"`
}

// OutputValue is one output, as a state file spells it.
type OutputValue struct {
	Sensitive bool `json:"sensitive"`
	// Type is empty where Redact changed the value, and Value too where it withheld it.
	Type  json.RawMessage `json:"type,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
}

// Redact withholds the sensitive outputs, and passes the text of the others through mask.
func (o *Outputs) Redact(mask func(string) string) error {
	for _, state := range o.States {
		for name, output := range state.Outputs {
			if output.Sensitive {
				// The type goes too, since it spells an object's keys.
				state.Outputs[name] = OutputValue{Sensitive: true}
				continue
			}
			masked, changed, err := maskJSON(output.Value, mask)
			if err != nil {
				return fmt.Errorf("decode the output %q: %w", name, err)
			}
			if changed {
				state.Outputs[name] = OutputValue{Value: masked}
			}
		}
	}
	return nil
}

func maskJSON(value json.RawMessage, mask func(string) string) (masked json.RawMessage, changed bool, err error) {
	text := func(s string) string {
		shown := mask(s)
		changed = changed || shown != s
		return shown
	}
	var walk func(node any) any
	walk = func(node any) any {
		switch node := node.(type) {
		case string:
			return text(node)
		case json.Number:
			if shown := text(node.String()); shown != node.String() {
				return shown
			}
		case []any:
			for i, element := range node {
				node[i] = walk(element)
			}
		case map[string]any:
			object := make(map[string]any, len(node))
			for key, element := range node {
				object[text(key)] = walk(element)
			}
			return object
		}
		return node
	}
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		return nil, false, err
	}
	masked, err = json.Marshal(walk(tree))
	return masked, changed, err
}
