package terragrunt

import (
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// frame is where an expression is evaluated: in a file, and perhaps within loops.
type frame struct {
	*scope
	variables *hcl.EvalContext
}

func (s *scope) frame() frame {
	return frame{scope: s, variables: s.hcl}
}

// evaluate returns an unknown value and false if the expression fails.
func (f frame) evaluate(expr hcl.Expression) (cty.Value, bool) {
	v, diags := f.value(expr, f.variables)
	return v, !diags.HasErrors()
}

// text returns the value of an expression as a key or a name, if it is known.
func (f frame) text(expr hcl.Expression) (string, bool) {
	v, _ := f.evaluate(expr)
	return keyText(v)
}

// within returns the frame of a loop's body, in which its variables are unknown.
func (f frame) within(loop *hclsyntax.ForExpr) frame {
	f.variables = f.variables.NewChild()
	f.variables.Variables = map[string]cty.Value{loop.KeyVar: cty.DynamicVal, loop.ValVar: cty.DynamicVal}
	return f
}

func keyText(v cty.Value) (string, bool) {
	text, err := convert.Convert(v, cty.String)
	if err != nil || !text.IsKnown() || text.IsNull() {
		return "", false
	}
	return text.AsString(), true
}

// valueAt returns the part of v that path leads to.
func valueAt(v cty.Value, path []string) (cty.Value, bool) {
	for _, key := range path {
		if !v.IsKnown() {
			return cty.DynamicVal, true
		}
		var diags hcl.Diagnostics
		if v, diags = hcl.Index(v, cty.StringVal(key), nil); diags.HasErrors() {
			return cty.NilVal, false
		}
	}
	return v, true
}

// traversalKeys returns the attributes and indexes of a traversal, without its root.
func traversalKeys(traversal hcl.Traversal) []string {
	var keys []string
	for _, step := range traversal {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			keys = append(keys, step.Name)
		case hcl.TraverseIndex:
			key, _ := keyText(step.Key)
			keys = append(keys, key)
		}
	}
	return keys
}

// follow adds the places that the part of expr's value which q asks for comes from.
func (t *tracer) follow(f frame, expr hcl.Expression, q query) {
	if t.placeOnly && (t.written != nil || !q.direct) {
		return
	}
	t.followed++
	if t.followed > maxFollowed || f.meter.Err() != nil {
		t.incomplete = true
		return
	}
	switch e := hcl.UnwrapExpression(expr).(type) {
	case *hclsyntax.ParenthesesExpr:
		t.follow(f, e.Expression, q)
	case *hclsyntax.TemplateWrapExpr:
		t.follow(f, e.Wrapped, q)
	case *hclsyntax.ScopeTraversalExpr:
		t.followReference(f, e.Traversal.RootName(), q.under(traversalKeys(e.Traversal)...))
	case *hclsyntax.RelativeTraversalExpr:
		t.follow(f, e.Source, q.under(traversalKeys(e.Traversal)...))
	case *hclsyntax.IndexExpr:
		t.followIndex(f, e.Collection, e.Key, q)
	case *hclsyntax.ObjectConsExpr:
		t.followObject(f, e, q)
	case *hclsyntax.TupleConsExpr:
		t.followTuple(f, e, q)
	case *hclsyntax.ConditionalExpr:
		t.followConditional(f, e, q)
	case *hclsyntax.FunctionCallExpr:
		t.followCall(f, e, q)
	case *hclsyntax.ForExpr:
		t.followOperands(f, q, e.CollExpr)
		t.followOperands(f.within(e), q, e.KeyExpr, e.ValExpr, e.CondExpr)
	case *hclsyntax.TemplateExpr:
		t.followOperands(f, q, e.Parts...)
	case *hclsyntax.TemplateJoinExpr:
		t.followOperands(f, q, e.Tuple)
	case *hclsyntax.BinaryOpExpr:
		t.followOperands(f, q, e.LHS, e.RHS)
	case *hclsyntax.UnaryOpExpr:
		t.followOperands(f, q, e.Val)
	case *hclsyntax.SplatExpr:
		t.followOperands(f, q, e.Source)
	}
}

// followOperands follows all of each expression that is not nil.
func (t *tracer) followOperands(f frame, q query, operands ...hclsyntax.Expression) {
	for _, operand := range operands {
		if operand != nil {
			t.follow(f, operand, q.operand())
		}
	}
}

func (t *tracer) followIndex(f frame, collection, key hclsyntax.Expression, q query) {
	if name, known := f.text(key); known {
		t.follow(f, collection, q.under(name))
	} else {
		t.followOperands(f, q, collection)
	}
	t.followOperands(f, q, key)
}

func (t *tracer) followObject(f frame, object *hclsyntax.ObjectConsExpr, q query) {
	if len(q.path) == 0 {
		for _, item := range object.Items {
			t.followOperands(f, q, item.ValueExpr)
		}
		return
	}
	// Of two items with one key, the later counts.
	for _, item := range slices.Backward(object.Items) {
		if key, known := f.text(item.KeyExpr); known && key == q.path[0] {
			value, _ := f.evaluate(item.ValueExpr)
			t.define(f, key, item.KeyExpr.Range(), item.ValueExpr, value, q.rest())
			return
		}
	}
}

