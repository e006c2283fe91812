package terragrunt

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/mcpenv/mcpenv/internal/footprint"
)

// loadAutoinclude opens the file that a stack wrote beside the unit's, if there is one.
func (c *configuration) loadAutoinclude() hcl.Diagnostics {
	path := filepath.Join(c.dir, autoincludeFile)
	name := filepath.Base(c.own.file.path)
	isUnit := name == UnitFile || name == UnitFileJSON
	if !isUnit {
		return nil
	}
	c.lookAt(footprint.Sought, path)
	if !c.view.exists(path) {
		return nil
	}
	c.filesRead[path] = true
	f, err := c.parse(path)
	switch {
	case err != nil:
		return errorAt(hcl.Range{Filename: path, Start: hcl.InitialPos}, "Cannot read autoinclude file", "%v.", err)
	case f.body == nil:
		return f.diags
	}
	if forbidden := slices.Concat(f.blocks[localsBlock], f.blocks[includeBlock]); forbidden != nil {
		return errorAt(forbidden[0].origin, "Invalid autoinclude", "An autoinclude may hold neither locals nor includes. Move them to the stack or the unit.")
	}
	c.auto = c.newScope(f)
	return c.auto.loadValues()
}

// addAutoinclude writes the block's body as a file, evaluated but for what needs dependency outputs.
func (c *component) addAutoinclude(d *declaration) hcl.Diagnostics {
	native, _ := d.syntax.body.(*hclsyntax.Body)
	if native == nil {
		return nil
	}
	blocks := slices.DeleteFunc(slices.Clone(native.Blocks), func(b *hclsyntax.Block) bool { return b.Type != autoincludeBlock.name })
	switch {
	case len(blocks) == 0:
		return nil
	case len(blocks) > 1:
		return errorAt(blocks[1].DefRange(), "Duplicate autoinclude block",
			"Only one is allowed. Move its content to the one at line %d.", blocks[0].TypeRange.Start.Line)
	}
	name, kind := autoincludeFile, fileBody
	if c.isStack {
		name, kind = stackAutoincludeFile, stackBody
	}
	w := &autoincludeWriter{scope: d.scope}
	w.check(blocks[0].Body, kind)
	if !w.diags.HasErrors() {
		w.body(blocks[0].Body)
	}
	switch {
	case w.diags.HasErrors():
		return w.diags
	case w.unknown != nil && d.scope.mode == tolerant:
		d.scope.opts.Gate.Degrade("the autoinclude of %q in %s was not checked: a value in it is unknown", d.label, d.scope.file.path)
	case w.unknown != nil:
		return errorAt(*w.unknown, "Value not known in time", "Only dependency.NAME can bring outputs into an autoinclude.")
	default:
		c.files[name] = &generatedFile{content: append([]byte(generatedHeader), hclwrite.Format(w.text.Bytes())...), mode: 0o644}
	}
	return w.diags
}

type autoincludeWriter struct {
	*scope
	text    bytes.Buffer
	diags   hcl.Diagnostics
	unknown *hcl.Range
}

// check reports mistakes in the stack file, where they can be corrected, rather than in the generated one.
func (w *autoincludeWriter) check(body *hclsyntax.Body, kind *blockKind) {
	content, diags := body.Content(kind.bodySchema())
	w.diags = append(w.diags, diags...)
	for _, b := range content.Blocks {
		child := kind.child(b.Type)
		if child == localsBlock || child == autoincludeBlock || b.Type == includeBlock.name {
			w.diags = append(w.diags, errorAt(b.DefRange, "Invalid autoinclude", "An autoinclude may not hold a block of type %s.", b.Type)...)
		} else if inner, ok := b.Body.(*hclsyntax.Body); ok {
			w.check(inner, child)
		}
	}
}

func (w *autoincludeWriter) body(body *hclsyntax.Body) {
	for _, name := range sortedKeys(body.Attributes) {
		fmt.Fprintf(&w.text, "%s = ", name)
		w.expression(body.Attributes[name].Expr)
		w.text.WriteString("\n")
	}
	for _, b := range body.Blocks {
		header := hclwrite.NewBlock(b.Type, b.Labels).BuildTokens(nil).Bytes()
		w.text.Write(bytes.TrimSuffix(header, []byte("}\n")))
		w.body(b.Body)
		w.text.WriteString("}\n")
	}
}

// expression writes expr's value, or else its text with the values of the parts that the stack knows.
func (w *autoincludeWriter) expression(expr hclsyntax.Expression) {
	parts := &earlyParts{}
	if parts.early(expr) {
		w.literal(expr)
		return
	}
	_ = hclsyntax.Walk(expr, parts) // it reports nothing
	slices.SortStableFunc(parts.found, func(a, b hclsyntax.Expression) int { return cmp.Compare(a.Range().Start.Byte, b.Range().Start.Byte) })
	done := expr.Range().Start.Byte
	for _, part := range parts.found {
		if at := part.Range(); at.Start.Byte >= done {
			w.text.Write(w.file.src[done:at.Start.Byte])
			w.text.WriteString("(")
			w.literal(part)
			w.text.WriteString(")")
			done = at.End.Byte
		}
	}
	w.text.Write(w.file.src[done:expr.Range().End.Byte])
}

func (w *autoincludeWriter) literal(expr hclsyntax.Expression) {
	v, diags := w.value(expr, w.hcl)
	w.diags = append(w.diags, diags...)
	if !v.IsWhollyKnown() {
		w.unknown = new(expr.Range())
		return
	}
	w.text.Write(hclwrite.TokensForValue(v).Bytes())
}

// earlyParts finds the references and calls that need neither outputs nor the variable of a loop around them.
type earlyParts struct {
	loops []hclsyntax.ChildScope
	found []hclsyntax.Expression
}

// early reports whether the stack can evaluate expr.
func (p *earlyParts) early(expr hclsyntax.Expression) bool {
	for _, reference := range expr.Variables() {
		root := reference.RootName()
		if root == "dependency" || p.isLoopVariable(root) {
			return false
		}
	}
	return true
}

func (p *earlyParts) isLoopVariable(name string) bool {
	return slices.ContainsFunc(p.loops, func(loop hclsyntax.ChildScope) bool {
		_, bound := loop.LocalNames[name]
		return bound
	})
}

func (p *earlyParts) Enter(node hclsyntax.Node) hcl.Diagnostics {
	switch n := node.(type) {
	case hclsyntax.ChildScope:
		p.loops = append(p.loops, n)
	case hclsyntax.Expression:
		_, isReference := n.(*hclsyntax.ScopeTraversalExpr)
		_, notCall := hcl.ExprCall(n)
		if (isReference || notCall == nil) && p.early(n) {
			p.found = append(p.found, n)
		}
	}
	return nil
}

func (p *earlyParts) Exit(node hclsyntax.Node) hcl.Diagnostics {
	if _, ok := node.(hclsyntax.ChildScope); ok {
		p.loops = p.loops[:len(p.loops)-1]
	}
	return nil
}
