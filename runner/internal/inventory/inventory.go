// Package inventory lists the resources in a state, and withholds what the state or a provider's schema marks as sensitive.
//
// A value that only repeats a secret has no mark. It is masked later, once the secrets of all states are known.
package inventory

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/run/address"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// Disclosure is how much of the resources' values is shown.
type Disclosure int

const (
	// NoValues is for a unit whose secrets are not all known. It withholds the string keys in addresses too.
	NoValues Disclosure = iota
	// Unmarked withholds what is marked, and what no schema describes.
	Unmarked
	// AllValues withholds nothing.
	AllValues
)

// Options say how a state is listed.
type Options struct {
	Disclosure Disclosure
	Schemas    tofu.Schemas
	// Address selects the resources whose attributes are kept. It may be empty.
	Address string
	// Conceal is given each value that a schema marks, with its resource's address.
	Conceal func(address string, value any)
}

// List returns the state's objects, in its order. It changes the state's attributes.
func List(state *tofu.State, options Options) []run.Resource {
	var resources []run.Resource
	for _, resource := range state.Resources {
		for _, instance := range resource.Instances {
			resources = append(resources, options.describe(resource, instance))
		}
	}
	return resources
}

func (o Options) describe(resource tofu.Resource, instance tofu.Instance) run.Resource {
	described := run.Resource{
		Address: addressOf(resource, instance),
		Type:    resource.Type,
		Data:    resource.Mode == "data",
		Tainted: instance.Status == "tainted",
		Deposed: instance.Deposed,
	}
	attributes := o.attributesOf(resource, instance, described.Address)
	if id, ok := attributes["id"].(string); ok {
		described.ID = id
	}
	if o.Address != "" && address.Covers(o.Address, described.Address) {
		described.Attributes = map[string]json.RawMessage{}
		for name, value := range attributes {
			described.Attributes[name], _ = json.Marshal(value) // It was decoded from JSON.
		}
	}
	if o.Disclosure == NoValues {
		described.Address = address.MapKeys(described.Address, func(string) string { return run.Sensitive })
	}
	return described
}

func addressOf(resource tofu.Resource, instance tofu.Instance) string {
	block := resource.Type + "." + resource.Name
	if resource.Mode == "data" {
		block = "data." + block
	}
	block = strings.TrimPrefix(resource.Module+"."+block, ".")
	switch key := instance.Key.(type) {
	case nil:
		return block
	case string:
		return block + "[" + address.Quote(key) + "]"
	default:
		return fmt.Sprintf("%s[%v]", block, key)
	}
}
