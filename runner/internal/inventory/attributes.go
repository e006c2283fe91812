package inventory

import (
	"strconv"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// attributesOf returns the instance's attributes as they may be shown.
func (o Options) attributesOf(resource tofu.Resource, instance tofu.Instance, address string) map[string]any {
	attributes, _ := instance.Attributes.(map[string]any)
	walker := schemaWalker{
		showAll: o.Disclosure == AllValues,
		conceal: func(value any) { o.Conceal(address, value) },
	}
	walker.object(attributes, o.Schemas.Of(resource))

	if o.Disclosure == AllValues {
		return attributes
	}
	for _, path := range markedPaths(resource, instance) {
		if len(path) == 0 {
			return allWithheld(attributes)
		}
		if value, found := attributes[path[0]]; found {
			attributes[path[0]] = withholdAt(value, path[1:])
		}
	}
	if o.Disclosure == NoValues {
		return allWithheld(attributes)
	}
	return attributes
}

func allWithheld(attributes map[string]any) map[string]any {
	for name, value := range attributes {
		attributes[name] = withheld(value)
	}
	return attributes
}

// markedPaths adds to the state's marks those that the built-in resources lose.
func markedPaths(resource tofu.Resource, instance tofu.Instance) [][]string {
	var paths [][]string
	if resource.Type == "terraform_remote_state" {
		// These hold another state's sensitive outputs, and its backend's credentials.
		paths = [][]string{{"outputs"}, {"config"}}
	}
	for _, path := range instance.Sensitive {
		keys := path.Keys()
		paths = append(paths, keys)
		if resource.Type == "terraform_data" && len(keys) > 0 && keys[0] == "input" {
			paths = append(paths, append([]string{"output"}, keys[1:]...))
		}
	}
	return paths
}

// withholdAt withholds the part of value that the path leads to, or else the last that it reaches, such as a set.
func withholdAt(value any, path []string) any {
	if len(path) == 0 {
		return withheld(value)
	}
	switch container := value.(type) {
	case map[string]any:
		if member, found := container[path[0]]; found && !isTypedPair(container) {
			container[path[0]] = withholdAt(member, path[1:])
			return container
		}
	case []any:
		if i, err := strconv.Atoi(path[0]); err == nil && i >= 0 && i < len(container) {
			container[i] = withholdAt(container[i], path[1:])
			return container
		}
	}
	return withheld(value)
}

// isTypedPair reports whether the object may pair a value with its type, which a path does not tell of.
func isTypedPair(object map[string]any) bool {
	return len(object) == 2 && object["type"] != nil && object["value"] != nil
}

// withheld leaves a null, which says only that nothing is set.
func withheld(value any) any {
	if value == nil {
		return nil
	}
	return run.Sensitive
}

// schemaWalker changes values in place: it takes dynamic ones out of their pairs, and withholds the sensitive ones.
type schemaWalker struct {
	showAll bool
	conceal func(value any)
}

func (w schemaWalker) object(value any, block tofu.Block) {
	members, _ := value.(map[string]any)
	for name, member := range members {
		if attribute, found := block.Attributes[name]; found {
			members[name] = w.attribute(member, attribute)
		} else if nested, found := block.Blocks[name]; found {
			w.nested(member, nested)
		} else if !w.showAll {
			// Another version of the provider wrote it, and may have marked it.
			members[name] = withheld(member)
		}
	}
}

func (w schemaWalker) attribute(value any, attribute tofu.Attribute) any {
	if attribute.IsDynamic() {
		value = tofu.Untyped(value)
	}
	if attribute.Sensitive && !w.showAll {
		w.conceal(value)
		return withheld(value)
	}
	if nested := attribute.Nested; nested != nil {
		w.nested(value, tofu.Schema{Nesting: nested.Nesting, Block: tofu.Block{Attributes: nested.Attributes}})
	}
	return value
}

func (w schemaWalker) nested(value any, schema tofu.Schema) {
	if pair, _ := value.(map[string]any); isTypedPair(pair) {
		// A state pairs a collection of objects with its type if they have dynamic members.
		if _, typeIsList := pair["type"].([]any); typeIsList && schema.Nesting != "single" {
			value = pair["value"]
		}
	}
	switch container := value.(type) {
	case []any:
		for _, element := range container {
			w.object(element, schema.Block)
		}
	case map[string]any:
		if schema.Nesting != "map" {
			w.object(container, schema.Block)
			break
		}
		for _, element := range container {
			w.object(element, schema.Block)
		}
	}
}
