package dart

import (
	"slices"
	"strings"
	"sync"
)

// File is what a source file declares at its top level.
type File struct {
	Exports []Export
	// Parts are the URIs of the files that continue this one.
	Parts   []string
	Classes []*Class
	// Constants holds the initializer of each top-level variable, as source.
	Constants map[string]string
}

// Export is an export directive.
type Export struct {
	URI        string
	Show, Hide []string
}

// Admits reports whether the directive passes a name on.
func (e Export) Admits(name string) bool {
	return (e.Show == nil || slices.Contains(e.Show, name)) && !slices.Contains(e.Hide, name)
}

// Class is a class, mixin, enum or extension type.
type Class struct {
	Name string
	// Doc is the text of its /// comment.
	Doc                   string
	Enum, Abstract, Alias bool
	// Extends is empty without a superclass. Supertypes also has the mixins and interfaces.
	Extends    string
	Supertypes []string

	// The body is kept as source and read when first needed: most of a large package never is.
	body    string
	read    sync.Once
	members []Member
}

// Parse reads a file's declarations and passes over those that it does not know.
func Parse(source string) (*File, error) {
	tokens, err := Scan(source)
	if err != nil {
		return nil, err
	}
	file := &File{Constants: map[string]string{}}
	previousEnd := 0
	for _, whole := range declarations(tokens) {
		declaration := whole.skipAnnotations()
		if len(declaration) == 0 {
			continue
		}
		switch declaration.At(0) {
		case "export":
			file.Exports = append(file.Exports, readExport(declaration[1:]))
		case "part":
			if uri, ok := declaration[1:min(2, len(declaration))].StringValue(); ok {
				file.Parts = append(file.Parts, uri)
			}
		case "const", "final":
			for _, member := range readMember(source, "", declaration) {
				file.Constants[member.Name] = member.Body
			}
		}
		if class := readClass(source, declaration); class != nil {
			class.Doc = docComment(source[previousEnd:declaration[0].offset])
			file.Classes = append(file.Classes, class)
		}
		previousEnd = whole[len(whole)-1].offset
	}
	return file, nil
}

// declarations splits a file or a class body. A declaration ends with ";" or with braces that are its body.
func declarations(t Tokens) (all []Tokens) {
	start, inExpression, inInitializers := 0, false, false
	for i := 0; i < len(t); i += t[i].span + 1 {
		ends := false
		switch t[i].Text {
		case ";":
			ends = true
		case ":":
			inInitializers = inInitializers || !inExpression
		case "=", "=>":
			isOperator := t.At(i-2) == "operator" || t.At(i-3) == "operator"
			inExpression = inExpression || !inInitializers && !isOperator
		case "{":
			ends = !inExpression && (!inInitializers || !opensLiteral(t.At(i-1)))
		}
		if ends {
			end := i + t[i].span + 1
			all = append(all, t[start:end])
			start = end
			inExpression, inInitializers = false, false
		}
	}
	return all
}

// opensLiteral reports whether "{" in an initializer list starts a map or set after this token, and not the body.
func opensLiteral(previous string) bool {
	return slices.Contains([]string{"=", ">", "const", "?", "??", ":"}, previous)
}

func (t Tokens) skipAnnotations() Tokens {
	for t.At(0) == "@" {
		_, t = t[1:].Word()
		for t.At(0) == "." {
			_, t = t[1:].Word()
		}
		_, t, _ = t.Group("(")
	}
	return t
}

// in returns the run as it stands in source.
func (t Tokens) in(source string) string {
	if len(t) == 0 {
		return ""
	}
	last := t[len(t)-1]
	return source[t[0].offset : last.offset+len(last.Text)]
}

func docComment(before string) string {
	var lines []string
	for line := range strings.Lines(before) {
		if text, ok := strings.CutPrefix(strings.TrimSpace(line), "///"); ok {
			lines = append(lines, strings.TrimPrefix(text, " "))
		}
	}
	return strings.Join(lines, "\n")
}

func readExport(t Tokens) (export Export) {
	export.URI, _ = t[:min(1, len(t))].StringValue()
	var names *[]string
	for _, token := range t {
		switch {
		case token.Text == "show":
			names = &export.Show
		case token.Text == "hide":
			names = &export.Hide
		case token.kind == word && names != nil:
			*names = append(*names, token.Text)
		}
	}
	return export
}

func readClass(source string, t Tokens) *Class {
	head := t.Skip("abstract", "sealed", "final", "base", "interface")
	class := &Class{Abstract: t[:len(t)-len(head)].Index("abstract", "sealed") >= 0}
	head, class.Alias = head.Cut("extension", "type")
	class.Enum = head.At(0) == "enum"
	named := head.Skip("class", "mixin", "enum")
	if !class.Alias && len(named) == len(head) {
		return nil
	}
	class.Name, head = named.Skip("const").Word()
	open := head.Index("{")
	if class.Name == "" || open < 0 {
		return nil
	}
	body, _, _ := head[open:].Group("{")
	class.body = body.in(source)

	clause := ""
	for head = head[:open].SkipTypeArguments(); len(head) > 0; head = head[head[0].span+1:].SkipTypeArguments() {
		switch name := head[0].Text; {
		case name == "extends" || name == "with" || name == "implements" || name == "on":
			clause = name
		case clause != "" && head[0].kind == word:
			class.Supertypes = append(class.Supertypes, name)
			if clause == "extends" {
				class.Extends = name
			}
		}
	}
	return class
}
