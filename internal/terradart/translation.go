package terradart

import (
	"fmt"

	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// translation is the state of translating one instance.
type translation struct {
	*migrator
	unit *unit
	// sensitive holds the paths at which the wrapper refuses a literal.
	sensitive []string
	// attempts and depth bound the search in matchEntries.
	attempts, depth int
}

func (m *migrator) translate(u *unit) error {
	for _, in := range u.instances {
		if u.kept != "" {
			return nil
		}
		body, err := m.resolver.Body(u.Block, in.of)
		if err != nil {
			return err
		}
		t := &translation{migrator: m, unit: u}
		in.code, err = t.block(in, body)
		if err != nil {
			return err
		}
	}
	for _, in := range u.instances {
		in.code.EachNeed(func(n need) {
			if read := m.byAddress[n.read]; read != nil && read.Kind == tfmodule.Local {
				m.keep(read, fmt.Errorf("%s needs it as a Terraform value", u.Address))
			}
		})
	}
	return nil
}

func (t *translation) block(in *instance, body tfmodule.Value) (code, error) {
	kind := t.unit.Kind
	named := len(t.unit.Labels) == 1
	switch {
	case t.unit.isResource():
		return t.resource(in, body)
	case kind == tfmodule.Call:
		return t.moduleCall(body)
	case kind == tfmodule.Variable:
		return t.variable(in, body)
	case kind == tfmodule.Local:
		return t.local(in, body)
	case kind == tfmodule.Output:
		return t.output(body)
	case kind == tfmodule.Moved:
		return t.moved(body)
	case kind == tfmodule.Provider:
		return t.provider(body)
	case kind == tfmodule.Backend && named:
		return t.backend(body)
	case kind == tfmodule.RequiredProvider && named:
		return t.requiredProvider(body)
	case kind == tfmodule.RequiredVersion:
		return t.requiredVersion(body)
	default:
		return code{}, fmt.Errorf("a Stack has no %s", kind)
	}
}
