package terradart

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// maxDeclarations bounds the blocks, locals and unrolled instances of a whole module.
const maxDeclarations = 20_000

// declare gives each unit its instances and their names.
func (m *migrator) declare() error {
	// A Stack that writes itself imports two libraries under the first two names, and Dart takes main for a function.
	addresses, variables := names{}, names{"convert": 1, "io": 1, "main": 1}
	for _, owner := range m.core.stack.lineage() {
		for _, member := range owner.Members() {
			variables[member.Name] = 1
		}
	}
	for _, u := range m.units {
		// An address that is only mentioned may be in the state, and be moved or removed.
		for _, address := range append(slices.Clip(u.Reads), u.Address) {
			addresses[address] = 1
		}
	}
	refused, total := map[*unit]error{}, 0
	for _, u := range m.units {
		in := instance{unit: u, address: u.Address}
		switch {
		case u.isResource():
			if in.wrapper, refused[u] = m.wrapperOf(u.Block); refused[u] == nil {
				refused[u] = m.unroll(u, addresses)
			}
		case u.Kind == tfmodule.Variable:
			in.handleType = m.variableHandleType(u)
		case u.Kind == tfmodule.Local:
			if value, _ := u.Attribute("value"); value.Constant() {
				in.constant, in.handleType = value, localType(value)
			}
		}
		if total += max(1, len(u.unrolled)); total > maxDeclarations {
			return fmt.Errorf("source has more than %d blocks, locals and instances; migrate it in parts", maxDeclarations)
		}
		u.instances = []*instance{&in}
		if u.unrolled != nil {
			u.instances = nil
			for _, of := range u.unrolled {
				u.instances = append(u.instances, &instance{unit: u, address: of.Address, of: of, wrapper: in.wrapper})
			}
		}
		for _, in := range u.instances {
			if m.instances[in.address] = in; u.isResource() || in.handleType != "" {
				in.variable = variables.claimVariable(in.name(), u.noun())
			}
		}
	}
	for _, u := range m.units {
		if refused[u] != nil {
			m.keep(u, refused[u])
		} else if u.Kind == tfmodule.Moved {
			m.pin(u)
		}
	}
	return nil
}

func (in *instance) name() string { return in.address[strings.LastIndexByte(in.address, '.')+1:] }

// noun is a word for what u is, such as topic.
func (u *unit) noun() string {
	if u.isResource() {
		return u.Labels[0][strings.LastIndexByte(u.Labels[0], '_')+1:]
	}
	return u.Kind
}

func (m *migrator) unroll(u *unit, addresses names) error {
	meta, instances, err := u.Instances()
	if meta == "" {
		return err
	}
	if m.allowTODO && u.Kind == tfmodule.Resource && !m.core.has("addMoved") {
		return m.core.lacks("addMoved, and without a sidecar its instances would be replaced")
	}
	for i, of := range instances {
		instances[i].Address = addresses.claim("_", u.Address+"_"+notInLabels.ReplaceAllString(of.Key.Text, "_"))
	}
	u.meta, u.unrolled = meta, instances
	return nil
}
