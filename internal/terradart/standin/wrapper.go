package standin

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// wrapperWriter writes one wrapper's file. Where the facts leave the wording open it
// varies that by the length of a name, so that a reader meets each.
type wrapperWriter struct {
	Form
	nested map[string]Nested
	// files says where each class of the package is declared.
	files map[string]string
	entry Entry
}

// referenced are the arguments that name another resource, which later forms give a type of their own.
var referenced = map[string]string{
	"topic": "GooglePubsubTopic", "network": "GoogleComputeNetwork", "bucket": "GoogleStorageBucket", "key_ring": "GoogleKmsKeyRing",
}

var typeName = regexp.MustCompile(`\b[A-Z]\w+`)

func (w wrapperWriter) source(packageURI string, entry Entry) string {
	w.entry = entry
	var body strings.Builder
	fmt.Fprintf(&body, "const Set<String> _sensitive = <String>{%s};\n\n", joinEach(entry.Sensitive, "'%s', "))
	for _, nested := range entry.Nested {
		switch nested.Kind {
		case "enum":
			body.WriteString(w.enum(nested))
		case "sealed":
			body.WriteString(w.sealed(nested))
		default:
			body.WriteString(w.helper(nested))
		}
	}
	body.WriteString(w.wrapper())

	imports := map[string]bool{}
	for _, name := range typeName.FindAllString(body.String(), -1) {
		if file := w.files[name]; file != "" && file != entry.File {
			imports[strings.TrimPrefix(file, "lib/")] = true
		} else if name == "IamPrincipal" {
			imports["provider.dart"] = true
		}
	}
	return "// A stand-in, generated for tests.\n" + importCore + joinEach(slices.Sorted(maps.Keys(imports)), "import '"+packageURI+"%s';\n") + "\n" + body.String()
}

func joinEach(items []string, format string) string {
	var out strings.Builder
	for _, item := range items {
		fmt.Fprintf(&out, format, item)
	}
	return out.String()
}

func (w wrapperWriter) enum(enum Nested) string {
	var members []string
	for _, name := range slices.Sorted(maps.Keys(enum.Members)) {
		if w.Form == V32 {
			members = append(members, fmt.Sprintf("static const %s = %s._(TfArgLiteral('%s'));", name, enum.Name, enum.Members[name]))
		} else {
			members = append(members, fmt.Sprintf("/// The value `%s`.\n%s('%[1]s')", enum.Members[name], name))
		}
	}
	switch w.Form {
	case V8:
		return fmt.Sprintf("enum %s {\n%s;\nconst %[1]s(this.terraformValue); final String terraformValue; }\n\n", enum.Name, strings.Join(members, ",\n"))
	case V28:
		return fmt.Sprintf("enum %s implements TerraformEnum {\n%s;\nconst %[1]s(this.terraformValue); @override final String terraformValue; }\n\n",
			enum.Name, strings.Join(members, ",\n"))
	}
	return fmt.Sprintf(`extension type const %s._(TfArg<String> _) implements TfArg<String> {
%[1]s.variable(String name) : this._(TfArg.variable(name));
%[1]s.expression(String template) : this._(TfArg.expression(template));
const %[1]s.arg(TfArg<String> arg) : this._(arg);
%s }

`, enum.Name, strings.Join(members, "\n"))
}

func (w wrapperWriter) subclasses(name string) (all []Nested) {
	return slices.DeleteFunc(slices.Clone(w.entry.Nested), func(n Nested) bool { return n.Extends != name })
}

// holdsValue reports whether the subclasses of a choice each stand for one argument, and not for a block.
func (w wrapperWriter) holdsValue(choice string) bool {
	return slices.ContainsFunc(w.subclasses(choice), func(n Nested) bool {
		return n.BlockKey != "" && len(n.Params) == 1 && n.Params[0].Shape == "other"
	})
}

func (w wrapperWriter) sealed(sealed Nested) string {
	members, subclasses := "", w.subclasses(sealed.Name)
	for _, subclass := range subclasses {
		if w.Form == V32 {
			members += fmt.Sprintf("const factory %s.as%s(%s) = %[2]s;\n", sealed.Name, subclass.Name, w.parameters(subclass.Params, false))
		}
	}
	if len(subclasses) > 0 && subclasses[0].BlockKey != "" {
		members += "String get blockKey;\n"
	}
	if w.holdsValue(sealed.Name) {
		members += "TfArg<String> get value;\n"
	} else {
		members += "Map<String, Object?> " + w.method(sealed.Name) + "();\n"
	}
	return fmt.Sprintf("sealed class %s { const %[1]s();\n%s}\n\n", sealed.Name, members)
}

