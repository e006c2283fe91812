package tfmodule

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// traversal flattens a reference whose indexes are all known, such as t.n[count.index].id.
func (s *resolution) traversal(expr hclsyntax.Expression) (hcl.Traversal, bool) {
	if !s.spend(0) {
		return nil, false
	}
	switch expr := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return expr.Traversal, true
	case *hclsyntax.RelativeTraversalExpr:
		source, ok := s.traversal(expr.Source)
		return slices.Concat(source, expr.Traversal), ok && s.spend(len(source))
	case *hclsyntax.IndexExpr:
		// The collection is first: each link of a chain asks again, and folding costs more.
		if source, ok := s.traversal(expr.Collection); ok {
			key, ok := s.fold(expr.Key)
			return append(slices.Clip(source), hcl.TraverseIndex{Key: key}), ok && s.spend(len(source))
		}
	}
	return nil, false
}

func (s *resolution) reference(traversal hcl.Traversal) Value {
	root := traversal.RootName()
	if s.shadowed[root] > 0 {
		return Value{Kind: Expression, Text: root + s.steps(traversal[1:])}
	}
	if _, bound := s.bound[root]; bound {
		value, problems := traversal.TraverseAbs(&hcl.EvalContext{Variables: s.bound})
		if problems.HasErrors() {
			// Left to Terraform, since it may stand within try or can.
			return Value{Kind: Expression, Text: s.constant(s.bound[root]).HCL() + s.steps(traversal[1:])}
		}
		return s.constant(value)
	}
	address, rest := splitAddress(traversal)
	if address == "" {
		return Value{Kind: Expression, Text: root + s.steps(traversal[1:])}
	}
	if s.Unrolled != nil {
		if instances := s.Unrolled(address); instances != nil {
			return s.unrolledReference(instances, rest)
		}
	}
	return s.referenceTo(address, rest)
}

func (s *resolution) referenceTo(address string, rest hcl.Traversal) Value {
	value := Value{Kind: Expression, Text: address + s.steps(rest), Reads: []string{address}}
	if name, ok := strings.CutPrefix(value.Text, Variable+"."); ok {
		value.Text = "var." + name
	}
	if len(rest) == 0 {
		value.Target = address
	} else if attribute, ok := rest[0].(hcl.TraverseAttr); ok && len(rest) == 1 {
		value.Target, value.Attribute = address, attribute.Name
	}
	s.spend(len(value.Text))
	return value
}

func (s *resolution) steps(steps hcl.Traversal) string {
	var text strings.Builder
	for _, step := range steps {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			text.WriteString("." + step.Name)
		case hcl.TraverseIndex:
			text.WriteString("[" + s.constant(step.Key).HCL() + "]")
		}
	}
	return text.String()
}