func (t *tracer) followTuple(f frame, tuple *hclsyntax.TupleConsExpr, q query) {
	if len(q.path) == 0 {
		t.followOperands(f, q, tuple.Exprs...)
		return
	}
	if i, err := strconv.Atoi(q.path[0]); err == nil && i >= 0 && i < len(tuple.Exprs) {
		t.follow(f, tuple.Exprs[i], q.rest())
	}
}

func (t *tracer) followConditional(f frame, e *hclsyntax.ConditionalExpr, q query) {
	switch condition, _ := f.text(e.Condition); condition {
	case "true":
		t.follow(f, e.TrueResult, q)
	case "false":
		t.follow(f, e.FalseResult, q)
	default:
		t.followOperands(f, q, e.TrueResult, e.FalseResult)
	}
	t.followOperands(f, q, e.Condition)
}

func (t *tracer) followCall(f frame, call *hclsyntax.FunctionCallExpr, q query) {
	if call.Name == "merge" && len(q.path) > 0 {
		t.followMerge(f, call, q)
		return
	}
	if call.ExpandFinal || len(call.Args) == 0 {
		t.followOtherCall(f, call, q)
		return
	}
	switch call.Name {
	case "sensitive":
		q.secret = true
		t.marked = t.marked || q.direct
		t.follow(f, call.Args[0], q)
	case "nonsensitive", "tomap", "tolist", "yamldecode", "jsondecode":
		t.follow(f, call.Args[0], q)
	case "try", "coalesce":
		t.followFirstUsable(f, call, q)
	case "lookup":
		t.followLookup(f, call, q)
	case "read_terragrunt_config":
		t.followRead(f, call, q)
	case "file", "sops_decrypt_file", "read_tfvars_file", "templatefile", "filebase64":
		t.followFile(f, call, q)
	case "get_env":
		t.followEnv(f, call, q)
	default:
		t.followOtherCall(f, call, q)
	}
}

// followOtherCall follows every argument, and notes the call if it asks something outside the files.
func (t *tracer) followOtherCall(f frame, call *hclsyntax.FunctionCallExpr, q query) {
	if _, outside := outsideFunctions()[call.Name]; outside {
		t.add(t.quote(call.Name+"()", call.Range(), q.secret), q)
	}
	t.followOperands(f, q, call.Args...)
}

// followFirstUsable follows the argument that try or coalesce returns.
func (t *tracer) followFirstUsable(f frame, call *hclsyntax.FunctionCallExpr, q query) {
	for _, arg := range call.Args {
		v, ok := f.evaluate(arg)
		isEmpty := v.IsNull() || v.RawEquals(emptyString)
		if !ok || call.Name == "coalesce" && isEmpty {
			continue
		}
		t.follow(f, arg, q)
		if v.IsKnown() {
			return
		}
	}
}

func (t *tracer) followLookup(f frame, call *hclsyntax.FunctionCallExpr, q query) {
	if len(call.Args) < 2 {
		return
	}
	collection, _ := f.evaluate(call.Args[0])
	key, known := f.text(call.Args[1])
	if _, present := valueAt(collection, []string{key}); known && !present && len(call.Args) > 2 {
		t.follow(f, call.Args[2], q)
		t.followOperands(f, q, call.Args[1])
		return
	}
	t.followIndex(f, call.Args[0], call.Args[1], q)
}

// mergeArgument is one of the objects that merge is given. keys lead to it in the value of expr.
type mergeArgument struct {
	expr  hclsyntax.Expression
	keys  []string
	value cty.Value
}

func (f frame) mergeArguments(call *hclsyntax.FunctionCallExpr) []mergeArgument {
	var args []mergeArgument
	for i, expr := range call.Args {
		value, _ := f.evaluate(expr)
		isExpanded := call.ExpandFinal && i == len(call.Args)-1
		if !isExpanded || !isSequence(value) {
			args = append(args, mergeArgument{expr: expr, value: value})
			continue
		}
		for j, element := range value.AsValueSlice() {
			args = append(args, mergeArgument{expr: expr, keys: []string{strconv.Itoa(j)}, value: element})
		}
	}
	return args
}

// followMerge follows the last argument that has the key, and notes the earlier ones as overridden.
func (t *tracer) followMerge(f frame, call *hclsyntax.FunctionCallExpr, q query) {
	found := false
	for _, arg := range slices.Backward(f.mergeArguments(call)) {
		value, has := valueAt(arg.value, q.path)
		switch {
		case !has:
		case !arg.value.IsKnown():
			t.followOperands(f, q, arg.expr)
		case !found:
			found = true
			t.follow(f, arg.expr, q.under(arg.keys...))
		case q.direct:
			t.override(Override{Value: value, By: "merge()"}, q, arg.expr.Range(), func(inner *tracer, lost query) {
				inner.follow(f, arg.expr, lost.under(arg.keys...))
			})
		}
	}
}
