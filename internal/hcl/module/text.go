package module

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Text stands for the strings that an expression may be, or hold as keys and elements. It is found without evaluating.
type Text struct {
	Kind TextKind
	// Value is the string of a Literal, or the name of a Reference: path.module, var.x or local.x.
	Value string
	Parts []*Text
}

// TextKind says how a Text is made.
type TextKind int

// A Joined text has its parts in a row, and a Choice is any one of them.
const (
	Unknown TextKind = iota
	Number
	Literal
	Reference
	Joined
	Choice
)

// LiteralText returns a text that is written out.
func LiteralText(value string) *Text { return &Text{Kind: Literal, Value: value} }

// anyNumber is an unknown part of a name, which leads out of no directory.
var anyNumber = &Text{Kind: Number}

func joined(parts ...*Text) *Text { return &Text{Kind: Joined, Parts: parts} }

// passingFunctions return strings of their arguments, or ones that name the same files.
var passingFunctions = []string{
	"abspath", "coalesce", "coalescelist", "compact", "concat", "distinct", "element", "flatten", "keys", "lookup", "merge",
	"nonsensitive", "one", "sensitive", "sort", "tolist", "tomap", "toset", "tostring", "try", "values",
}

// iterators holds the collection of each loop variable that is in scope.
type iterators map[string]*Text

func (outer iterators) with(collection hcl.Expression, names ...string) iterators {
	inner := iterators{}
	maps.Copy(inner, outer)
	text := outer.textOf(collection)
	for _, name := range names {
		inner[name] = text
	}
	return inner
}

// TextOf returns the text of an expression that lies in no loop.
func TextOf(expr hcl.Expression) *Text { return iterators{}.textOf(expr) }

func (outer iterators) textOf(expr hcl.Expression) *Text {
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return TextOfValue(e.Val)
	case *hclsyntax.ScopeTraversalExpr:
		return outer.textOfReference(e.Traversal)
	case *hclsyntax.TemplateExpr:
		return joined(outer.anyOf(e.Parts...).Parts...)
	case *hclsyntax.TemplateWrapExpr:
		return outer.textOf(e.Wrapped)
	case *hclsyntax.ParenthesesExpr:
		return outer.textOf(e.Expression)
	case *hclsyntax.RelativeTraversalExpr:
		return outer.textOf(e.Source)
	case *hclsyntax.IndexExpr:
		return outer.textOf(e.Collection)
	case *hclsyntax.SplatExpr:
		return outer.textOf(e.Source)
	case *hclsyntax.ConditionalExpr:
		return outer.anyOf(e.TrueResult, e.FalseResult)
	case *hclsyntax.TupleConsExpr:
		return outer.anyOf(e.Exprs...)
	case *hclsyntax.ObjectConsExpr:
		var members []hclsyntax.Expression
		for _, item := range e.Items {
			members = append(members, item.KeyExpr, item.ValueExpr)
		}
		return outer.anyOf(members...)
	case *hclsyntax.ObjectConsKeyExpr:
		if name := hcl.ExprAsKeyword(e.Wrapped); name != "" && !e.ForceNonLiteral {
			return LiteralText(name)
		}
		return outer.textOf(e.Wrapped)
	case *hclsyntax.ForExpr:
		return outer.with(e.CollExpr, e.KeyVar, e.ValVar).anyOf(e.KeyExpr, e.ValExpr)
	case *hclsyntax.FunctionCallExpr:
		return outer.textOfCall(e)
	case hclsyntax.Expression:
		return &Text{}
	}
	// This is JSON, whose templates are not looked into.
	value, _ := expr.Value(nil)
	return TextOfValue(value)
}

func (outer iterators) anyOf(exprs ...hclsyntax.Expression) *Text {
	choice := &Text{Kind: Choice}
	for _, expr := range exprs {
		if expr != nil {
			choice.Parts = append(choice.Parts, outer.textOf(expr))
		}
	}
	return choice
}

func (outer iterators) textOfReference(traversal hcl.Traversal) *Text {
	root := traversal.RootName()
	if collection := outer[root]; collection != nil {
		return collection
	}
	if len(traversal) < 2 {
		return &Text{}
	}
	step, _ := traversal[1].(hcl.TraverseAttr)
	switch name := root + "." + step.Name; name {
	case "path.root", "path.cwd":
		return LiteralText(".")
	case "count.index":
		return anyNumber
	default:
		return &Text{Kind: Reference, Value: name}
	}
}

func (outer iterators) textOfCall(call *hclsyntax.FunctionCallExpr) *Text {
	switch {
	case slices.Contains(passingFunctions, call.Name):
		return outer.anyOf(call.Args...)
	case call.Name == "dirname":
		return joined(outer.anyOf(call.Args...), LiteralText("/.."))
	case call.Name == "fileset":
		// The call is a read itself, which covers the files that it names.
		return &Text{Kind: Choice}
	}
	return &Text{}
}

// TextOfValue returns the keys and the scalars of a value. A string that holds a template counts as unknown.
func TextOfValue(value cty.Value) *Text {
	choice := &Text{Kind: Choice}
	for steps, inner := range cty.DeepValues(value) {
		if len(steps) > 0 {
			switch step := steps[len(steps)-1].(type) {
			case cty.GetAttrStep:
				choice.Parts = append(choice.Parts, LiteralText(step.Name))
			case cty.IndexStep:
				if step.Key.Type() == cty.String {
					choice.Parts = append(choice.Parts, textOfScalar(step.Key))
				}
			}
		}
		choice.Parts = append(choice.Parts, textOfScalar(inner))
	}
	if len(choice.Parts) == 1 {
		return choice.Parts[0]
	}
	return choice
}

func textOfScalar(value cty.Value) *Text {
	switch {
	case !value.IsKnown() && value.Type() == cty.String:
		return joined(LiteralText(value.Range().StringPrefix()), &Text{})
	case !value.IsKnown():
		return &Text{}
	case value.IsNull() || !value.Type().IsPrimitiveType():
		return &Text{Kind: Choice}
	case value.Type() != cty.String:
		return anyNumber
	case strings.Contains(value.AsString(), "${"):
		return &Text{}
	}
	return LiteralText(value.AsString())
}

// Definition gives a text to a name, such as var.x or local.x.
type Definition struct {
	// Call is the name of the module block whose variable is set, or "" for the module's own name.
	Call, Name string
	Text       *Text
}

// Definitions returns a file's locals, the defaults of its variables, and the arguments of its calls.
func Definitions(file *hcl.File) []Definition {
	var definitions []Definition
	variables, _ := Files{file}.Variables()
	for _, v := range variables {
		for _, expr := range v.Defaults {
			definitions = append(definitions, Definition{Name: "var." + v.Name, Text: TextOf(expr)})
		}
	}
	locals, _ := topBlocks(file, "locals")
	for _, block := range locals {
		attributes, _ := block.Body.JustAttributes()
		for name, attribute := range attributes {
			definitions = append(definitions, Definition{Name: "local." + name, Text: TextOf(attribute.Expr)})
		}
	}
	calls, _ := topBlocks(file, "module")
	for _, block := range calls {
		attributes, _ := block.Body.JustAttributes()
		scope := iterators{}
		if forEach := attributes["for_each"]; forEach != nil {
			scope = scope.with(forEach.Expr, "each")
		}
		for name, attribute := range attributes {
			definitions = append(definitions, Definition{Call: block.Labels[0], Name: "var." + name, Text: scope.textOf(attribute.Expr)})
		}
	}
	return definitions
}
