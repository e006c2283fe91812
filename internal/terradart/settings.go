package terradart

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terradart/dart"
	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// packageOf returns the package that wraps a provider, or nil.
func (c *Catalog) packageOf(provider string) *pkg {
	if i := slices.IndexFunc(c.packages, func(p *pkg) bool { return p.provider() == provider }); i >= 0 {
		return c.packages[i]
	}
	return nil
}

// providerCode returns the Stack's default configuration of a package's provider.
func (m *migrator) providerCode(p *pkg) (code, error) {
	configured := m.instances[tfmodule.Provider+"."+p.provider()]
	if configured != nil && configured.unit.kept == "" {
		return configured.code, nil
	}
	provider := p.providerClass()
	if provider == nil {
		return code{}, fmt.Errorf("%s has no provider class that is understood", p.Name)
	}
	return provider.construct(arguments{})
}

func (t *translation) provider(body tfmodule.Value) (code, error) {
	p := t.packageOf(t.unit.Name())
	if p == nil || p.providerClass() == nil {
		return code{}, fmt.Errorf("no TerraDart package in use wraps the provider %s", t.unit.Name())
	}
	if body.Get("alias").Kind != tfmodule.Null && !t.core.routesProviders() {
		return code{}, t.core.lacks("provider aliases")
	}
	made, err := t.settings(p.providerClass(), body, "")
	made.EachNeed(func(n need) {
		// Providers are made before the Stack's constructor declares anything.
		if n.handle != "" && t.instances[n.handle].unit.Kind != tfmodule.Local {
			err = fmt.Errorf("it reads %s, which the Stack declares later", n.handle)
		}
	})
	return made, err
}

// routesProviders tells the versions that write aliases from those that take one and drop it.
func (core coreAPI) routesProviders() bool {
	param := core.class("Resource").param("provider")
	return param != nil && param.Type.Name == "String"
}

func (t *translation) backend(body tfmodule.Value) (code, error) {
	backend := t.core.class(pascalCase(t.unit.Name()) + "Backend")
	if backend.own("") == nil || backend.Abstract || t.core.stack.param("backend") == nil {
		return code{}, t.core.lacks(t.unit.Name() + " backend")
	}
	for i, v := range body.Items {
		// OpenTofu reads a backend's JSON strings as templates, and Terraform does not.
		if !v.Constant() || v.Kind == tfmodule.String && !isPlainText(v) {
			return code{}, fmt.Errorf("its %s is not plain text", body.Keys[i])
		}
		if slices.Contains(backendSecrets, body.Keys[i]) {
			return code{}, fmt.Errorf("its %s is a literal secret", body.Keys[i])
		}
	}
	return t.settings(backend, body, "")
}

var backendSecrets = []string{"access_key", "access_token", "credentials", "encryption_key", "secret_key", "sse_customer_key", "token"}

func (t *translation) requiredVersion(body tfmodule.Value) (code, error) {
	if t.unit.Address != tfmodule.RequiredVersion {
		return code{}, errors.New("a Stack has one required version, and this one would replace the first")
	}
	if !t.core.has("setRequiredVersion") || !isPlainText(body.Get("value")) {
		return code{}, t.core.lacks("way to require this version")
	}
	return call("setRequiredVersion", quoted(body.Get("value").Text)), nil
}

// requiredProvider admits an entry that says just what the Stack's provider will. It writes no code.
func (t *translation) requiredProvider(body tfmodule.Value) (code, error) {
	p, entry := t.packageOf(t.unit.Name()), body.Get("value")
	if p == nil {
		return code{}, fmt.Errorf("no TerraDart package in use wraps the provider %s", t.unit.Name())
	}
	source := cmp.Or(entry.Get("source").Text, "hashicorp/"+t.unit.Name())
	version := cmp.Or(entry.Get("version").Text, p.constraint)
	saysNoMore := entry.Kind == tfmodule.Object && len(entry.Without("source", "version").Keys) == 0
	sameVersion := strings.ReplaceAll(version, " ", "") == strings.ReplaceAll(p.constraint, " ", "")
	if !saysNoMore || !strings.EqualFold(source, p.source) || !sameVersion {
		return code{}, fmt.Errorf("it differs from what %s requires, %s %s, and so overrides that", p.Name, p.source, p.constraint)
	}
	return code{}, nil
}

// settings constructs a class whose parameters are named after the keys of a block.
func (t *translation) settings(c *class, body tfmodule.Value, path string) (code, error) {
	given := arguments{}
	for i, key := range body.Keys {
		param := c.param(camelCase(key))
		if param == nil {
			return code{}, fmt.Errorf("%s has no argument %s", c.Name, within(path, key))
		}
		argument, err := t.argument(slot{param.Type, c.library, within(path, key)}, body.Items[i])
		if err != nil {
			return code{}, err
		}
		given[param.Name] = argument
	}
	for _, param := range c.own("").Params {
		_, isGiven := given[param.Name]
		if !isGiven && firstString(dart.Expression(param.Default)) != "" {
			return code{}, fmt.Errorf("%s has a default for %s, which the block does not set", c.Name, param.Name)
		}
	}
	return c.construct(given)
}
