package terradart

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// Versions without TfArg.variable and TfArg.expression get these functions in their place.
const (
	variableHelper   = "_variable"
	expressionHelper = "_expression"
)

var helperSources = map[string]string{
	variableHelper: `
/// The Terraform variable [name].
TfArg<T> _variable<T>(String name) =>
    TfArg.ref(TfRef.attribute<T>(_Address('var'), name));
`,
	expressionHelper: `
/// The Terraform expression [hcl], read back from an object that holds it.
TfArg<T> _expression<T>(String hcl) =>
    TfArg.ref(TfRef.attribute<T>(_Address('{v = $hcl}'), 'v'));
`,
}

const addressSource = `
final class _Address implements TfAddressed {
  _Address(this.tfAddress);

  @override
  final String tfAddress;
}
`

const synthSource = `
  @override
  Future<void> synth({required String outDir}) async {
    final json = StackSynth.synth(this).tfJson;
    final file = await io.File('$outDir/main.tf.json').create(recursive: true);
    await file.writeAsString(convert.JsonEncoder.withIndent('  ').convert(json));
  }
`

func (c *class) importURI() string { return "package:" + c.library.pkg.Name + "/" + c.barrel + ".dart" }

// writesItself reports whether this version leaves it to the Stack to write its file.
func (core coreAPI) writesItself() bool {
	return !core.has("writeTo") && core.class("StackSynth") != nil
}

// stackWriter writes the Stack's file.
type stackWriter struct {
	*migrator
	handles map[string]bool
	// shown has the classes to import from each barrel.
	shown   map[string][]string
	helpers map[string]string
}

func (m *migrator) stackSource(className, packageName string) string {
	w := &stackWriter{migrator: m, handles: m.handles(), shown: map[string][]string{}, helpers: map[string]string{}}
	var constants, class strings.Builder
	order := m.ordered()
	for _, u := range order {
		if u.Kind == tfmodule.Local && u.kept == "" {
			w.statement(&constants, "", u.Comment, u.instances[0].code.After("const "+u.instances[0].variable+" = "))
		}
	}
	fmt.Fprintf(&class, "final class %s extends Stack {\n  %s()\n    : ", className, className)
	w.write(&class, "      ", w.superCall())
	class.WriteString(" {\n")
	w.preamble(&class, packageName)
	for _, u := range order {
		w.unit(&class, u)
	}
	class.WriteString("  }\n")
	if m.core.writesItself() {
		class.WriteString(synthSource)
	}
	class.WriteString("}\n")
	for _, name := range sortedKeys(w.helpers) {
		class.WriteString(w.helpers[name])
	}
	if len(w.helpers) > 0 {
		class.WriteString(addressSource)
	}
	if constants.Len() > 0 {
		constants.WriteString("\n")
	}
	return w.imports() + "\n" + constants.String() + class.String()
}

func (w *stackWriter) write(out *strings.Builder, indent string, c code) {
	c.Write(out, indent)
	c.EachNeed(func(n need) {
		if n.helper != "" {
			w.helpers[n.helper] = helperSources[n.helper]
		} else if n.class != nil {
			w.show(n.class)
		}
	})
}

// show adds a class to the imports. The core is imported whole.
func (w *stackWriter) show(c *class) {
	uri := c.importURI()
	if c.library.pkg != w.core.pkg && !slices.Contains(w.shown[uri], c.Name) {
		w.shown[uri] = append(w.shown[uri], c.Name)
	}
}

func (w *stackWriter) statement(out *strings.Builder, indent string, comment []string, c code) {
	if len(comment) > 0 {
		out.WriteString(dartComment(indent, strings.Join(comment, "\n")))
	}
	out.WriteString(indent)
	w.write(out, indent, c)
	out.WriteString(";\n")
}

// imports names each class, since two barrels may each have one of a name.
func (w *stackWriter) imports() string {
	var out strings.Builder
	if w.core.writesItself() {
		out.WriteString("import 'dart:convert' as convert;\nimport 'dart:io' as io;\n\n")
	}
	out.WriteString("import 'package:" + coreName + "/" + coreName + ".dart';\n")
	for _, uri := range sortedKeys(w.shown) {
		slices.Sort(w.shown[uri])
		directive, names := "import '"+uri+"'", strings.Join(w.shown[uri], ", ")
		switch {
		case len(directive+" show ;"+names) <= 80:
			out.WriteString(directive + " show " + names + ";\n")
		case len("    show ;"+names) <= 80:
			out.WriteString(directive + "\n    show " + names + ";\n")
		default:
			out.WriteString(directive + "\n    show\n        " + strings.Join(w.shown[uri], ",\n        ") + ";\n")
		}
	}
	return out.String()
}

