package scaffold

import (
	"context"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// valueUses is what a unit or stack asks of `values`.
type valueUses struct {
	byName map[string]valueUse
	// whole means that it uses the object itself, so any name may matter.
	whole bool
}

type valueUse struct {
	required bool
	// fallback is "" unless all uses have the same constant one: only then does writing it change nothing.
	fallback string
}

func (u *valueUses) add(name string, use valueUse) {
	if earlier, ok := u.byName[name]; ok && earlier != use {
		use = valueUse{required: use.required || earlier.required}
	}
	u.byName[name] = use
}

func findValueUses(ctx context.Context, f *hcl.File) *valueUses {
	uses := &valueUses{byName: map[string]valueUse{}}
	if native, ok := f.Body.(*hclsyntax.Body); ok {
		w := &useWalker{guarded: map[hcl.Range]bool{}, fallbacks: map[hcl.Range]hcl.Expression{}}
		_ = hclsyntax.Walk(native, w) // the walker reports nothing
		constant := terragrunt.Constants(ctx)
		for _, ref := range w.references {
			use := valueUse{required: !ref.guarded}
			if ref.fallback != nil {
				if v, diags := constant(ref.fallback); !diags.HasErrors() {
					use.fallback = literal(v)
				}
			}
			uses.addTraversal(ref.traversal, use)
		}
		return uses
	}
	// JSON shows its references, but not the calls around them.
	attrs, _ := f.Body.JustAttributes()
	for _, attr := range attrs {
		for _, traversal := range attr.Expr.Variables() {
			uses.addTraversal(traversal, valueUse{required: true})
		}
	}
	return uses
}

// useWalker finds the references to values.
type useWalker struct {
	// guarded holds the arguments whose failure try or can absorbs; guards counts those that the walk is in.
	guarded    map[hcl.Range]bool
	guards     int
	fallbacks  map[hcl.Range]hcl.Expression
	references []reference
}

type reference struct {
	traversal hcl.Traversal
	guarded   bool
	fallback  hcl.Expression
}

func (w *useWalker) Enter(node hclsyntax.Node) hcl.Diagnostics {
	if w.guarded[node.Range()] {
		w.guards++
	}
	switch n := node.(type) {
	case *hclsyntax.FunctionCallExpr:
		w.enterCall(n)
	case *hclsyntax.ScopeTraversalExpr:
		ref := reference{traversal: n.Traversal, guarded: w.guards > 0}
		fallback := w.fallbacks[n.Range()]
		if len(n.Traversal) == 2 && fallback != nil && len(fallback.Variables()) == 0 {
			ref.fallback = fallback
		}
		if n.Traversal.RootName() == "values" {
			w.references = append(w.references, ref)
		}
	}
	return nil
}

func (w *useWalker) Exit(node hclsyntax.Node) hcl.Diagnostics {
	if w.guarded[node.Range()] {
		w.guards--
	}
	return nil
}

func (w *useWalker) enterCall(call *hclsyntax.FunctionCallExpr) {
	switch last := len(call.Args) - 1; {
	case call.Name == "can" && last == 0:
		w.guarded[call.Args[0].Range()] = true
	case call.Name == "try" && last > 0:
		for _, arg := range call.Args[:last] {
			w.guarded[arg.Range()] = true
		}
		w.fallbacks[call.Args[last-1].Range()] = call.Args[last]
	}
}

func (u *valueUses) addTraversal(traversal hcl.Traversal, use valueUse) {
	if traversal.RootName() != "values" {
		return
	}
	if len(traversal) > 1 {
		switch step := traversal[1].(type) {
		case hcl.TraverseAttr:
			u.add(step.Name, use)
			return
		case hcl.TraverseIndex:
			if step.Key.Type() == cty.String {
				u.add(step.Key.AsString(), use)
				return
			}
		}
	}
	u.whole = true
}
