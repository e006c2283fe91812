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

// dartTypes are the variable types that have a Dart type of their own.
var dartTypes = map[string]string{
	"string": "String", "number": "num", "bool": "bool",
	"list(string)": "List<String>", "list(number)": "List<num>", "map(string)": "Map<String, String>", "map(number)": "Map<String, num>",
}

// dartKinds holds the kind of value that each of those Dart types takes.
var dartKinds = map[string]tfmodule.Kind{
	"String": tfmodule.String, "num": tfmodule.Number, "bool": tfmodule.Bool, "List": tfmodule.List, "Map": tfmodule.Object,
}

// verbatim writes a constant for a place where Terraform evaluates no templates.
func verbatim(v tfmodule.Value) (result code, ok bool) {
	switch v.Kind {
	case tfmodule.String:
		return quoted(v.Text), true
	case tfmodule.Number, tfmodule.Bool:
		return text(v.Text), v.Kind == tfmodule.Bool || fitsNumber(v.Text, "num")
	case tfmodule.List:
		result = list()
	case tfmodule.Object:
		result = code{Open: "{", Close: "}"}
	default:
		return code{}, false
	}
	for i, item := range v.Items {
		element, ok := verbatim(item)
		if !ok {
			return code{}, false
		}
		if v.Kind == tfmodule.Object {
			element = element.After(dart.Quote(v.Keys[i]) + ": ")
		}
		result.Items = append(result.Items, element)
	}
	return result, true
}

// describing binds the arguments that variables and outputs share, and fails on any other.
func describing(body tfmodule.Value) (arguments, error) {
	given := arguments{}
	for i, key := range body.Keys {
		v := body.Items[i]
		isDescription := key == "description" && v.Kind == tfmodule.String
		isFlag := (key == "sensitive" || key == "nullable") && v.Kind == tfmodule.Bool
		if !isDescription && !isFlag {
			return nil, fmt.Errorf("its %s cannot be written in a Stack", key)
		}
		given[key], _ = verbatim(v)
	}
	return given, nil
}

// variableHandleType is the T of the handle that variable<T> returns for u, or "".
func (m *migrator) variableHandleType(u *unit) string {
	if !m.core.has("variable") {
		return ""
	}
	typ, _ := u.Attribute("type")
	return dartTypes[typ.Text]
}

func (t *translation) variable(in *instance, body tfmodule.Value) (code, error) {
	declaration := t.core.class("TfVariable")
	if !t.core.has("variable") && (!t.core.has("addVariable") || declaration.own("") == nil) {
		return code{}, t.core.lacks("variables")
	}
	given, err := describing(body.Without("type", "default"))
	if err != nil {
		return code{}, err
	}
	if slices.Contains(body.Keys, "default") {
		if body.Get("sensitive").Text == "true" {
			return code{}, errors.New("its default is a literal secret")
		}
		value, ok := verbatim(body.Get("default"))
		if !ok {
			// A null default would be left out, which makes the variable required.
			return code{}, errors.New("its default holds a null, or is no constant that Dart can hold")
		}
		given["defaultValue"] = value
	}
	typ, name := body.Get("type"), quoted(t.unit.Name())
	if !t.core.has("variable") {
		if typ.Kind != tfmodule.Null {
			given["type"] = quoted(typ.HCL())
		}
		if param := declaration.param("type"); param == nil || param.Type.Name != "String" {
			return code{}, t.core.lacks("variable type that is understood")
		}
		made, err := declaration.construct(given)
		return call("addVariable", name, made), err
	}
	if in.handleType == "" || !fitsType(body.Get("default"), in.handleType) {
		return code{}, errors.New("its type, with its default, has no Dart type that is known to give the same")
	}
	return t.method("variable", "<"+in.handleType+">", []code{name}, given)
}

// fitsType reports whether a constant, as verbatim writes it, has one of dartTypes.
func fitsType(v tfmodule.Value, typ string) bool {
	if v.Kind == tfmodule.Null {
		return true
	}
	outer, typeArguments, _ := strings.Cut(strings.TrimSuffix(typ, ">"), "<")
	element := strings.TrimPrefix(typeArguments, "String, ")
	isMisfit := func(item tfmodule.Value) bool { return item.Kind != dartKinds[element] }
	return v.Kind == dartKinds[outer] && !slices.ContainsFunc(v.Items, isMisfit)
}

// method calls a method of Stack whose first parameters are positional.
func (t *translation) method(name, typeArguments string, positional []code, given arguments) (code, error) {
	params := t.core.stack.find(name).Params
	for i, argument := range positional {
		if i >= len(params) {
			return code{}, t.core.lacks(name + " that is understood")
		}
		given[params[i].Name] = argument
	}
	ordered, err := given.fill(params, name)
	return call(name+typeArguments, ordered...), err
}