func (w *stackWriter) superCall() code {
	providers := list()
	for _, p := range w.providers() {
		// Each resource of the Stack has checked this.
		provider, _ := w.providerCode(p)
		providers.Items = append(providers.Items, provider)
	}
	var backend []code
	for _, u := range w.units {
		switch {
		case u.kept != "":
			continue
		case u.Kind == tfmodule.Provider && u.Address != tfmodule.Provider+"."+u.Name():
			providers.Items = append(providers.Items, u.instances[0].code)
		case u.Kind == tfmodule.Backend:
			backend = append(backend, u.instances[0].code.After("backend: "))
		}
	}
	return call("super", append([]code{providers.After("providers: ")}, backend...)...)
}

const bodyIndent = "    "

// preamble declares what the Stack reads from the sidecar, where this version asks for that.
func (w *stackWriter) preamble(out *strings.Builder, packageName string) {
	read := map[string]bool{}
	w.eachNeed(func(n need) { read[n.read] = true })
	exports := false
	for _, u := range w.units {
		exports = exports || u.Kind == tfmodule.Output && u.kept == ""
		switch {
		case u.kept == "" || !read[u.Address]:
			continue
		case u.Kind == tfmodule.Variable && w.core.has("externalVariable"):
			w.statement(out, bodyIndent, nil, call("externalVariable<"+cmp.Or(u.instances[0].handleType, "Object")+">", quoted(u.Name())))
		case u.Kind == tfmodule.Variable && w.core.has("addExternalVariable"):
			w.statement(out, bodyIndent, nil, call("addExternalVariable", quoted(u.Name())))
		case (u.isResource() || u.Kind == tfmodule.Call) && w.core.has("addExternalBlock"):
			w.statement(out, bodyIndent, nil, call("addExternalBlock", quoted(u.Address)))
		}
	}
	// An export of a constant becomes Dart source too, and writeTo fails with nowhere to put it.
	if exports && !w.core.has("addOutput") && w.core.has("writeTo") && w.core.has("setAppExportsOutputPath") {
		w.statement(out, bodyIndent, nil, call("setAppExportsOutputPath", quoted("lib/generated/"+packageName+".app.dart")))
	}
}

func (w *stackWriter) unit(out *strings.Builder, u *unit) {
	if u.kept != "" {
		if w.allowTODO {
			out.WriteString(dartComment(bodyIndent, "TODO: "+u.Address+" is not migrated: "+u.kept+"."))
		}
		return
	}
	if slices.Contains([]string{tfmodule.Local, tfmodule.Provider, tfmodule.Backend, tfmodule.RequiredProvider}, u.Kind) {
		return
	}
	comment := u.Comment
	for _, in := range u.instances {
		if u.isResource() && !strings.HasSuffix(out.String(), "{\n") {
			out.WriteString("\n")
		}
		statement := in.code
		if w.handles[in.address] {
			statement = statement.After("final " + in.variable + " = ")
		}
		w.statement(out, bodyIndent, comment, statement)
		comment = nil // Only the first instance gets the block's comment.
		if u.moves() && w.core.has("addMoved") {
			w.statement(out, bodyIndent, nil, call("addMoved", quoted(in.oldAddress()), quoted(in.address)))
		}
	}
}

// moves reports whether u has instances in the state whose addresses change.
func (u *unit) moves() bool { return u.kept == "" && u.meta != "" && u.Kind == tfmodule.Resource }

func (in *instance) oldAddress() string { return in.unit.Address + "[" + in.of.Key.HCL() + "]" }

func (m *migrator) infraSource(className, packageName string) string {
	write := "writeTo('tf-out')"
	if !m.core.has("writeTo") {
		write = "synth(outDir: 'tf-out')"
	}
	return fmt.Sprintf("import 'package:%s/%[1]s_stack.dart';\n\nFuture<void> main() async {\n  await %s().%s;\n}\n", packageName, className, write)
}

var caretConstraint = regexp.MustCompile(`^\^\d+\.\d+\.\d+$`)

func (m *migrator) pubspec(packageName string) string {
	sdk := "^3.6.0"
	if caretConstraint.MatchString(m.core.Environment.SDK) {
		sdk = m.core.Environment.SDK
	}
	pubspec := fmt.Sprintf("name: %s\npublish_to: none\n\nenvironment:\n  sdk: %s\n\ndependencies:\n", packageName, sdk)
	for _, p := range append([]*pkg{m.core.pkg}, m.providers()...) {
		version := semver.FindStringSubmatch(p.Version)
		if version[2] == "" {
			pubspec += fmt.Sprintf("  %s: ^%s.0\n", p.Name, version[1])
		} else {
			// ^X.Y.0 would not admit a prerelease of X.Y.0.
			pubspec += fmt.Sprintf("  %s: ^%s\n", p.Name, p.Version)
		}
	}
	return pubspec
}
