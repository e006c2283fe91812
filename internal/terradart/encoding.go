package terradart

import (
	"slices"

	"github.com/mcpenv/mcpenv/internal/terradart/dart"
	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// An encoding is a Dart expression that turns parameters into Terraform JSON: a wrapper's argMap,
// or the body of a helper's encode(). The migrator runs it backwards.
type encoding struct {
	form form
	// name is the variable that is used or iterated, and member what is called on it, if anything.
	name, member string
	// element is the loop variable of inner.
	element  string
	inner    *encoding
	entries  []entry
	constant tfmodule.Value
}

type form int

const (
	opaque   form = iota // not understood
	use                  // x, x.encode(), x.terraformValue
	each                 // x.map((e) => inner).toList(), [for (final e in x) inner]
	single               // [inner]
	object               // {entries}
	constant             // 'TEXT', true
)

// entry is one element of a map literal.
type entry struct {
	// An entry has a key, or takes it from keyFrom as in x.blockKey, or else is a spread.
	key     string
	keyFrom *encoding
	value   encoding
	guard   guard
}

func (e entry) spread() bool { return e.key == "" && e.keyFrom == nil }

// guard is the condition under which an entry is written. The zero guard always holds.
type guard struct {
	// anyOf are the variables of which one must be given. A flag must be true.
	anyOf          []string
	flag, nonEmpty bool
	// unknown says that there is more to the condition.
	unknown bool
}

// branch is one of the encodings that a method may return.
type branch struct {
	encoding
	// given and absent name a variable that must, or must not, be given.
	given, absent string
}

// returned unwraps { return x; }, which may assert things first.
func returned(body dart.Tokens) dart.Tokens {
	inside, rest, _ := body.Group("{")
	for inside.At(0) == "assert" && inside.Index(";") > 0 {
		inside = inside[inside.Index(";")+1:]
	}
	if len(rest) == 0 && inside.At(0) == "return" && inside.Index(";") == len(inside)-1 {
		return inside[1 : len(inside)-1]
	}
	return body
}

// readMethod reads a body that returns one expression, or one of two as a variable is null or not.
func readMethod(body dart.Tokens) []branch {
	condition, whenTrue, whenFalse, forks := readFork(body)
	if !forks {
		return []branch{{encoding: readEncoding(returned(body))}}
	}
	name, test := condition.Word()
	var whenNull, whenGiven dart.Tokens
	switch {
	case test.Is("==", "null"):
		whenNull, whenGiven = whenTrue, whenFalse
	case test.Is("!=", "null"):
		whenNull, whenGiven = whenFalse, whenTrue
	default:
		return []branch{{encoding: encoding{form: opaque}}}
	}
	return []branch{{encoding: readEncoding(whenNull), absent: name}, {encoding: readEncoding(whenGiven), given: name}}
}

// readFork reads { if (condition) return a; return b; } or x == null ? a : b. An arm that is not understood is empty.
func readFork(body dart.Tokens) (condition, whenTrue, whenFalse dart.Tokens, forks bool) {
	inside, _, _ := body.Group("{")
	condition, rest, hasCondition := inside.Skip("if").Group("(")
	startsWithIf := hasCondition && inside.At(0) == "if" && inside.Index(";") >= 0
	if !startsWithIf {
		expr := returned(body)
		colon := expr.Index(":")
		if expr.At(2) != "null" || expr.At(3) != "?" || colon <= 3 {
			return nil, nil, nil, false
		}
		return expr[:3], expr[4:colon], expr[colon+1:], true
	}
	if _, after, isBlock := rest.Group("{"); isBlock {
		whenTrue = returned(rest[:len(rest)-len(after)])
		rest = after
	} else if rest.At(0) == "return" {
		end := rest.Index(";")
		whenTrue = rest[1:end]
		rest = rest[end+1:]
	}
	if rest.At(0) == "return" && rest.Index(";") == len(rest)-1 {
		whenFalse = rest[1 : len(rest)-1]
	}
	return condition, whenTrue, whenFalse, true
}

func readEncoding(t dart.Tokens) encoding {
	if callee, arguments, _ := t.Call(); (callee == "TfArg.literal" || callee == "TfArgLiteral") && len(arguments) == 1 {
		return readEncoding(arguments[0].Value)
	}
	if text, ok := t.StringValue(); ok {
		return encoding{form: constant, constant: tfmodule.Value{Kind: tfmodule.String, Text: text}}
	}
	switch {
	case t.Is("true") || t.Is("false"):
		return encoding{form: constant, constant: tfmodule.Value{Kind: tfmodule.Bool, Text: t.At(0)}}
	case t.IsNumber():
		return encoding{form: constant, constant: tfmodule.Value{Kind: tfmodule.Number, Text: t.At(0)}}
	}
	if elements, ok := t.Collection("{"); ok {
		return readObject(elements)
	}
	if elements, ok := t.Collection("["); ok && len(elements) == 1 {
		return readListOf(elements[0])
	}
	return readUse(t)
}

// readListOf reads the one element of a list literal, which may be a for loop.
func readListOf(element dart.Tokens) encoding {
	head, body, hasHead := element.Skip("for").Group("(")
	if hasHead && element.At(0) == "for" {
		in := max(0, head.Index("in"))
		name, rest := readVariable(head[in:].Skip("in"))
		if in == 0 || len(rest) > 0 {
			return encoding{}
		}
		return iterate(name, head.At(in-1), body)
	}
	inner := readEncoding(element)
	if inner.form == opaque {
		return encoding{}
	}
	return encoding{form: single, inner: &inner}
}

// readVariable cuts x, x! or this.x.
func readVariable(t dart.Tokens) (name string, rest dart.Tokens) {
	t, _ = t.Cut("this", ".")
	name, rest = t.Word()
	return name, rest.Skip("!")
}

func readUse(t dart.Tokens) encoding {
	name, rest := readVariable(t)
	if name != "" && len(rest) == 0 {
		return encoding{form: use, name: name}
	}
	rest, dotted := rest.Skip("?").Cut(".")
	member, rest := rest.Word()
	arguments, after, _ := rest.SkipTypeArguments().Group("(")
	_, isText := arguments.StringValue()
	switch {
	case name == "" || !dotted || member == "":
		return encoding{}
	case member == "map" && after.Skip("?").At(1) == "toList":
		_, end, _ := after.Skip("?")[2:].Group("(")
		if lambda := arguments.Split(","); len(lambda) == 1 && len(end) == 0 {
			if params, body, ok := lambda[0].Group("("); ok {
				return iterate(name, params.At(len(params)-1), returned(body.Skip("=>")))
			}
		}
	case len(after) == 0 && (len(arguments) == 0 || member == "encodeAs" && isText):
		return encoding{form: use, name: name, member: member}
	}
	return encoding{}
}

func iterate(name, element string, body dart.Tokens) encoding {
	if inner := readEncoding(body); name != "" && inner.form != opaque {
		return encoding{form: each, name: name, element: element, inner: &inner}
	}
	return encoding{}
}

func readObject(elements []dart.Tokens) encoding {
	result := encoding{form: object}
	for _, t := range elements {
		var e entry
		if condition, rest, ok := t.Skip("if").Group("("); ok && t.At(0) == "if" {
			e.guard, t = readGuard(condition), rest
		}
		colon := t.Index(":")
		switch {
		case t.Index("else", "if", "for", ";") >= 0:
			// An else branch writes something where the guard fails.
			if t.Index("else") >= 0 {
				e.guard = guard{}
			}
		case t.At(0) == "...":
			e.value = readEncoding(t[1:].Skip("?"))
		case colon > 0:
			e.value = readEncoding(t[colon+1:].Skip("?"))
			if key, ok := t[:colon].StringValue(); ok {
				e.key = key
			} else if from := readUse(t[:colon]); from.member != "" && from.name == e.value.variable() {
				e.keyFrom = &from
			} else {
				e.value = encoding{}
			}
		}
		// Under 'k': ?x… and ...?x…, nothing is written without x, whatever follows it.
		value := t[min(max(colon+1, 1), len(t)):]
		isNullAware := value.At(0) == "?" && t.Index("else", "??") < 0
		if isNullAware && e.guard.anyOf == nil {
			if name, _ := readVariable(value[1:]); name != "" {
				e.guard.anyOf = []string{name}
			}
		}
		result.entries = append(result.entries, e)
	}
	return result
}

// variable names the one variable that a use depends on, within any lists.
func (e encoding) variable() string {
	if e.form == single {
		return e.inner.variable()
	}
	return e.name
}

func readGuard(condition dart.Tokens) (g guard) {
	for _, alternative := range condition.Split("||") {
		terms := alternative.Split("&&")
		if len(terms) == 0 {
			return guard{unknown: true}
		}
		name, test := readVariable(terms[0])
		switch {
		case name == "":
			return guard{unknown: true}
		case len(test) == 0 && len(condition) == len(terms[0]):
			g.flag = true
		case test.Is(".", "isNotEmpty"):
			g.nonEmpty = true
		case !test.Is("!=", "null"):
			return guard{unknown: true}
		}
		g.anyOf = append(g.anyOf, name)
		g.nonEmpty = g.nonEmpty || len(terms) > 1
		g.unknown = g.unknown || slices.ContainsFunc(terms[1:], func(term dart.Tokens) bool {
			other, test := readVariable(term)
			return other != name || !test.Is(".", "isNotEmpty")
		})
	}
	return g
}
