package terradart

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terradart/dart"
	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// maxAttempts bounds the map literals tried for one block. Choices within choices multiply.
const maxAttempts = 100_000

// A binding looks for the arguments with which one constructor's encoding gives a value.
type binding struct {
	*translation
	ctor  constructor
	given arguments
	// only, if set, is the subclass that a helper must be.
	only *class
}

func (t *translation) bind(ctor constructor) *binding {
	return &binding{translation: t, ctor: ctor, given: arguments{}}
}

// identity is the fields of a constructor whose encoding reads the parameters themselves.
func identity(params []dart.Param) map[string]string {
	fields := map[string]string{}
	for _, param := range params {
		fields[param.Name] = param.Name
	}
	return fields
}

// param returns the parameter behind a variable of the encoding, or nil.
func (b *binding) param(variable string) *dart.Param {
	return paramNamed(b.ctor.params, b.ctor.fields[variable])
}

func (b *binding) isGiven(variable string) bool {
	_, ok := b.given[b.ctor.fields[variable]]
	return ok
}

// isUnset reports whether a variable is sure to be null, false or empty.
func (b *binding) isUnset(variable string) bool {
	_, traced := b.ctor.fields[variable]
	param := b.param(variable)
	defaultsToNull := param == nil || param.Default == "" || param.Default == "null"
	return traced && !b.isGiven(variable) && defaultsToNull
}

func (b *binding) notUnderstood(path string) error {
	return fmt.Errorf("the way that %s writes %s is not understood", b.ctor.owner.Name, describePath(path))
}

func describePath(path string) string {
	if path == "" {
		return "its arguments"
	}
	return path
}

