package released

import (
	"go/constant"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// goAPI lists the exported names of the module's public packages, and the members of every
// type of the module that they lead to: a program reaches an internal type by inference.
func goAPI(t testing.TB, dir string, earlier Surface) []string {
	t.Helper()
	module := strings.TrimSpace(goList(t, dir, "-m"))
	w := newWalk(module, earlier)
	packages := publicPackages(t, dir)
	// The public names come first, since their types may not be replaced by others.
	for _, pkg := range packages {
		for _, object := range exported(pkg) {
			if _, isType := object.(*types.TypeName); isType {
				w.bind(w.nameOf(object), object.Type())
			}
		}
	}
	for _, pkg := range packages {
		for _, object := range exported(pkg) {
			w.listObject(object)
		}
	}
	for len(w.unlisted) > 0 {
		name := w.unlisted[0]
		w.unlisted = w.unlisted[1:]
		w.listType(name, w.bound[name])
	}
	return w.facts
}

func goList(t testing.TB, dir string, args ...string) string {
	t.Helper()
	return output(t, exec.Command("go", append([]string{"list", "-C", dir, "-buildvcs=false"}, args...)...))
}

// publicPackages loads, from the compiler's export data, the packages that another module can import.
func publicPackages(t testing.TB, dir string) []*types.Package {
	t.Helper()
	paths := strings.Fields(goList(t, dir, "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./..."))
	paths = slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") })
	exportFiles := map[string]string{}
	for line := range strings.Lines(goList(t, dir, append([]string{"-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exportFiles[path] = file
	}
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exportFiles[path]) })
	var packages []*types.Package
	for _, path := range paths {
		pkg, err := loader.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, pkg)
	}
	return packages
}

func exported(pkg *types.Package) []types.Object {
	var objects []types.Object
	for _, name := range pkg.Scope().Names() {
		if token.IsExported(name) {
			objects = append(objects, pkg.Scope().Lookup(name))
		}
	}
	return objects
}

func (w *walk) listObject(object types.Object) {
	name := "go " + w.nameOf(object)
	switch object := object.(type) {
	case *types.Func:
		w.list(name+" func", object.Type())
	case *types.Var:
		w.list(name+" var", object.Type())
	case *types.Const:
		w.list(name+" const", object.Type())
		// A string is a label, an annotation or a reason, which scripts spell out too.
		if object.Val().Kind() == constant.String {
			w.facts = append(w.facts, name+" = "+object.Val().ExactString())
		}
	}
}

func (w *walk) listType(name string, typ types.Type) {
	subject := "go " + name
	w.facts = append(w.facts, subject)
	switch underlying := typ.Underlying().(type) {
	case *types.Struct:
		w.listFields(subject, typ, underlying)
	case *types.Interface:
		for method := range underlying.Methods() {
			w.facts = append(w.facts, subject+requires+method.Name())
		}
	default:
		w.list(subject+" is", underlying)
	}
	w.listMethods(subject+" method ", typ)
	w.listMethods(subject+" pointer method ", types.NewPointer(typ))
}

func (w *walk) listMethods(prefix string, receiver types.Type) {
	for selection := range types.NewMethodSet(receiver).Methods() {
		if method := selection.Obj(); method.Exported() {
			w.list(prefix+method.Name(), method.Type())
		}
	}
}

func (w *walk) listFields(subject string, typ types.Type, fields *types.Struct) {
	for _, name := range fieldNames(fields, nil) {
		object, embedding, _ := types.LookupFieldOrMethod(typ, true, nil, name)
		field, isField := object.(*types.Var)
		if !isField {
			continue
		}
		w.list(subject+" field "+name, field.Type())
		// A literal cannot set a promoted field, and only a public type has literals.
		if len(embedding) == 1 && !strings.Contains(subject, "internal/") {
			w.facts = append(w.facts, subject+" literal takes "+name)
		}
	}
}

// fieldNames returns the exported names of a struct's fields, and of those of the structs that it embeds.
func fieldNames(fields *types.Struct, enclosing []*types.Struct) []string {
	if slices.Contains(enclosing, fields) {
		return nil
	}
	var names []string
	for field := range fields.Fields() {
		if field.Exported() {
			names = append(names, field.Name())
		}
		typ := field.Type()
		if pointer, ok := typ.(*types.Pointer); ok {
			typ = pointer.Elem()
		}
		if embedded, ok := typ.Underlying().(*types.Struct); ok && field.Embedded() {
			names = append(names, fieldNames(embedded, append(enclosing, fields))...)
		}
	}
	return names
}
