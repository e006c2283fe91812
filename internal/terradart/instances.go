package terradart

import (
	"fmt"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// maxDeclarations bounds the blocks, locals and unrolled instances of a whole module.
const maxDeclarations = 20_000

// declare gives each unit its instances and their names.
func (m *migrator) declare() error {
	addresses, variables := m.takenAddresses(), m.takenVariables()
	refused := map[*unit]error{}
	total := 0
	for _, u := range m.units {
		refused[u] = m.instantiate(u, addresses)
		total += len(u.instances)
		if total > maxDeclarations {
			return fmt.Errorf("source has more than %d blocks, locals and instances; migrate it in parts", maxDeclarations)
		}
		for _, in := range u.instances {
			m.instances[in.address] = in
			if u.isResource() || in.handleType != "" {
				in.variable = variables.claimVariable(in.name(), u.noun())
			}
		}
	}
	// Keeping a unit reaches others, so it waits until all of them are unrolled.
	for _, u := range m.units {
		if refused[u] != nil {
			m.keep(u, refused[u])
		} else if u.Kind == tfmodule.Moved {
			m.pin(u)
		}
	}
	return nil
}

// takenAddresses includes those that are only mentioned, which may be in the state and be moved or removed.
func (m *migrator) takenAddresses() names {
	addresses := names{}
	for _, u := range m.units {
		addresses[u.Address] = 1
		for _, address := range u.Reads {
			addresses[address] = 1
		}
	}
	return addresses
}

// takenVariables returns the Dart names that mean something else within a Stack.
func (m *migrator) takenVariables() names {
	// A Stack that writes itself imports two libraries under the first two names, and Dart takes main for a function.
	variables := names{"convert": 1, "io": 1, "main": 1}
	for _, owner := range m.core.stack.lineage() {
		for _, member := range owner.Members() {
			variables[member.Name] = 1
		}
	}
	return variables
}

// instantiate gives u at least one instance. An error says why u cannot go into the Stack.
func (m *migrator) instantiate(u *unit, addresses names) error {
	whole := &instance{unit: u, address: u.Address}
	u.instances = []*instance{whole}
	switch {
	case u.Kind == tfmodule.Variable:
		whole.handleType = m.variableHandleType(u)
	case u.Kind == tfmodule.Local:
		if value, _ := u.Attribute("value"); value.Constant() {
			whole.constant = value
			whole.handleType = localType(value)
		}
	case u.isResource():
		wrapper, err := m.wrapperOf(u.Block)
		if err != nil {
			return err
		}
		whole.wrapper = wrapper
		return m.unroll(u, wrapper, addresses)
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

// unroll replaces the one instance of a block that has a literal count or for_each by one for each repetition.
func (m *migrator) unroll(u *unit, wrapper *class, addresses names) error {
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
	u.meta = meta
	u.unrolled = instances
	u.instances = nil
	for _, of := range instances {
		u.instances = append(u.instances, &instance{unit: u, address: of.Address, of: of, wrapper: wrapper})
	}
	return nil
}
