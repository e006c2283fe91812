package terradart

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpenv/mcpenv/internal/terradart/dart"
)

// code is a Dart expression with what it needs. Attempts that fail leave nothing behind, since
// their needs are dropped with them.
type code = dart.Code[need]

// need has one field set.
type need struct {
	// class is to be imported.
	class *class
	// handle is an address whose Dart variable is used.
	handle string
	// read is an address that Terraform will look up.
	read string
	// helper is a function that the Stack's file must declare.
	helper  string
	warning string
}

func text(source string) code { return code{Open: source} }

func quoted(s string) code { return text(dart.Quote(s)) }

func call(callee string, arguments ...code) code {
	return code{Open: callee + "(", Items: arguments, Close: ")"}
}

func list(elements ...code) code { return code{Open: "[", Items: elements, Close: "]"} }

// call writes C(…) or C.member(…).
func (c *class) call(member string, arguments ...code) code {
	return call(strings.TrimSuffix(c.Name+"."+member, "."), arguments...).Needing(need{class: c})
}

// arguments are those of a call, by parameter name.
type arguments map[string]code

// fill orders arguments as the parameters are. It fails on one that is missing or has no parameter.
func (given arguments) fill(params []dart.Param, callee string) (ordered []code, err error) {
	skipped := 0
	for _, param := range params {
		argument, ok := given[param.Name]
		switch {
		case !ok && param.Required:
			return nil, fmt.Errorf("%s requires %s, which the block does not set", callee, param.Name)
		case !ok && !param.Named:
			skipped++
		case ok && param.Named:
			ordered = append(ordered, argument.After(param.Name+": "))
		case ok && skipped > 0:
			return nil, fmt.Errorf("%s takes %s only after other arguments", callee, param.Name)
		case ok:
			ordered = append(ordered, argument)
		}
	}
	for _, name := range sortedKeys(given) {
		if paramNamed(params, name) == nil {
			return nil, fmt.Errorf("%s has no parameter %s", callee, name)
		}
	}
	return ordered, nil
}

// construct calls the unnamed constructor of c.
func (c *class) construct(given arguments) (code, error) {
	ordered, err := given.fill(c.own("").Params, c.Name)
	return c.call("", ordered...), err
}

func paramNamed(params []dart.Param, name string) *dart.Param {
	if i := slices.IndexFunc(params, func(p dart.Param) bool { return p.Name == name }); i >= 0 {
		return &params[i]
	}
	return nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// oneLine makes text safe for a comment, in Dart or HCL.
func oneLine(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, s)
}

func dartComment(indent, s string) string {
	var out strings.Builder
	for line := range strings.SplitSeq(s, "\n") {
		out.WriteString(strings.TrimRight(indent+"// "+oneLine(line), " ") + "\n")
	}
	return out.String()
}
