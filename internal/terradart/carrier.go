package terradart

import (
	"fmt"
	"slices"

	"github.com/mcpenv/mcpenv/internal/terradart/dart"
	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// enumMember finds the member of an enum, or of the extension type that later versions have in its place.
func (t *translation) enumMember(c *class, s slot, v tfmodule.Value) (code, error) {
	v, inlined := t.inline(v)
	if v.Kind != tfmodule.String || c.barrel == "" {
		return code{}, notWrittenOut(s)
	}
	for _, member := range c.Members() {
		isEnumValue := member.Kind == dart.EnumValue && c.find("terraformValue") != nil
		isAliasConstant := c.Alias && member.Static && member.Kind == dart.Field
		if (isEnumValue || isAliasConstant) && firstString(dart.Expression(member.Body)) == v.Text && v.Text != "" {
			return text(c.Name + "." + member.Name).Needing(append(inlined, need{class: c})...), nil
		}
	}
	return code{}, fmt.Errorf("%s has a value that is no member of %s", s.path, c.Name)
}

// firstString returns the text in name('TEXT') or E._(TfArgLiteral('TEXT')).
func firstString(expr dart.Tokens) string {
	for {
		if value, ok := expr.StringValue(); ok {
			return value
		}
		_, arguments, _ := expr.Call()
		if len(arguments) != 1 {
			return ""
		}
		expr = arguments[0].Value
	}
}

// carrier writes a type that stands for one argument, such as RefTo, Sensitive, IamPrincipal or a later enum.
func (t *translation) carrier(c *class, s slot, v tfmodule.Value) (code, error) {
	inner := s.of(dart.Type{Name: "String"})
	if c.Name == "Sensitive" {
		inner.typ = s.typ.Argument(0)
	}
	target := t.instances[v.Target]
	isEnum := c.Alias && c.hasMembers() && c.library.pkg.Name != coreName
	isAttributeInStack := v.Attribute != "" && target.isInStack()
	isOfWantedWrapper := isAttributeInStack && target.wrapper.Name == s.typ.Argument(0).Name
	switch {
	case c.barrel == "":
		return code{}, noWayToMake(c, s.path)
	case isEnum && v.Kind == tfmodule.String:
		return t.enumMember(c, s, v)
	case v.Kind == tfmodule.String && c.own("literal") != nil:
		return c.call("literal", t.template(inner, v)), nil
	case isOfWantedWrapper && c.find("pinned") != nil && target.wrapper.find("ref") != nil:
		// Without pinned, the wrapper would choose the attribute, and the plan could change.
		return call(target.variable+".ref.pinned", quoted(v.Attribute)).Needing(need{handle: v.Target}), nil
	case isAttributeInStack && t.core.ref.is(c.Name):
		return t.attribute(target, v.Attribute, inner.typ, false), nil
	case t.isVariable(v) && c.own("variable") != nil:
		return c.call("variable", quoted(variableName(v))).Needing(need{read: v.Target}), nil
	case c.own("arg") != nil && (v.Attribute != "" || c.own("expression") == nil || v.Kind != tfmodule.Expression || t.isDartString(inner, v)):
		return t.viaArg(c, inner, v)
	case c.own("expression") != nil && v.Kind == tfmodule.Expression:
		return c.call("expression", t.expressionText(inner, v)), nil
	case t.core.arg.own("expression") != nil && s.library.lookup(t.core.arg.own("expression").Type.Name).is(c.Name):
		return t.core.arg.call("expression", t.expressionText(inner, v)), nil
	}
	return code{}, noWayToMake(c, s.path)
}

func noWayToMake(c *class, path string) error {
	return fmt.Errorf("no way to make the %s for %s is understood", c.Name, path)
}

// hasMembers reports whether an extension type has constants.
func (c *class) hasMembers() bool {
	return slices.ContainsFunc(c.Members(), func(m dart.Member) bool { return m.Static && m.Kind == dart.Field })
}

func (t *translation) viaArg(c *class, inner slot, v tfmodule.Value) (code, error) {
	argument, err := t.tfArg(inner.of(dart.Type{Name: "TfArg", Arguments: []dart.Type{inner.typ}}), v)
	return c.call("arg", argument), err
}
