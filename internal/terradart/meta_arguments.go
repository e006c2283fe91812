package terradart

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
	"github.com/mcpenv/mcpenv/internal/terradart/dart"
	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// metaArguments binds what Terraform itself reads in a resource, and returns the rest.
func (t *translation) metaArguments(b *binding, body tfmodule.Value) (tfmodule.Value, error) {
	metas := []struct {
		key       string
		translate func(dart.Param, tfmodule.Value) (code, error)
	}{
		{"provider", t.providerArgument},
		{"depends_on", t.dependsOn},
		{"lifecycle", t.lifecycle},
		{"timeouts", t.timeouts},
	}
	for _, meta := range metas {
		v := body.Get(meta.key)
		param := paramNamed(b.ctor.params, camelCase(meta.key))
		// Unless the wrapper passes timeouts on to Resource, they are a block like any other.
		isOrdinary := meta.key == "timeouts" && (param == nil || !param.Super)
		if v.Kind == tfmodule.Null || isOrdinary {
			continue
		}
		body = body.Without(meta.key)
		if meta.key == "provider" && v.Text == module.ImpliedProvider(t.unit.Labels[0]) {
			continue
		}
		if param == nil {
			return body, fmt.Errorf("%s takes no %s", b.ctor.owner.Name, meta.key)
		}
		argument, err := meta.translate(*param, v)
		if err != nil {
			return body, err
		}
		b.given[param.Name] = argument
	}
	return body, nil
}

func (t *translation) providerArgument(param dart.Param, v tfmodule.Value) (code, error) {
	if param.Type.Name != "String" {
		return code{}, t.core.lacks("provider argument that is understood")
	}
	if strings.Contains(v.Text, ".") {
		configuration := t.instances[tfmodule.Provider+"."+v.Text]
		if configuration == nil || configuration.unit.kept != "" {
			return code{}, fmt.Errorf("its provider, %s, is not in the Stack", v.Text)
		}
	}
	return quoted(v.Text), nil
}

// targets lists the blocks that depends_on or replace_triggered_by names. An unrolled block stands for all its instances.
func (t *translation) targets(key string, v tfmodule.Value) (found []tfmodule.Value, err error) {
	if v.Kind == tfmodule.Expression && t.instances[v.Target].isInStack() {
		return []tfmodule.Value{v}, nil
	}
	if v.Kind != tfmodule.List && v.Kind != tfmodule.Object {
		return nil, fmt.Errorf("its %s names %s, which is not a resource in the Stack", key, v.HCL())
	}
	for _, item := range v.Items {
		more, err := t.targets(key, item)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	return found, nil
}

func (t *translation) dependsOn(param dart.Param, v tfmodule.Value) (code, error) {
	targets, err := t.targets("depends_on", v)
	if err != nil {
		return code{}, err
	}
	result := list()
	dependency := t.core.class("ResourceDependency")
	wraps := dependency.params(dependency.own(""))
	// Where Data inherits the address of a resource, the address of a data source lacks "data.".
	misnamesData := t.core.class("Data").find("tfAddress") == t.core.class("Resource").find("tfAddress")
	for _, v := range targets {
		target := t.instances[v.Target]
		switch {
		case target.unit.Kind == tfmodule.Data && misnamesData:
			return code{}, t.core.lacks("way to depend on a data source")
		case len(wraps) > 0 && target.wrapper.is(wraps[0].Type.Name):
			result.Items = append(result.Items, dependency.call("", target.handle()))
		case target.wrapper.is(param.Type.Argument(0).Name):
			result.Items = append(result.Items, target.handle())
		default:
			return code{}, t.core.lacks("way to depend on " + v.Target)
		}
	}
	return result, nil
}

func (t *translation) lifecycle(param dart.Param, v tfmodule.Value) (code, error) {
	options := t.core.class(param.Type.Name)
	body, ok := v.Body()
	if !ok || options.own("") == nil {
		return code{}, errors.New("its lifecycle is not understood")
	}
	given := arguments{}
	for i, key := range body.Keys {
		var err error
		v := body.Items[i]
		option := options.param(camelCase(key))
		switch {
		case option != nil && key == "ignore_changes":
			given[option.Name], err = t.ignoreChanges(*option, v)
		case option != nil && key == "replace_triggered_by":
			given[option.Name], err = t.replaceTriggeredBy(*option, v)
		case option != nil && option.Type.Name == "bool" && v.Kind == tfmodule.Bool:
			given[option.Name] = text(v.Text)
		default:
			err = fmt.Errorf("its lifecycle.%s cannot be written for TerraDart %s", key, t.Version())
		}
		if err != nil {
			return code{}, err
		}
	}
	return options.construct(given)
}

func (t *translation) ignoreChanges(option dart.Param, v tfmodule.Value) (code, error) {
	paths, choices := list(), t.core.class(option.Type.Name)
	for _, item := range v.Items {
		paths.Items = append(paths.Items, quoted(item.Text))
	}
	all := choices.own("all")
	switch {
	case v.Kind == tfmodule.List && option.Type.Name == "List":
		return paths, nil
	case v.Kind == tfmodule.List && choices.own("of") != nil:
		return choices.call("of", paths), nil
	case v.Text == "all" && all != nil && all.Kind <= dart.Getter:
		return text(choices.Name + ".all"), nil
	}
	return code{}, t.core.lacks("ignore_changes = " + v.HCL())
}

func (t *translation) replaceTriggeredBy(option dart.Param, v tfmodule.Value) (code, error) {
	targets, err := t.targets("replace_triggered_by", v)
	if err != nil {
		return code{}, err
	}
	result := list()
	takes := option.Type.Argument(0).Name
	for _, v := range targets {
		target := t.instances[v.Target]
		switch {
		case v.Attribute != "" && t.core.ref.is(takes):
			result.Items = append(result.Items, t.attribute(target, v.Attribute, dart.Type{Name: "dynamic"}, false))
		case v.Attribute == "" && t.core.ref.is(takes) && t.core.ref.own("resource") != nil:
			result.Items = append(result.Items, t.core.ref.call("resource", target.handle()))
		case v.Attribute == "" && target.wrapper.is(takes):
			result.Items = append(result.Items, target.handle())
		default:
			return code{}, t.core.lacks("way to be replaced with " + v.Text)
		}
	}
	return result, nil
}

func (t *translation) timeouts(param dart.Param, v tfmodule.Value) (code, error) {
	body, ok := v.Body()
	timeouts := t.core.class(param.Type.Name)
	if ok && body.Constant() && timeouts.own("") != nil {
		return t.settings(timeouts, body, "timeouts")
	}
	return code{}, errors.New("its timeouts are not constant")
}
