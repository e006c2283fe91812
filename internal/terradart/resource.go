package terradart

import (
	"fmt"
	"strings"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
	"github.com/mcpenv/mcpenv/internal/providers"
	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// providerOf returns the provider configuration that a resource or data source uses, such as google or google.eu.
func providerOf(b *tfmodule.Block) string {
	if provider, ok := b.Attribute("provider"); ok && provider.Kind != tfmodule.Null {
		return provider.Text
	}
	return module.ImpliedProvider(b.Labels[0])
}

func (m *migrator) wrapperOf(b *tfmodule.Block) (*class, error) {
	key := wrapperKey{b.Labels[0], providers.Resource}
	if b.Kind == tfmodule.Data {
		key.kind = providers.DataSource
	}
	provider, _, _ := strings.Cut(providerOf(b), ".")
	for _, wrapper := range m.wrappers[key] {
		if wrapper.library.pkg.provider() == provider {
			return wrapper, nil
		}
	}
	if m.wrappers[key] != nil {
		return nil, fmt.Errorf("no TerraDart package in use wraps %s for the provider %s", key.typ, provider)
	}
	return nil, fmt.Errorf("no TerraDart package in use has a wrapper for %s", strings.TrimSuffix(b.Address, "."+b.Name()))
}

func (t *translation) resource(in *instance, body tfmodule.Value) (code, error) {
	wrapper := in.wrapper
	sensitive, readable := wrapper.sensitivePaths()
	if !readable {
		return code{}, fmt.Errorf("the sensitive fields of %s cannot be read, so a secret could be lost", wrapper.Name)
	}
	t.sensitive = sensitive
	for _, key := range []string{"dynamic", "provisioner", "connection"} {
		if body.Get(key).Kind == tfmodule.Object || body.Get(key).Kind == tfmodule.List {
			return code{}, fmt.Errorf("it has a %s block", key)
		}
	}
	if _, err := t.providerCode(wrapper.library.pkg); err != nil {
		return code{}, err
	}
	params := wrapper.params(wrapper.own(""))
	b := t.bind(constructor{owner: wrapper, params: params, fields: identity(params)})
	b.given["localName"] = quoted(in.name())

	body, err := t.metaArguments(b, body.Without("count", "for_each"))
	if err != nil {
		return code{}, err
	}
	if _, ok := t.argMaps[wrapper]; !ok {
		t.argMaps[wrapper] = readEncoding(wrapper.superArgument("argMap"))
	}
	if err := b.match(t.argMaps[wrapper], body, ""); err != nil {
		return code{}, err
	}
	made, err := b.finish(branch{})
	if in.unit.Kind == tfmodule.Data && t.core.has("addData") {
		return call("addData", made), err
	}
	return call("add", made), err
}
