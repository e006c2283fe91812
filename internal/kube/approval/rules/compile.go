package rules

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
)

// language is CEL's standard library, and the variables.
var language = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		ext.NativeTypes(reflect.TypeFor[Change](), reflect.TypeFor[Unit](), ext.ParseStructTags(true)),
		cel.Variable("changes", cel.ListType(cel.ObjectType("rules.Change"))),
		cel.Variable("units", cel.ListType(cel.ObjectType("rules.Unit"))),
		cel.ExtendedValidations(),
	)
})

// compile returns a program that stops at the cost limit. Its error goes on from the rule's name.
func compile(when string, limit uint64) (cel.Program, error) {
	env, err := language()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(when)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		oneLine := strings.Join(strings.Fields(first.Message), " ")
		return nil, fmt.Errorf("does not compile: %d:%d: %s", first.Location.Line(), first.Location.Column()+1, oneLine)
	}
	if result := checked.OutputType(); !result.IsExactType(cel.BoolType) {
		return nil, fmt.Errorf("does not compile: it gives a %s, and must give true or false", result)
	}
	if !isFlat(checked.NativeRep()) {
		return nil, errors.New("does not compile: it builds a map, an object or a list of lists; use only lists of strings, numbers or changes")
	}
	return env.Program(checked, cel.CostLimit(limit))
}

// isFlat reports whether no value can hold a list that the expression made. Such
// a list can be doubled again and again for nothing, and CEL counts the cost of
// searching or comparing it only afterwards.
func isFlat(checked *ast.AST) bool {
	return len(ast.MatchDescendants(ast.NavigateAST(checked), canHoldList)) == 0
}

func canHoldList(e ast.NavigableExpr) bool {
	switch {
	case e.Kind() == ast.MapKind, e.Kind() == ast.StructKind, e.Kind() == ast.CallKind && e.AsCall().FunctionName() == "dyn":
		return true
	case e.Kind() == ast.ListKind && e.AsList().Size() > 0:
		element := e.Type().Parameters()[0].Kind()
		return slices.Contains([]types.Kind{types.ListKind, types.MapKind, types.DynKind}, element)
	}
	return false
}
