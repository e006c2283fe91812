package terradart

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terradart/dart"
)

// maxRedirects bounds a chain of factories and superclasses, which in broken source may be a ring.
const maxRedirects = 8

// A constructor is one way for a Stack to make an object.
type constructor struct {
	// owner and name are what the Stack writes. made is the class of the result.
	owner, made *class
	name        string
	params      []dart.Param
	// fields gives the parameter that each field of made takes. A field that stays null has "",
	// and one that is set in some other way is not there.
	fields map[string]string
}

// constructors lists the public ways to make a c, through its subclasses too.
func (c *class) constructors() (all []constructor) {
	for _, owner := range c.library.classes {
		if owner.barrel == "" || !owner.is(c.Name) {
			continue
		}
		members := owner.Members()
		if !slices.ContainsFunc(members, func(m dart.Member) bool { return m.Kind == dart.Constructor }) {
			members = append(slices.Clip(members), dart.Member{Kind: dart.Constructor})
		}
		for i, member := range members {
			isStaticMaker := member.Kind == dart.Method && member.Static && member.Type.Name == c.Name
			makes := member.Kind == dart.Constructor || isStaticMaker
			if !makes || strings.HasPrefix(member.Name, "_") {
				continue
			}
			ctor := constructor{owner: owner, name: member.Name, params: owner.params(&members[i]), fields: map[string]string{}}
			ctor.made = ctor.follow(owner, &members[i], identity(ctor.params), 0)
			if ctor.made != nil && !ctor.made.Abstract {
				all = append(all, ctor)
			}
		}
	}
	return all
}

// params returns a function's parameters with the types that this.x and super.x leave out. c may be nil.
func (c *class) params(function *dart.Member) []dart.Param {
	if function == nil {
		return nil
	}
	params := slices.Clone(function.Params)
	for i, param := range params {
		if param.Type.Name == "" {
			params[i].Type = c.impliedType(param)
		}
	}
	return params
}

func (c *class) impliedType(param dart.Param) dart.Type {
	for _, super := range c.lineage()[1:] {
		if constructor := super.own(""); constructor != nil && param.Super {
			if inherited := paramNamed(constructor.Params, param.Name); inherited != nil && inherited.Type.Name != "" {
				return inherited.Type
			}
		}
	}
	if field := c.find(param.Name); field != nil {
		return field.Type
	}
	return dart.Type{}
}

// follow traces the public parameters through a constructor of c into fields, and returns the class made.
// passed says what each parameter of member gets, as constructor.fields does.
func (ctor *constructor) follow(c *class, member *dart.Member, passed map[string]string, depth int) *class {
	if depth > maxRedirects {
		return nil
	}
	if member.Factory || member.Static {
		body := returned(dart.Expression(member.Body))
		callee, arguments, isCall := body.Call()
		if !isCall {
			// A redirecting factory names a constructor, which gets all its arguments.
			callee = strings.Join(strings.Fields(member.Body), "")
			arguments = forwarded(member.Params, func(dart.Param) bool { return true })
		}
		className, name, _ := strings.Cut(callee, ".")
		return ctor.call(c.library.lookup(className), name, arguments, passed, depth)
	}

	superName, superArguments := "", forwarded(member.Params, func(p dart.Param) bool { return p.Super })
	initializers := dart.Expression(member.Initializers).Split(",")
	for _, initializer := range initializers {
		callee, arguments, _ := initializer.Call()
		target, name, _ := strings.Cut(callee, ".")
		switch target {
		case "this":
			return ctor.call(c, name, arguments, passed, depth)
		case "super":
			superName = name
			superArguments = append(superArguments, arguments...)
		}
	}
	ctor.call(c.library.lookup(c.Extends), superName, superArguments, passed, depth)
	for _, param := range member.Params {
		if source, ok := passed[param.Name]; ok && param.This {
			ctor.fields[param.Name] = source
		}
	}
	for _, initializer := range initializers {
		if field, rest := readVariable(initializer); rest.At(0) == "=" {
			if source, ok := trace(rest[1:], passed); ok {
				ctor.fields[field] = source
			}
		}
	}
	return c
}

func (ctor *constructor) call(c *class, name string, arguments []dart.Argument, outer map[string]string, depth int) *class {
	member := c.own(name)
	if member == nil {
		if name == "" && len(arguments) == 0 {
			return c
		}
		return nil
	}
	passed := map[string]string{}
	positional := slices.DeleteFunc(slices.Clone(arguments), func(a dart.Argument) bool { return a.Name != "" })
	for i, param := range member.Params {
		value := dart.Expression(cmp.Or(param.Default, "null"))
		if at := slices.IndexFunc(arguments, func(a dart.Argument) bool { return a.Name == param.Name }); at >= 0 {
			value = arguments[at].Value
		} else if !param.Named && i < len(positional) {
			value = positional[i].Value
		}
		if source, ok := trace(value, outer); ok {
			passed[param.Name] = source
		}
	}
	return ctor.follow(c, member, passed, depth+1)
}

// forwarded makes the arguments that pass some parameters on as they are.
func forwarded(params []dart.Param, include func(dart.Param) bool) (arguments []dart.Argument) {
	for _, param := range params {
		if !include(param) {
			continue
		}
		argument := dart.Argument{Value: dart.Expression(param.Name)}
		if param.Named {
			argument.Name = param.Name
		}
		arguments = append(arguments, argument)
	}
	return arguments
}

// trace returns the public parameter that an expression is, or "" for null.
func trace(expr dart.Tokens, passed map[string]string) (string, bool) {
	source, ok := passed[expr.At(0)]
	return source, ok && len(expr) == 1 || expr.Is("null")
}
