package terradart

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terradart/dart"
	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// symbolic writes a TfArg that Terraform evaluates. s has the type within the TfArg.
func (t *translation) symbolic(s slot, v tfmodule.Value) (code, error) {
	target, read := t.instances[v.Target], need{read: v.Target}
	switch {
	case v.Attribute != "" && target.isInStack() && t.core.ref.is("TfArg"):
		return t.attribute(target, v.Attribute, s.typ, false), nil
	case v.Attribute != "" && target.isInStack() && t.core.arg.own("ref") != nil:
		return t.core.arg.call("ref", t.attribute(target, v.Attribute, s.typ, false)), nil
	case t.isVariable(v) && target.unit.kept == "" && target.handleType == s.typ.String():
		return target.handle(), nil
	case t.isVariable(v) && t.core.arg.own("variable") != nil:
		return t.core.arg.call("variable", quoted(variableName(v))).Needing(read), nil
	case t.core.arg.own("expression") != nil:
		return t.core.arg.call("expression", t.expressionText(s, v)), nil
	case s.typ.Name == "String" && !t.isSecret(s) && !t.isVariable(v):
		return t.core.arg.call("literal", t.expressionText(s, v)), nil
	case !t.core.addressable:
		return code{}, fmt.Errorf("TerraDart %s cannot write the expression in %s", t.Version(), s.path)
	case t.isVariable(v):
		return call(variableHelper, quoted(variableName(v))).Needing(read, need{helper: variableHelper}), nil
	}
	return call(expressionHelper, quoted(v.HCL())).Needing(append(reads(v), need{helper: expressionHelper})...), nil
}

// isVariable reports whether v is just a variable that the module declares.
func (t *translation) isVariable(v tfmodule.Value) bool {
	target := t.instances[v.Target]
	return target != nil && target.unit.Kind == tfmodule.Variable && v.Attribute == ""
}

func variableName(v tfmodule.Value) string {
	return strings.TrimPrefix(v.Target, tfmodule.Variable+".")
}

func reads(v tfmodule.Value) (needs []need) {
	for _, address := range v.Addresses() {
		needs = append(needs, need{read: address})
	}
	return needs
}

// attribute writes a TfRef: the wrapper's getter if that has the type, and else one by name.
func (t *translation) attribute(target *instance, name string, typ dart.Type, explicit bool) code {
	for _, getter := range target.wrapper.Members() {
		if givesRef(getter, typ) && refersTo(getter, name) {
			return text(target.variable + "." + getter.Name).Needing(need{handle: target.address})
		}
	}
	member := "attribute"
	if target.unit.Kind == tfmodule.Data {
		member = "data"
	}
	if explicit {
		member += "<" + typ.String() + ">"
	}
	return t.core.ref.call(member, target.handle(), quoted(name))
}

// givesRef reports whether a member is a getter whose TfRef can stand where one of typ is asked for.
func givesRef(member dart.Member, typ dart.Type) bool {
	if member.Kind != dart.Getter || member.Type.Name != "TfRef" {
		return false
	}
	gives := member.Type.Argument(0).String()
	return gives == typ.String() || typ.Name == "dynamic" || typ.Name == "num" && gives == "int"
}

// refersTo reports whether a getter returns a reference to the named attribute of its own object.
func refersTo(getter dart.Member, attribute string) bool {
	callee, arguments, _ := returned(dart.Expression(getter.Body)).Call()
	makesRef := callee == "TfRef.attribute" || callee == "TfRef.data"
	if !makesRef || len(arguments) != 2 || !arguments[0].Value.Is("this") {
		return false
	}
	key, _ := arguments[1].Value.StringValue()
	return key == attribute
}

// expressionText writes v as a template with an interpolation in it, as TfArg.expression demands.
func (t *translation) expressionText(s slot, v tfmodule.Value) code {
	if v.Kind == tfmodule.Expression && !t.isDartString(s.of(dart.Type{Name: "String"}), v) {
		return t.template(s, v)
	}
	return quoted("${" + v.HCL() + "}").Needing(reads(v)...)
}

// template writes a string for Terraform to evaluate, with Dart filling in the locals that it holds.
func (t *translation) template(s slot, v tfmodule.Value) code {
	var whole, escaped strings.Builder
	var needs []need
	parts, interpolates := v.Parts(), false
	for i, part := range parts {
		if local := t.stringLocal(s, part); local != nil {
			needs = append(needs, need{handle: local.address})
			interpolates = true
			// Without braces, Dart could take the text that follows for more of the name.
			next := parts[min(i+1, len(parts)-1)]
			if next.Kind == tfmodule.String && strings.IndexAny(next.Text, "-./:@ ") != 0 {
				escaped.WriteString("${" + local.variable + "}")
			} else {
				escaped.WriteString("$" + local.variable)
			}
			continue
		}
		source := part.Template(i == len(parts)-1)
		whole.WriteString(source)
		escaped.WriteString(dart.Escape(source))
		needs = append(needs, reads(part)...)
	}
	if interpolates {
		return text("'" + escaped.String() + "'").Needing(needs...)
	}
	return quoted(whole.String()).Needing(needs...)
}

// isDartString reports whether v is a template of text and Dart's own locals, for a slot that takes a string.
func (t *translation) isDartString(s slot, v tfmodule.Value) bool {
	return s.typ.Name == "String" && !slices.ContainsFunc(v.Parts(), func(part tfmodule.Value) bool {
		return part.Kind != tfmodule.String && t.stringLocal(s, part) == nil
	})
}

func (t *translation) stringLocal(s slot, v tfmodule.Value) *instance {
	if _, ok := t.dartLocal(s.of(dart.Type{Name: "String"}), v); ok {
		return t.instances[v.Target]
	}
	return nil
}

// dartLocal returns the Dart constant that v is, if v is a local that has become one and has the slot's type.
func (t *translation) dartLocal(s slot, v tfmodule.Value) (code, bool) {
	local := t.instances[v.Target]
	if local == nil || local.unit.Kind != tfmodule.Local || local.unit.kept != "" || v.Attribute != "" || t.isSecret(s) {
		return code{}, false
	}
	isNumber := local.handleType == "int" || local.handleType == "double"
	return local.handle(), local.handleType == s.typ.String() || s.typ.Name == "num" && isNumber
}

// inline replaces a constant local by its value, for a parameter that takes nothing else.
func (t *translation) inline(v tfmodule.Value) (tfmodule.Value, []need) {
	local := t.instances[v.Target]
	if local == nil || local.constant.Kind == tfmodule.Null || v.Attribute != "" {
		return v, nil
	}
	warning := fmt.Sprintf("%s has the value of %s written in, since its parameter takes only a constant", t.unit.Address, v.Target)
	return local.constant, []need{{warning: warning}}
}
