package terradart

import (
	"cmp"

	"github.com/mcpenv/mcpenv/internal/terradart/dart"
)

// superArgument returns what a wrapper's constructor passes to its superclass under a name.
func (c *class) superArgument(name string) dart.Tokens {
	constructor := c.own("")
	if constructor == nil {
		return nil
	}
	for _, initializer := range dart.Expression(constructor.Initializers).Split(",") {
		callee, arguments, _ := initializer.Call()
		if callee != "super" {
			continue
		}
		for _, argument := range arguments {
			if argument.Name == name {
				return argument.Value
			}
		}
	}
	return nil
}

// constant follows a name to the initializer of a static field or a top-level constant.
func (c *class) constant(expr dart.Tokens) dart.Tokens {
	expr, _ = expr.Cut(c.Name, ".")
	if name, rest := expr.Word(); name != "" && len(rest) == 0 {
		if member := c.own(name); member != nil {
			return dart.Expression(member.Body)
		}
		return dart.Expression(c.library.constants[name])
	}
	return expr
}

func (c *class) terraformType() string {
	if c.own("") == nil || c.Abstract {
		return ""
	}
	// Nearly all name it in a constant, which spares scanning the constructor again.
	var expr dart.Tokens
	if declared := cmp.Or(c.own("tfType"), c.own("$tfType")); declared != nil {
		expr = dart.Expression(declared.Body)
	} else {
		expr = c.superArgument("terraformType")
	}
	typ, _ := c.constant(expr).StringValue()
	return typ
}

// sensitivePaths reports false if the wrapper has some and they cannot be read.
func (c *class) sensitivePaths() (paths []string, ok bool) {
	getter := cmp.Or(c.Member("sensitiveFields", false), c.Member("$sensitiveFields", false))
	if getter == nil {
		return nil, true
	}
	elements, ok := c.constant(returned(dart.Expression(getter.Body))).Collection("{")
	for _, element := range elements {
		path, isString := element.StringValue()
		if !isString {
			return nil, false
		}
		paths = append(paths, path)
	}
	return paths, ok
}