func within(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// slot describes a parameter of this constructor at a path.
func (b *binding) slot(typ dart.Type, path string) slot {
	return slot{typ: typ, library: b.ctor.owner.library, path: path}
}

func (b *binding) give(param *dart.Param, argument code, path string) error {
	if _, twice := b.given[param.Name]; twice {
		return b.notUnderstood(path)
	}
	b.given[param.Name] = argument
	return nil
}

// match binds the parameters so that e gives the whole of v.
func (b *binding) match(e encoding, v tfmodule.Value, path string) error {
	param := b.param(e.name)
	switch {
	case e.form == constant:
		if v.Kind != e.constant.Kind || v.Text != e.constant.Text {
			return fmt.Errorf("%s writes only %s for %s", b.ctor.owner.Name, e.constant.HCL(), path)
		}
		return nil
	case e.form == single:
		if v.Kind == tfmodule.List && len(v.Items) == 1 {
			v = v.Items[0]
		} else if v.Kind != tfmodule.Object {
			return fmt.Errorf("%s takes exactly one %s, written out", b.ctor.owner.Name, path)
		}
		return b.match(*e.inner, v, path)
	case e.form == object:
		body, ok := v.Body()
		if !ok {
			return fmt.Errorf("%s takes exactly one %s, written out", b.ctor.owner.Name, path)
		}
		rest, err := b.matchEntries(e.entries, body, path)
		if err == nil && len(rest.Keys) > 0 {
			return fmt.Errorf("%s has no argument %s", b.ctor.owner.Name, within(path, rest.Keys[0]))
		}
		return err
	case param == nil:
		return b.notUnderstood(path)
	}
	argument, err := b.encoded(e, b.slot(param.Type, path), v)
	if err != nil {
		return err
	}
	return b.give(param, argument, path)
}

// encoded writes the argument that a use or an each turns into v.
func (b *binding) encoded(e encoding, s slot, v tfmodule.Value) (code, error) {
	if e.form == use {
		return b.used(e.member, s, v)
	}
	elements, ok := elementsOf(v)
	if s.typ.Name != "List" && s.typ.Name != "Iterable" {
		return code{}, b.notUnderstood(s.path)
	}
	if !ok {
		return code{}, notWrittenOut(s)
	}
	result := list()
	for _, element := range elements {
		params := []dart.Param{{Name: e.element, Type: s.typ.Argument(0)}}
		loop := b.bind(constructor{owner: b.ctor.owner, params: params, fields: identity(params)})
		if err := loop.match(*e.inner, element, s.path); err != nil {
			return code{}, err
		}
		if !loop.isGiven(e.element) {
			return code{}, b.notUnderstood(s.path)
		}
		result.Items = append(result.Items, loop.given[e.element])
	}
	return result, nil
}

// used writes the argument whose member gives v. With no member, that is the argument itself.
func (b *binding) used(member string, s slot, v tfmodule.Value) (code, error) {
	c := s.class()
	isEnum := c != nil && c.Enum
	keepsValue := member == "" || member == "toTfJson" || member == "encodeAs"
	switch {
	case isEnum && member == "terraformValue":
		return b.argument(s, v)
	case c.isHelper() && member != "":
		return b.helper(c, member, v, s.path, b.only)
	case !isEnum && !c.isHelper() && keepsValue:
		return b.argument(s, v)
	}
	return code{}, b.notUnderstood(s.path)
}

// isHelper tells a class that stands for a block from one that carries a single argument. c may be nil.
func (c *class) isHelper() bool {
	return c != nil && !c.Enum && !c.Alias && c.library.pkg.Name != coreName && c.own("arg") == nil && !c.is("TfArg")
}

// matchEntries takes from body what the entries can write, and returns the rest.
func (b *binding) matchEntries(entries []entry, body tfmodule.Value, path string) (rest tfmodule.Value, err error) {
	b.attempts++
	if b.attempts > maxAttempts || b.depth > dart.MaxNesting {
		return body, b.notUnderstood(path)
	}
	b.depth++
	defer func() { b.depth-- }()
	// Named keys choose first, and a free-form map takes what nothing else does.
	passes := []func(entry) bool{
		func(e entry) bool { return e.key != "" },
		func(e entry) bool { return e.key == "" && !b.isFreeForm(e) },
		b.isFreeForm,
	}
	written := make([]bool, len(entries))
	for _, isInPass := range passes {
		for i, e := range entries {
			before := len(body.Keys)
			nothingToName := before == 0 && e.key != ""
			if !isInPass(e) || nothingToName {
				continue
			}
			body, err = b.matchEntry(e, body, path)
			if err != nil {
				return body, err
			}
			tookKeys := len(body.Keys) < before
			written[i] = tookKeys || e.key == "" && b.isGiven(e.value.variable())
		}
	}
	return body, b.checkGuards(entries, written, path)
}

// checkGuards returns an error unless, with the arguments given, Dart writes just the entries that are marked as written.
func (b *binding) checkGuards(entries []entry, written []bool, path string) error {
	for i, e := range entries {
		guardFails := e.guard.anyOf != nil && !slices.ContainsFunc(e.guard.anyOf, b.isGiven)
		if written[i] && guardFails {
			return fmt.Errorf("%s cannot write an empty %s", b.ctor.owner.Name, within(path, e.key))
		}
		if !written[i] && !b.isSilent(e) {
			return fmt.Errorf("%s always writes %s, which the block does not set", b.ctor.owner.Name, describeEntry(e, path))
		}
	}
	return nil
}

func describeEntry(e entry, path string) string {
	if e.key == "" {
		return "a part of " + describePath(path)
	}
	return within(path, e.key)
}

func (b *binding) isFreeForm(e entry) bool {
	param := b.param(e.value.name)
	return e.spread() && e.value.form == use && e.value.member == "" && param != nil && param.Type.Name == "Map"
}

// isSilent reports whether an entry writes nothing, or null, with the arguments given so far.
func (b *binding) isSilent(e entry) bool {
	if e.guard.anyOf == nil {
		readsVariable := e.value.form == use || e.value.form == each
		return !e.guard.unknown && readsVariable && b.isUnset(e.value.name)
	}
	return !slices.ContainsFunc(e.guard.anyOf, func(variable string) bool { return b.mayPass(e.guard, variable) })
}

// mayPass reports whether a variable could make a guard hold, by its argument or else by its default.
func (b *binding) mayPass(g guard, variable string) bool {
	if b.isUnset(variable) {
		return false
	}
	param := b.param(variable)
	if param == nil || b.isGiven(variable) {
		return true
	}
	elements, isList := dart.Expression(param.Default).Collection("[")
	defaultsToFalse := g.flag && param.Default == "false"
	defaultsToEmpty := g.nonEmpty && isList && len(elements) == 0
	return !defaultsToFalse && !defaultsToEmpty
}

// matchEntry takes from body what one entry can write, and returns the rest.
func (b *binding) matchEntry(e entry, body tfmodule.Value, path string) (tfmodule.Value, error) {
	if e.key != "" {
		return b.matchNamedEntry(e, body, within(path, e.key))
	}
	param := b.param(e.value.variable())
	if param == nil || e.guard.unknown {
		return body, nil
	}
	if !b.isFreeForm(e) {
		return b.matchChoice(e, param, body, path)
	}
	if len(body.Keys) == 0 {
		return body, nil
	}
	return tfmodule.Value{}, b.match(e.value, body, path)
}

func (b *binding) matchNamedEntry(e entry, body tfmodule.Value, path string) (tfmodule.Value, error) {
	v := body.Get(e.key)
	if v.Kind == tfmodule.Null {
		return body, nil
	}
	wouldBeDropped := e.guard.nonEmpty && len(v.Items) == 0 && v.Text == ""
	if e.guard.unknown || wouldBeDropped {
		return body, b.notUnderstood(path)
	}
	if e.guard.flag {
		flag := b.param(e.guard.anyOf[0])
		if flag == nil || e.value.variable() != "" {
			return body, b.notUnderstood(path)
		}
		b.given[flag.Name] = text("true")
	}
	return body.Without(e.key), b.match(e.value, v, path)
}

// matchChoice is for an entry whose keys depend on which subclass param is given.
func (b *binding) matchChoice(e entry, param *dart.Param, body tfmodule.Value, path string) (tfmodule.Value, error) {
	choice := b.slot(param.Type, path).class()
	if !choice.isHelper() {
		return body, nil
	}
	choose := b.chooseBySpread
	if e.keyFrom != nil {
		choose = b.chooseByKey
	}
	argument, rest, err := choose(e, choice, body, path)
	switch {
	case errors.Is(err, errNoChoice) && !param.Required:
		return body, nil
	case errors.Is(err, errNoChoice):
		return body, fmt.Errorf("%s requires a %s, and none fits %s", b.ctor.owner.Name, choice.Name, describePath(path))
	case err != nil:
		return body, err
	}
	return rest, b.give(param, argument, path)
}
