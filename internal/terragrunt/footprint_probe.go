package terragrunt

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/mcpenv/mcpenv/internal/footprint"
	"github.com/mcpenv/mcpenv/internal/hcl/module"
)

// HCL calls no function with an unknown argument, and enters no loop over an unknown collection.
// This file finds the reads that would so be missing from a footprint.

// draftMark stands in a draft for text that is unknown. It is valid HCL both within quotes and outside them.
const draftMark = UnknownText

func takesPath(name string) bool {
	others := []string{"read_terragrunt_config", "read_tfvars_file", "sops_decrypt_file", "mark_as_read", "mark_glob_as_read", "find_in_parent_folders", "run_cmd"}
	return module.ReadsFile(name) || slices.Contains(others, name)
}

// probed returns the function with a note taken of each call that it would skip.
func (s *scope) probed(name string, inner function.Function) function.Function {
	admitUnknown := func(p function.Parameter) function.Parameter {
		p.AllowUnknown, p.AllowDynamicType = true, true
		return p
	}
	spec := &function.Spec{
		Type: function.StaticReturnType(anyType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if slices.ContainsFunc(args, func(v cty.Value) bool { return !v.IsKnown() }) {
				s.noteSkipped(name, args)
			}
			return inner.Call(args)
		},
	}
	for _, p := range inner.Params() {
		spec.Params = append(spec.Params, admitUnknown(p))
	}
	if p := inner.VarParam(); p != nil {
		spec.VarParam = new(admitUnknown(*p))
	}
	return function.New(spec)
}

// noteSkipped records what a call with an unknown argument may read. Its errors are for the evaluation proper to find.
func (s *scope) noteSkipped(name string, args []cty.Value) {
	first := args[0]
	base := s.dir
	if module.ReadsFile(name) {
		base = filepath.Dir(s.file.path)
	}
	beginning := ""
	switch {
	case name == "run_cmd":
		s.lookups = append(s.lookups, lookup{role: footprint.Program, path: s.dir, words: draftsIn(cty.TupleVal(args))})
		return
	case name == "find_in_parent_folders" && first.IsKnown():
		_, _ = s.findInParentFolders([]string{first.AsString()})
		return
	case name == "find_in_parent_folders":
	case !first.IsKnown():
		beginning = beginningAt(base, knownPrefix(first))
	case name == "templatefile":
		_, _ = s.renderTemplate(first.AsString(), nil)
		return
	case name == "read_terragrunt_config":
		_, _ = s.readTerragruntConfig(first.AsString(), nil)
		return
	case name == "fileset":
		beginning = beginningAt(base, filepath.Join(first.AsString(), ".")+"/"+beforeWildcard(knownPrefix(args[1])))
	}
	if name == "mark_glob_as_read" {
		beginning = beforeWildcard(beginning)
	}
	s.lookups = append(s.lookups, lookup{path: beginning, partial: true})
}

func beforeWildcard(pattern string) string {
	if i := strings.IndexAny(pattern, `*?[{\`); i >= 0 {
		return pattern[:i]
	}
	return pattern
}

// defineAsUnknown gives a template the variables that it lacks.
func defineAsUnknown(ctx *hcl.EvalContext, references []hcl.Traversal) {
	for _, reference := range references {
		if _, defined := ctx.Variables[reference.RootName()]; !defined {
			ctx.Variables[reference.RootName()] = cty.DynamicVal
		}
	}
}

// position is the end of an expression, and so of its attribute.
type position struct {
	file   string
	offset int
}

// probe looks into an expression whose value is not wholly known.
func (ev *evaluation) probe(expr hcl.Expression, ctx *hcl.EvalContext) {
	native, ok := expr.(hclsyntax.Expression)
	if !ok || ctx == nil {
		return
	}
	ev.probeLoops(native, ctx)
	if template, ok := native.(*hclsyntax.TemplateExpr); ok {
		ev.drafts[position{expr.Range().Filename, expr.Range().End.Byte}] = ev.draft(template, ctx)
	}
}

// draft returns the template's text, with draftMark for each part that is unknown.
func (ev *evaluation) draft(template *hclsyntax.TemplateExpr, ctx *hcl.EvalContext) string {
	var text strings.Builder
	for _, part := range template.Parts {
		v, _ := ev.meter.Evaluate(part, ctx)
		v, err := convert.Convert(v, cty.String)
		if err == nil && v.IsKnown() && !v.IsNull() {
			text.WriteString(v.AsString())
		} else {
			text.WriteString(draftMark)
		}
	}
	return text.String()
}

// textOrDraft returns a string setting, or its draft.
func (s *surveyor) textOrDraft(of setting) (text string, ok bool) {
	switch {
	case of.value == cty.NilVal:
		return "", true
	case of.value.IsKnown():
		return of.value.AsString(), true
	}
	text, ok = s.drafts[position{of.origin.Filename, of.origin.End.Byte}]
	return text, ok
}

// probeLoops evaluates the body of each loop that reads files, whatever is unknown of its collection or condition.
func (ev *evaluation) probeLoops(expr hclsyntax.Expression, ctx *hcl.EvalContext) {
	finder := &loopFinder{}
	_ = hclsyntax.Walk(expr, finder) // it reports nothing
	for _, loop := range finder.reading {
		ev.probeLoops(loop.CollExpr, ctx)
		collection, _ := ev.meter.Evaluate(loop.CollExpr, ctx)
		if !isMapping(collection) && !isSequence(collection) {
			ev.probeRound(loop, ctx, cty.DynamicVal, cty.DynamicVal)
			continue
		}
		for key, element := range collection.Elements() {
			ev.probeRound(loop, ctx, key, element)
		}
	}
}

func (ev *evaluation) probeRound(loop *hclsyntax.ForExpr, outer *hcl.EvalContext, key, element cty.Value) {
	ctx := outer.NewChild()
	ctx.Variables = map[string]cty.Value{loop.KeyVar: key, loop.ValVar: element}
	for _, part := range []hclsyntax.Expression{loop.CondExpr, loop.KeyExpr, loop.ValExpr} {
		if part == nil || ev.meter.Err() != nil {
			continue
		}
		v, _ := ev.meter.Evaluate(part, ctx)
		if part == loop.CondExpr && v.RawEquals(cty.False) {
			return
		}
		if !v.IsWhollyKnown() {
			ev.probeLoops(part, ctx)
		}
	}
}

// loopFinder finds the outermost loops that hold a call which takes a path.
type loopFinder struct {
	open    []*hclsyntax.ForExpr
	reading []*hclsyntax.ForExpr
}

func (f *loopFinder) Enter(node hclsyntax.Node) hcl.Diagnostics {
	switch node := node.(type) {
	case *hclsyntax.ForExpr:
		f.open = append(f.open, node)
	case *hclsyntax.FunctionCallExpr:
		if len(f.open) > 0 && takesPath(node.Name) && !slices.Contains(f.reading, f.open[0]) {
			f.reading = append(f.reading, f.open[0])
		}
	}
	return nil
}

func (f *loopFinder) Exit(node hclsyntax.Node) hcl.Diagnostics {
	if _, isLoop := node.(*hclsyntax.ForExpr); isLoop {
		f.open = f.open[:len(f.open)-1]
	}
	return nil
}
