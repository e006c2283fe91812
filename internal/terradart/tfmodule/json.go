package tfmodule

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
)

// commentKey marks a comment in the body of a block.
const commentKey = "//"

// jsonReader turns JSON into the syntax tree that the native form would have had.
// Without a schema it cannot tell a nested block from an object, so all are objects.
type jsonReader struct {
	*Module
	source string
}

func (m *Module) readJSON(source, name string) {
	if err := checkJSONLimits([]byte(source)); err != nil {
		m.problem(hcl.Range{Start: hcl.InitialPos}, "Too large; %v", err)
		return
	}
	root, problems := hcljson.ParseExpression([]byte(source), name)
	m.problems = problems
	if !problems.HasErrors() {
		jsonReader{m, source}.container(root, nil)
	}
}

type jsonMember struct {
	name  string
	key   hcl.Expression
	value hcl.Expression
}

// objects lists an object, or those of an array, which is how JSON repeats a block.
func (r jsonReader) objects(expr hcl.Expression) []hcl.Expression {
	if r.first(expr) == '[' {
		list, _ := hcl.ExprList(expr)
		return list
	}
	return []hcl.Expression{expr}
}

func (r jsonReader) first(expr hcl.Expression) byte { return r.source[expr.Range().Start.Byte] }

func (r jsonReader) text(expr hcl.Expression) string {
	return r.source[expr.Range().Start.Byte:expr.Range().End.Byte]
}

func (r jsonReader) members(expr hcl.Expression) (members []jsonMember) {
	for _, object := range r.objects(expr) {
		pairs, problems := hcl.ExprMap(object)
		if problems.HasErrors() && r.text(object) != "null" {
			r.problem(object.Range(), "Incorrect JSON value type; an object is needed here")
		}
		for _, pair := range pairs {
			name, _ := pair.Key.Value(nil)
			members = append(members, jsonMember{name.AsString(), pair.Key, pair.Value})
		}
	}
	return members
}

func (r jsonReader) container(expr hcl.Expression, within []string) {
	for _, member := range r.members(expr) {
		path := append(slices.Clip(within), member.name)
		labels, isBlock := module.LabelCount(member.name)
		if len(within) > 0 {
			labels, isBlock = 1, strings.Join(path, ".") == Backend
		}
		switch {
		case member.name == commentKey:
			continue
		case !hclsyntax.ValidIdentifier(member.name):
			r.problem(member.key.Range(), "Invalid name %q", member.name)
		case isContainer(path):
			r.container(member.value, path)
		case isBlock:
			r.blocks(member.value, path, nil, labels)
		default:
			b := &Block{text: r.text(member.key) + ": " + r.text(member.value), within: within}
			b.classify(within, member.name)
			b.body = []item{{name: "value", expr: r.expression(member.value, stringsIn(b.Kind, ""), b.Kind, "value")}}
			r.add(b, member.key.Range())
		}
	}
}

// blocks descends through the labels that are still missing.
func (r jsonReader) blocks(expr hcl.Expression, path, labels []string, missing int) {
	if missing > 0 {
		for _, member := range r.members(expr) {
			r.blocks(member.value, path, append(slices.Clip(labels), member.name), missing-1)
		}
		return
	}
	for _, body := range r.objects(expr) {
		if r.text(body) == "null" {
			continue
		}
		b := &Block{Labels: labels, text: r.text(body), within: path[:len(path)-1]}
		b.classify(b.within, path[len(path)-1])
		for _, key := range slices.Backward(append(slices.Clip(path[len(path)-1:]), labels...)) {
			b.text = `{"` + key + `": ` + b.text + "}"
		}
		b.text = b.text[1 : len(b.text)-1]
		for _, member := range r.members(body) {
			if member.name != commentKey {
				b.body = append(b.body, item{name: member.name, expr: r.expression(member.value, stringsIn(b.Kind, member.name), b.Kind, member.name)})
			}
		}
		r.add(b, body.Range())
	}
}

// stringMode is how Terraform reads a JSON string.
type stringMode int

const (
	asTemplate stringMode = iota
	asText
	asExpression
)

// stringsIn gives the mode at a dotted path in a kind of block.
func stringsIn(kind, path string) stringMode {
	switch kind + " " + path {
	case "variable type", "resource provider", "data provider", "module providers", "moved from", "moved to", "import to", "removed from",
		"resource depends_on", "data depends_on", "module depends_on", "output depends_on", "ephemeral depends_on",
		"resource lifecycle.ignore_changes", "resource lifecycle.replace_triggered_by":
		return asExpression
	case "variable default", "variable description", "output description":
		return asText
	}
	return asTemplate
}

func (r jsonReader) expression(expr hcl.Expression, mode stringMode, kind, path string) hclsyntax.Expression {
	switch r.first(expr) {
	case '[':
		tuple := &hclsyntax.TupleConsExpr{}
		for _, element := range r.objects(expr) {
			tuple.Exprs = append(tuple.Exprs, r.expression(element, mode, kind, path))
		}
		return tuple
	case '{':
		object := &hclsyntax.ObjectConsExpr{}
		for _, member := range r.members(expr) {
			inner, innerPath := mode, ""
			if path == "lifecycle" {
				innerPath = path + "." + member.name
				inner = stringsIn(kind, innerPath)
			}
			key := hclsyntax.Expression(&hclsyntax.LiteralValueExpr{Val: cty.StringVal(member.name)})
			if mode == asTemplate {
				key = r.expression(member.key, mode, kind, "")
			}
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: key, ValueExpr: r.expression(member.value, inner, kind, innerPath)})
		}
		return object
	}
	value, _ := expr.Value(nil)
	literal := &hclsyntax.LiteralValueExpr{Val: value}
	if value.Type() == cty.Number && isLongNumber([]byte(r.text(expr))) {
		r.problem(expr.Range(), "Too large; %v", errLongNumber)
		literal.Val = cty.Zero
	}
	if value.Type() != cty.String || mode == asText {
		return literal
	}
	if parsed := r.parseString([]byte(value.AsString()), mode, expr.Range()); parsed != nil {
		return parsed
	}
	return literal
}

func (r jsonReader) parseString(text []byte, mode stringMode, at hcl.Range) hclsyntax.Expression {
	lex, parse := hclsyntax.LexTemplate, hclsyntax.ParseTemplate
	if mode == asExpression {
		lex, parse = hclsyntax.LexExpression, hclsyntax.ParseExpression
	}
	tokens, _ := lex(text, at.Filename, at.Start) // the parser reports these
	if _, err := checkLimits(tokens); err != nil {
		r.problem(at, "Too large; %v", err)
		return nil
	}
	parsed, problems := parse(text, at.Filename, at.Start)
	if problems.HasErrors() {
		r.problems = append(r.problems, problems...)
		return nil
	}
	return parsed
}