func (w wrapperWriter) method(class string) string {
	if parent := w.nested[class].Extends; parent != "" {
		class = parent
	}
	if len(class)%2 == 0 {
		return "toArgMap"
	}
	return "encode"
}

func (w wrapperWriter) helper(helper Nested) string {
	head, members, override := "class "+helper.Name, "", ""
	if helper.Extends != "" {
		head, override = "final "+head+" extends "+helper.Extends, "@override "
	}
	for _, param := range helper.Params {
		members += fmt.Sprintf("\n/// Sets `%s`.\nfinal %s %s;\n", param.TF, w.typeOf(param, false), param.Name)
	}
	if helper.BlockKey != "" {
		members += "@override String get blockKey => '" + helper.BlockKey + "';\n"
	}
	switch signature := override + "Map<String, Object?> " + w.method(helper.Name) + "()"; {
	case helper.Extends != "" && w.holdsValue(helper.Extends):
		members += "@override TfArg<String> get value => " + helper.Params[0].Name + ";\n"
	case !helper.Regular && helper.BlockKey == "" && (helper.Extends != "" || helper.Params == nil):
		// The facts do not say what these write.
		members += signature + " => throw UnimplementedError();\n"
	case len(helper.Name)%5 == 0:
		members += signature + " { return <String, Object?>{" + w.entries(helper.Params, "", false) + "}; }\n"
	default:
		members += signature + " => {" + w.entries(helper.Params, "", false) + "};\n"
	}
	return fmt.Sprintf("%s { const %s(%s);\n%s}\n\n", head, helper.Name, w.parameters(helper.Params, true), members)
}

func (w wrapperWriter) parameters(params []Param, fields bool) string {
	var positional, named string
	for _, param := range params {
		text := w.typeOf(param, false) + " " + param.Name
		if fields {
			text = "this." + param.Name
		}
		switch {
		case param.Positional:
			positional += text + ", "
		case param.Required:
			named += "required " + text + ", "
		case param.HasDefault && fields:
			named += text + " = false, "
		default:
			named += text + ", "
		}
	}
	if named == "" {
		return positional
	}
	return positional + "{" + named + "}"
}

// core returns the name within List<…>, TfArg<…> or Map<String, …>.
func core(typ string) string {
	return strings.TrimRight(typ[strings.LastIndexAny(typ, "< ")+1:], ">?")
}

func (w wrapperWriter) typeOf(param Param, top bool) string {
	typ := strings.TrimSuffix(param.Type, "?")
	optional := param.Type[len(typ):]
	switch name := core(typ); {
	case w.Form != V32:
	case w.nested[name].Kind == "enum" && typ == "TfArg<"+name+">":
		typ = name
	case !top || typ != "TfArg<String>":
	case slices.Contains(w.entry.Sensitive, param.TF):
		typ = "Sensitive<String>"
	case w.files[referenced[param.TF]] != "":
		typ = "RefTo<" + referenced[param.TF] + ">"
	case param.TF == "member":
		typ = "IamPrincipal"
	}
	return typ + optional
}

// entries writes the elements of a map literal for the parameters whose keys start with prefix.
func (w wrapperWriter) entries(params []Param, prefix string, top bool) string {
	var out strings.Builder
	opened := map[string]bool{}
	for _, param := range params {
		key, ok := strings.CutPrefix(param.TF, prefix)
		if !ok || param.Inherited {
			continue
		}
		if outer, _, nested := strings.Cut(key, "."); !nested {
			out.WriteString(w.element(param, key, top) + ",\n")
		} else if !opened[outer] {
			opened[outer] = true
			fmt.Fprintf(&out, "'%s': [{%s}],\n", outer, w.entries(params, prefix+outer+".", top))
		}
	}
	return out.String()
}

