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
	// Glob is the pattern of a fileset that starts at Text.
	Glob string

	// Whole is how a Partial path is made. With Search it ends in the pattern of a fileset.
	Whole  *Text
	Search bool
	// Read means that a function reads the path. Any other may be one that a provider writes.
	Read bool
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
	finder := &pathFinder{taken: map[hclsyntax.Expression]bool{}, scopes: []iterators{nil}}
	_ = hclsyntax.Walk(code, finder) // It reports nothing.
	return finder.paths
}

type pathFinder struct {
	paths []Path
	taken map[hclsyntax.Expression]bool
	// scopes has an entry for each node that is open.
	scopes []iterators
}

func (f *pathFinder) Enter(node hclsyntax.Node) hcl.Diagnostics {
	scope := f.scopes[len(f.scopes)-1]
	switch node := node.(type) {
	case *hclsyntax.Block:
		if source := node.Body.Attributes["source"]; source != nil && node.Type == "module" {
			f.taken[source.Expr] = true
		}
		if forEach := node.Body.Attributes["for_each"]; forEach != nil {
			scope = scope.with(forEach.Expr, iteratorOf(node))
		}
	case *hclsyntax.ForExpr:
		scope = scope.with(node.CollExpr, node.KeyVar, node.ValVar)
	case *hclsyntax.FunctionCallExpr:
		if ReadsFile(node.Name) && len(node.Args) > 0 {
			f.addCall(node, scope)
		}
	case *hclsyntax.TemplateExpr:
		p, anchored := pathOf(node)
		climbs := strings.HasPrefix(p.Text, "../") && strings.Trim(p.Text, "./") != ""
		if (anchored || climbs) && !f.taken[node] {
			p.Whole = scope.textOf(node)
			f.paths = append(f.paths, p)
		}
	}
	f.scopes = append(f.scopes, scope)
	return nil
}

func (f *pathFinder) Exit(hclsyntax.Node) hcl.Diagnostics {
	f.scopes = f.scopes[:len(f.scopes)-1]
	return nil
}

func (f *pathFinder) addCall(call *hclsyntax.FunctionCallExpr, scope iterators) {
	f.taken[call.Args[0]] = true
	f.taken[call.Args[len(call.Args)-1]] = true
	p := pathOfCall(call)
	p.Read = true
	p.Whole = scope.textOf(call.Args[0])
	if call.Name == "fileset" && len(call.Args) == 2 {
		p.Search = true
		p.Whole = joined(p.Whole, LiteralText("/"), scope.textOf(call.Args[1]))
	}
	f.paths = append(f.paths, p)
}

// iteratorOf returns the name by which a block with for_each refers to an element.
func iteratorOf(block *hclsyntax.Block) string {
	if block.Type != "dynamic" || len(block.Labels) == 0 {
		return "each"
	}
	if iterator := block.Body.Attributes["iterator"]; iterator != nil {
		return hcl.ExprAsKeyword(iterator.Expr)
	}
	return block.Labels[0]
}

func pathOfCall(call *hclsyntax.FunctionCallExpr) Path {
	p, _ := pathOf(call.Args[0])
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
		if start, up := pathAttribute(part); i == 0 && start != "" {
			p.Text, p.InModule, anchored = "."+strings.Repeat("/..", up), start == "module", true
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
// up counts the calls of dirname around it.
func pathAttribute(expr hclsyntax.Expression) (name string, up int) {
	if call, ok := expr.(*hclsyntax.FunctionCallExpr); ok && len(call.Args) == 1 && (call.Name == "abspath" || call.Name == "dirname") {
		name, up = pathAttribute(call.Args[0])
		if call.Name == "dirname" {
			up++
		}
		return name, up
	}
	reference, ok := expr.(*hclsyntax.ScopeTraversalExpr)
	if !ok || len(reference.Traversal) != 2 || reference.Traversal.RootName() != "path" {
		return "", 0
	}
	step, _ := reference.Traversal[1].(hcl.TraverseAttr)
	return step.Name, 0
}
