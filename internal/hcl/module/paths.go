package module

import (
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Path is a file or directory that a module's code names.
type Path struct {
	// Text is relative to the module's own directory if InModule is set, and else absolute or relative to the root module's.
	Text     string
	InModule bool
	// Partial means that Text is only how the path begins. It is empty for a read of which nothing is known.
	Partial bool
	// Climbs means that a path of which nothing is known is made with "..".
	Climbs bool
	// Glob is the pattern of a fileset that starts at Text.
	Glob string
}

var fileFunctions = []string{
	"file", "filebase64", "fileexists", "fileset", "templatefile",
	"filemd5", "filesha1", "filesha256", "filesha512", "filebase64sha256", "filebase64sha512",
}

// ReadsFile reports whether a function of the language takes a path as its first argument.
func ReadsFile(function string) bool {
	return slices.Contains(fileFunctions, function)
}

// Paths returns what the code gives to file() and its kin. Providers read files too, so it adds each
// other string that starts with path.module or its like, or with "../". The sources of modules are left out.
func Paths(code hclsyntax.Node) []Path {
	var paths []Path
	taken := map[hclsyntax.Expression]bool{}
	_ = hclsyntax.VisitAll(code, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.Block:
			if source := node.Body.Attributes["source"]; source != nil && node.Type == "module" {
				taken[source.Expr] = true
			}
		case *hclsyntax.FunctionCallExpr:
			if ReadsFile(node.Name) && len(node.Args) > 0 {
				taken[node.Args[0]] = true
				taken[node.Args[len(node.Args)-1]] = true
				paths = append(paths, pathOfCall(node))
			}
		case *hclsyntax.TemplateExpr:
			p, anchored := pathOf(node)
			climbs := strings.HasPrefix(p.Text, "../") && strings.Trim(p.Text, "./") != ""
			if (anchored || climbs) && !taken[node] {
				paths = append(paths, p)
			}
		}
		return nil
	})
	return paths
}

func pathOfCall(call *hclsyntax.FunctionCallExpr) Path {
	p, _ := pathOf(call.Args[0])
	p.Climbs = p.Text == "" && holdsParentStep(call.Args[0])
	if call.Name != "fileset" || len(call.Args) != 2 || p.Partial {
		return p
	}
	pattern, _ := pathOf(call.Args[1])
	if pattern.Partial {
		p.Text, p.Partial = p.Text+"/"+pattern.Text, true
	} else {
		p.Glob = path.Clean(pattern.Text)
	}
	return p
}

func holdsParentStep(expr hclsyntax.Expression) (holds bool) {
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if literal, ok := node.(*hclsyntax.LiteralValueExpr); ok && literal.Val.Type() == cty.String {
			holds = holds || slices.Contains(strings.Split(literal.Val.AsString(), "/"), "..")
		}
		return nil
	})
	return holds
}

// pathOf returns as much of a path as is written out, and whether it starts at an attribute of `path`.
func pathOf(expr hclsyntax.Expression) (p Path, anchored bool) {
	parts := []hclsyntax.Expression{expr}
	switch expr := expr.(type) {
	case *hclsyntax.TemplateExpr:
		parts = expr.Parts
	case *hclsyntax.TemplateWrapExpr:
		return pathOf(expr.Wrapped)
	}
	for i, part := range parts {
		if start := pathAttribute(part); i == 0 && start != "" {
			p.Text, p.InModule, anchored = ".", start == "module", true
			continue
		}
		literal, ok := part.(*hclsyntax.LiteralValueExpr)
		if !ok || literal.Val.Type() != cty.String {
			p.Partial = true
			break
		}
		p.Text += literal.Val.AsString()
	}
	return p, anchored
}

// pathAttribute returns the "module" of path.module, or "" if the expression is nothing of that kind.
func pathAttribute(expr hclsyntax.Expression) string {
	if call, ok := expr.(*hclsyntax.FunctionCallExpr); ok && call.Name == "abspath" && len(call.Args) == 1 {
		expr = call.Args[0]
	}
	reference, ok := expr.(*hclsyntax.ScopeTraversalExpr)
	if !ok || len(reference.Traversal) != 2 || reference.Traversal.RootName() != "path" {
		return ""
	}
	step, _ := reference.Traversal[1].(hcl.TraverseAttr)
	return step.Name
}
