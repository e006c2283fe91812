package terradart

import (
	"fmt"
	"slices"

	"github.com/mcpenv/mcpenv/internal/terradart/dart"
)

// coreAPI is what terradart_core declares. Features are found by name, never by version.
type coreAPI struct {
	*pkg
	stack, arg, ref *class
	// addressable says that a Stack can make references to anything, through TfAddressed.
	addressable bool
}

func readCore(p *pkg) (coreAPI, error) {
	core := coreAPI{pkg: p}
	core.stack, core.arg, core.ref = core.class("Stack"), core.class("TfArg"), core.class("TfRef")
	core.addressable = core.class("TfAddressed").find("tfAddress") != nil && core.arg.own("ref") != nil
	for _, needed := range []struct {
		what     string
		declared bool
	}{
		{"Stack(providers:)", core.stack.param("providers") != nil},
		{"Stack.add", core.stack.find("add") != nil},
		{"Stack.writeTo or Stack.synth", core.stack.find("writeTo") != nil || core.stack.find("synth") != nil || core.class("StackSynth") != nil},
		{"TfArg.literal", core.arg.own("literal") != nil},
		{"TfRef.attribute", core.ref.own("attribute") != nil},
	} {
		if !needed.declared {
			return core, fmt.Errorf("%s %s declares no %s, so no Stack can be written for it; use a version that mcpenv understands", coreName, p.Version, needed.what)
		}
	}
	return core, nil
}

// class returns an exported class, or nil.
func (p *pkg) class(name string) *class {
	if c := p.byName[name]; c != nil && c.barrel != "" {
		return c
	}
	return nil
}

// param returns a parameter of the unnamed constructor, or nil. c may be nil.
func (c *class) param(name string) *dart.Param { return paramNamed(c.params(c.own("")), name) }

// has reports whether Stack has a method.
func (core coreAPI) has(method string) bool { return core.stack.find(method) != nil }

// lacks is the reason for a block that this version has no words for.
func (core coreAPI) lacks(what string) error {
	return fmt.Errorf("TerraDart %s has no %s", core.Version, what)
}

// providerClass returns the class that configures the package's provider, or nil.
func (p *pkg) providerClass() *class {
	if c := p.class(pascalCase(p.provider()) + "Provider"); c.own("") != nil && !c.is("Resource") {
		return c
	}
	i := slices.IndexFunc(p.exported, func(c *class) bool { return c.barrel == "provider" && c.own("") != nil && len(c.Supertypes) > 0 })
	if i < 0 {
		return nil
	}
	return p.exported[i]
}
