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

// State is as much of a state as tells whether it is empty, and what in it is secret.
type State struct {
	Outputs   map[string]Output
	Resources []struct {
		Module, Type, Name string
		Instances          []struct {
			Attributes any
			Sensitive  [][]struct{ Value any } `json:"sensitive_attributes"`
		}
	}
	// Ciphertext is all that a file gives of a state that is encrypted.
	Ciphertext string `json:"encrypted_data"`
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
	return len(state.Resources) == 0 && len(state.Outputs) == 0 && state.Ciphertext == "", nil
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
					for _, step := range path {
						value = descend(value, untyped(step.Value))
					}
					if !yield(address, untyped(value)) {
						return
					}
				}
			}
		}
	}
}

// descend returns all of value where the key names no part of it, as in a set.
func descend(value, key any) any {
	name := fmt.Sprint(key)
	for _, container := range []any{untyped(value), value} {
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

// untyped takes a value of a dynamic type out of the object that pairs it with that type.
func untyped(value any) any {
	if pair, ok := value.(map[string]any); ok && len(pair) == 2 && pair["type"] != nil && pair["value"] != nil {
		return pair["value"]
	}
	return value
}
