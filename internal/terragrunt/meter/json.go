package meter

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// FromJSON returns the native expression that means what one from a JSON file
// does. HCL parses the templates in JSON only as it evaluates them, out of Instrument's reach.
func FromJSON(expr hcl.Expression) hclsyntax.Expression {
	if elements, diags := hcl.ExprList(expr); !diags.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: expr.Range(), OpenRange: expr.StartRange()}
		for _, element := range elements {
			tuple.Exprs = append(tuple.Exprs, FromJSON(element))
		}
		return tuple
	}
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{SrcRange: expr.Range(), OpenRange: expr.StartRange()}
		for _, pair := range pairs {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: FromJSON(pair.Key), ValueExpr: FromJSON(pair.Value)})
		}
		return object
	}
	return scalarFromJSON(expr)
}

func scalarFromJSON(expr hcl.Expression) hclsyntax.Expression {
	at := expr.Range()
	v, diags := expr.Value(nil)
	var native hclsyntax.Expression = &hclsyntax.LiteralValueExpr{Val: v, SrcRange: at}
	if text, _ := knownText(v); text != "" {
		afterQuote := hcl.Pos{Line: at.Start.Line, Column: at.Start.Column + 1, Byte: at.Start.Byte + 1}
		native, diags = hclsyntax.ParseTemplate([]byte(text), at.Filename, afterQuote)
	}
	if diags.HasErrors() {
		return &hclsyntax.ExprSyntaxError{Placeholder: cty.DynamicVal, ParseDiags: diags, SrcRange: at}
	}
	return native
}
