package tofu

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/mcpenv/mcpenv/runner/internal/option"
)

// State is as much of a state as tells what it holds, and what in it is secret.
type State struct {
	// Version is that of the format, and Serial counts the writes.
	Version, Serial int64
	// Lineage is the same in a state and its copies.
	Lineage   string
	Outputs   map[string]Output
	Resources []Resource
	// Ciphertext is all that a file gives of a state that is encrypted.
	Ciphertext string `json:"encrypted_data"`
}

// Resource is a resource or data block, in one instance of a module.
type Resource struct {
	Module, Mode, Type, Name string
	// Provider names a provider's configuration, such as provider["registry.opentofu.org/hashicorp/aws"].east.
	Provider  string
	Instances []Instance
}

// Instance is one object of a Resource.
type Instance struct {
	// Key is nil, a json.Number or a string.
	Key             any `json:"index_key"`
	Status, Deposed string
	Attributes      any
	// Sensitive has what the configuration marks. Only recent releases add what the provider's schema marks.
	Sensitive []Path `json:"sensitive_attributes"`
}

// Path leads to a part of an instance's attributes.
type Path []struct{ Value any }

// Keys returns the name or index of each step.
func (p Path) Keys() []string {
	keys := make([]string, len(p))
	for i, step := range p {
		keys[i] = fmt.Sprint(Untyped(step.Value))
	}
	return keys
}

// ParseState decodes a state. One that was never written has no bytes.
func ParseState(data []byte) (*State, error) {
	var state State
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&state); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("decode the state: %w", err)
	}
	return &state, nil
}

// State reads the state, secrets and all.
func (c CLI) State(ctx context.Context) (*State, error) {
	data, err := c.rawState(ctx)
	if err != nil {
		return nil, err
	}
	return ParseState(data)
}

func (c CLI) rawState(ctx context.Context) ([]byte, error) {
	named := option.Only(c.StateOptions, "state")
	if len(named) == 0 {
		return c.reading("var", "var-file").output(ctx, "state", "pull")
	}
	// `state pull` takes no -state, which only a local state heeds. Of several, the last counts.
	file := option.Value(named[len(named)-1])
	if !filepath.IsAbs(file) {
		file = filepath.Join(c.Dir, file)
	}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// StateIsEmpty reports whether the state holds no resource and no output.
func (c CLI) StateIsEmpty(ctx context.Context) (bool, error) {
	state, err := c.State(ctx)
	if err != nil {
		return false, err
	}
	return state.IsEmpty(), nil
}

// IsEmpty reports whether the state holds no resource and no output.
func (s *State) IsEmpty() bool {
	return len(s.Resources) == 0 && len(s.Outputs) == 0 && s.Ciphertext == ""
}

// IsEncrypted reports whether a command failed on a state for which it had no key.
func IsEncrypted(err error) bool { return says(err, "encrypt") }

// SensitiveAttributes yields each value that the state marks as sensitive, with the address of its resource block.
func (s *State) SensitiveAttributes() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, resource := range s.Resources {
			address := strings.TrimPrefix(resource.Module+"."+resource.Type+"."+resource.Name, ".")
			for _, instance := range resource.Instances {
				for _, path := range instance.Sensitive {
					value := instance.Attributes
					for _, key := range path.Keys() {
						value = descend(value, key)
					}
					if !yield(address, Untyped(value)) {
						return
					}
				}
			}
		}
	}
}

// descend returns all of value where the name is that of no part of it, as in a set.
func descend(value any, name string) any {
	for _, container := range []any{Untyped(value), value} {
		switch container := container.(type) {
		case map[string]any:
			if element, ok := container[name]; ok {
				return element
			}
		case []any:
			if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(container) {
				return container[i]
			}
		}
	}
	return value
}

// Untyped takes a value of a dynamic type out of the object that pairs it with that type.
func Untyped(value any) any {
	if pair, ok := value.(map[string]any); ok && len(pair) == 2 && pair["type"] != nil && pair["value"] != nil {
		return pair["value"]
	}
	return value
}