func (w wrapperWriter) element(param Param, key string, top bool) string {
	x, guard := param.Name, ""
	optional := strings.HasSuffix(param.Type, "?")
	if optional {
		guard = "if (" + x + " != null) "
		if !top {
			x += "!"
		}
	}
	name, typ := core(param.Type), w.typeOf(param, top)
	encode, enumValue := "."+w.method(name)+"()", ".terraformValue"
	if w.Form == V32 {
		enumValue = ".toTfJson()"
	}
	// member is called on x, unless value is set.
	var member, value string
	switch param.Shape {
	case "merged":
		if optional && w.Form == V32 {
			return "...?" + param.Name + "?" + encode
		}
		return guard + "..." + x + encode
	case "extra":
		return guard + "..." + x
	case "choice":
		if w.holdsValue(name) {
			return x + ".blockKey: " + x + ".value"
		}
		return x + ".blockKey: TfArg.literal(" + x + encode + ")"
	case "other":
		if param.HasDefault {
			return "if (" + x + ") ...throw UnimplementedError()"
		}
		return guard + "'" + key + "': " + x + ".entries.map((e) => {'name': e.key, ...e.value" + encode + "}).toList()"
	case "enum":
		member = enumValue
	case "enums":
		value = x + ".map((e) => e" + enumValue + ").toList()"
	case "block":
		member = encode
		if len(x)%3 != 0 {
			value = "[" + x + encode + "]"
		}
	case "blocks":
		value = x + ".map((item) => item" + encode + ").toList()"
		if len(x)%2 == 0 {
			value = "[for (final e in " + x + ") e" + encode + "]"
		}
	default:
		switch {
		case strings.HasPrefix(typ, "RefTo"):
			member = ".encodeAs('id')"
		case strings.HasPrefix(typ, "List<TfArg"):
			value = x + ".map((e) => e.toTfJson()).toList()"
		case !top && strings.HasPrefix(param.Type, "TfArg"):
			member = ".toTfJson()"
		}
	}
	isLiteral := top && param.Shape != "value"
	if value == "" && optional && w.Form == V32 && !isLiteral {
		return "'" + key + "': ?" + strings.TrimSuffix(param.Name+"?"+member, "?")
	} else if value == "" {
		value = x + member
	}
	if isLiteral {
		value = "TfArg.literal(" + value + ")"
	}
	return guard + "'" + key + "': " + value
}

func (w wrapperWriter) wrapper() string {
	entry, dollar := w.entry, ""
	if w.Form == V8 {
		dollar = "$"
	}
	params, base, reference := "{required super.localName, ", "Resource", "attribute"
	if w.Form == V32 {
		params = "super.localName, {"
	}
	for _, param := range entry.Params {
		if param.Inherited {
			continue
		} else if param.Required {
			params += "required "
		}
		params += w.typeOf(param, true) + " " + param.Name + ", "
	}
	if entry.Kind == "data" {
		base, reference = "Data", "data"
	} else if params += "super.lifecycle, super.dependsOn, "; w.Form != V8 {
		params += "super.provider, super.timeouts, "
	}
	getters := ""
	for _, getter := range entry.Getters {
		name := getter.Name
		if w.Form == V32 {
			name = strings.TrimSuffix(name, "Ref")
			if slices.Contains([]string{"kind", "default", "ref", "provider"}, name) {
				name += "Attr"
			}
		}
		getters += fmt.Sprintf("\n/// The attribute `%s`.\n%s get %s => TfRef.%s%s(this, '%[1]s');\n",
			getter.TF, getter.Type, name, reference, strings.TrimPrefix(getter.Type, "TfRef"))
	}
	if w.Form == V32 && base == "Resource" {
		getters += "RefTo<" + entry.Class + "> get ref => RefTo.of(this);\n"
	}
	return fmt.Sprintf(`/// Stands in for the wrapper of `+"`%s`"+`. It is generated.
///
/// `+"```dart"+`
/// final class Decoy extends Resource { // it's only an example: (
/// `+"```"+`
final class %s extends %s {
static const String %stfType = '%[1]s';

%[2]s(%[5]s}) : super(terraformType: %[4]stfType, argMap: {%[6]s});

@override Set<String> get %[4]ssensitiveFields => _sensitive;
%[7]s}
`, entry.Type, entry.Class, base, dollar, params, w.entries(entry.Params, "", true), getters)
}
