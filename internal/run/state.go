package run

import (
	"encoding/json"
	"fmt"

	"github.com/mcpenv/mcpenv/internal/run/address"
)

// StateStatus is what was found in the place of a unit's state.
type StateStatus string

const (
	// StateAbsent was never written, StateEmpty has no resource and no output, and StatePresent has either.
	StateAbsent  StateStatus = "no_state"
	StateEmpty   StateStatus = "empty"
	StatePresent StateStatus = "present"
	// StateExcluded was not looked for, because of an exclude block. StateUnreadable comes with an error.
	StateExcluded   StateStatus = "excluded"
	StateUnreadable StateStatus = "error"
)

// Resource is one object in a state.
type Resource struct {
	Address string `json:"address"`
	Type    string `json:"type"`
	Data    bool   `json:"data,omitempty"`
	Tainted bool   `json:"tainted,omitempty"`
	// Deposed is the key of an object that has been replaced and is not yet destroyed.
	Deposed string `json:"deposed,omitempty"`
	ID      string `json:"id,omitempty"`
	// Attributes is nil unless the request's address covers the resource.
	Attributes map[string]json.RawMessage `json:"attributes,omitzero"`
}

// redact leaves the names in the address and those of the attributes, which come from code.
func (r *Resource) redact(mask func(string) string) error {
	r.Address = address.MapKeys(r.Address, mask)
	r.ID = mask(r.ID)
	for name, value := range r.Attributes {
		masked, _, err := maskJSON(value, mask)
		if err != nil {
			return fmt.Errorf("decode the attribute %q of %s: %w", name, r.Address, err)
		}
		r.Attributes[name] = masked
	}
	return nil
}