// localType is the Dart type of a local that can become a Dart constant, or "". Its strings must
// mean the same within any template, so they hold nothing that could start an interpolation.
func localType(v tfmodule.Value) string {
	isText := func(v tfmodule.Value) bool { return isPlainText(v) && !strings.ContainsAny(v.Text, "$%\r") }
	allText := len(v.Items) > 0 && !slices.ContainsFunc(v.Items, func(item tfmodule.Value) bool { return !isText(item) })
	switch {
	case isText(v):
		return "String"
	case v.Kind == tfmodule.Bool:
		return "bool"
	case v.Kind == tfmodule.Number && fitsNumber(v.Text, "int"):
		return "int"
	case v.Kind == tfmodule.Number && fitsNumber(v.Text, "double"):
		return "double"
	case v.Kind == tfmodule.List && allText:
		return "List<String>"
	case v.Kind == tfmodule.Object && allText && isText(tfmodule.Value{Kind: tfmodule.String, Text: strings.Join(v.Keys, "")}):
		return "Map<String, String>"
	}
	return ""
}

func (t *translation) local(in *instance, body tfmodule.Value) (code, error) {
	if value, ok := verbatim(body.Get("value")); ok && in.handleType != "" {
		return value, nil
	}
	return code{}, errors.New("a Stack has no locals, and this one is no simple constant")
}

func (t *translation) output(body tfmodule.Value) (code, error) {
	given, err := describing(body.Without("value"))
	if err != nil {
		return code{}, err
	}
	v, name := body.Get("value"), quoted(t.unit.Name())
	if t.core.has("addOutput") {
		value, err := t.argument(slot{dart.Type{Name: "TfArg"}, t.core.stack.library, "value"}, v)
		made, unfit := t.method("addOutput", "", []code{name, value}, given)
		return made, cmp.Or(err, unfit)
	}
	export, target := t.core.class("ResourceIdExport"), t.instances[v.Target]
	switch {
	case !t.core.has("addExport") || export.param("emitTerraformOutput") == nil:
		return code{}, t.core.lacks("outputs")
	case v.Attribute == "" || !target.isInStack():
		return code{}, fmt.Errorf("TerraDart %s can output only an attribute of a resource in the Stack", t.Version())
	case !dart.IsName(t.unit.Name()):
		return code{}, errors.New("an export's name must be a Dart name")
	}
	given["emitTerraformOutput"] = text("true")
	given[export.own("").Params[0].Name] = t.attribute(target, v.Attribute, dart.Type{Name: "String"}, true)
	made, err := export.construct(given)
	return call("addExport", name, made), err
}

func (t *translation) moved(body tfmodule.Value) (code, error) {
	from, to := body.Get("from"), body.Get("to")
	if !t.core.has("addMoved") {
		return code{}, t.core.lacks("addMoved")
	}
	endsInStack := to.Attribute == "" && t.instances[to.Target].isInStack()
	if len(body.Keys) != 2 || from.Kind != tfmodule.Expression || !endsInStack {
		return code{}, errors.New("it does not move to a resource in the Stack")
	}
	return call("addMoved", quoted(from.Text), quoted(to.Text)), nil
}

// callMetaArguments are the arguments of a module block that are no inputs.
var callMetaArguments = []string{"source", "version", "depends_on", "count", "for_each", "providers", "lifecycle"}

// moduleCall writes addModule(ModuleCall(…)).
func (t *translation) moduleCall(body tfmodule.Value) (code, error) {
	moduleCall := t.core.class("ModuleCall")
	inputs := moduleCall.param("inputs")
	if !t.core.has("addModule") || inputs == nil {
		return code{}, t.core.lacks("addModule")
	}
	given := arguments{"localName": quoted(t.unit.Name())}
	for i, key := range body.Keys {
		var err error
		v := body.Items[i]
		param := moduleCall.param(camelCase(key))
		switch {
		case (key == "source" || key == "version") && isPlainText(v):
			given[key] = quoted(v.Text)
		case key == "depends_on" && param != nil:
			given[param.Name], err = t.dependsOn(*param, v)
		case v.Block || slices.Contains(callMetaArguments, key):
			err = fmt.Errorf("its %s cannot be written for TerraDart %s", key, t.Version())
		}
		if err != nil {
			return code{}, err
		}
	}
	var err error
	body = body.Without("source", "version", "depends_on")
	if len(body.Keys) > 0 {
		body.Block = false
		given["inputs"], err = t.argument(slot{inputs.Type, moduleCall.library, ""}, body)
	}
	made, unfit := moduleCall.construct(given)
	return call("addModule", made), cmp.Or(err, unfit)
}

// isPlainText reports whether v is a string that means the same whether it is read as a template or not.
func isPlainText(v tfmodule.Value) bool {
	return v.Kind == tfmodule.String && v.Template(true) == v.Text
}
