package dart

import "strings"

// MemberKind says what a member of a class is.
type MemberKind int

// The kinds of member.
const (
	Field MemberKind = iota
	Getter
	Method
	Constructor
	EnumValue
)

// Member is one declaration in a class.
type Member struct {
	Kind MemberKind
	// Name is empty for the unnamed constructor.
	Name            string
	Static, Factory bool
	// Type is a field's type or what a function returns.
	Type   Type
	Params []Param
	// Body is source: an initializer, the expression after "=>", a block with its braces, an enum
	// value with its arguments, or the constructor that a factory redirects to.
	Body string
	// Initializers is the source of a constructor's initializer list.
	Initializers string
}

// Param is a formal parameter.
type Param struct {
	Name string
	// Type has no name where it is left to a field or to the superclass.
	Type            Type
	Named, Required bool
	// This and Super mark this.name and super.name.
	This, Super bool
	// Default is source, or empty.
	Default string
}

// Type is a type as written. Function and record types have the name "Function".
type Type struct {
	Name      string
	Arguments []Type
	Nullable  bool
}

// Argument returns type argument i, which is dynamic if left out.
func (t Type) Argument(i int) Type {
	if i < len(t.Arguments) {
		return t.Arguments[i]
	}
	return Type{Name: "dynamic"}
}

// String leaves out the outermost "?".
func (t Type) String() string {
	if len(t.Arguments) == 0 {
		return t.Name
	}
	arguments := make([]string, len(t.Arguments))
	for i, argument := range t.Arguments {
		arguments[i] = argument.String()
		if argument.Nullable {
			arguments[i] += "?"
		}
	}
	return t.Name + "<" + strings.Join(arguments, ", ") + ">"
}

// Members lists what the class itself declares. It is safe for concurrent use.
func (c *Class) Members() []Member {
	c.read.Do(func() {
		body := Expression(c.body)
		if c.Enum {
			end := body.Index(";")
			if end < 0 {
				end = len(body)
			}
			for _, value := range body[:end].Split(",") {
				value = value.skipAnnotations()
				c.members = append(c.members, Member{Kind: EnumValue, Name: value.At(0), Body: value.in(c.body)})
			}
			body = body[end:]
		}
		for _, declaration := range declarations(body) {
			c.members = append(c.members, readMember(c.body, c.Name, declaration.skipAnnotations())...)
		}
	})
	return c.members
}

// Member returns the member of that name, or nil. A constructor and a field may share one, so onClass says
// whether it is reached through the class or through an object. The name "" is the unnamed constructor.
func (c *Class) Member(name string, onClass bool) *Member {
	members := c.Members()
	for i := range members {
		if m := &members[i]; m.Name == name && onClass == (m.Static || m.Kind == Constructor || m.Kind == EnumValue) {
			return m
		}
	}
	return nil
}

// Expression scans a piece of source that Parse has returned, and so has scanned before.
func Expression(source string) Tokens {
	tokens, _ := Scan(source)
	return tokens
}

func readMember(source, class string, t Tokens) []Member {
	if t.At(len(t)-1) == ";" {
		t = t[:len(t)-1]
	}
	rest := t.Skip("static", "const", "final", "late", "var", "factory", "external", "abstract", "covariant")
	modifiers := t[:len(t)-len(rest)]
	member := Member{Static: modifiers.Index("static") >= 0, Factory: modifiers.Index("factory") >= 0}

	if class != "" && rest.At(0) == class && (rest.At(1) == "(" || rest.At(1) == ".") {
		member.Kind, rest = Constructor, rest[1:]
		if rest.At(0) == "." {
			member.Name, rest = rest[1:].Word()
		}
	} else {
		if rest.At(0) != "get" {
			member.Type, rest = rest.typeBeforeName()
		}
		if rest.At(0) == "get" && len(rest) > 1 && rest[1].kind == word {
			member.Kind, rest = Getter, rest[1:]
		}
		member.Name, rest = rest.Word()
		// A field may be called operator too.
		if member.Name == "" || member.Name == "operator" && rest.Index("(") > 0 && rest.Index("=", "=>") != 0 {
			return nil
		}
	}
	if params, after, ok := rest.SkipTypeArguments().Group("("); ok {
		member.Kind, member.Params, rest = max(member.Kind, Method), readParams(source, params), after
	}

	rest = rest.Skip("async")
	switch rest.At(0) {
	case ":":
		member.Initializers = withoutBody(rest[1:]).in(source)
	case "=", "=>":
		member.Body = rest[1:].in(source)
	case "{":
		member.Body = rest.in(source)
	case ",":
		members := []Member{member}
		for _, other := range rest[1:].Split(",") {
			if len(other) == 1 {
				members = append(members, Member{Name: other.At(0), Type: member.Type, Static: member.Static})
			}
		}
		return members
	}
	return []Member{member}
}

// withoutBody drops the block that may follow an initializer list.
func withoutBody(t Tokens) Tokens {
	for i := 0; i < len(t); i += t[i].span + 1 {
		if t[i].Text == "{" && !opensLiteral(t.At(i-1)) {
			return t[:i]
		}
	}
	return t
}

func readParams(source string, t Tokens) (params []Param) {
	add := func(list Tokens, named, required bool) {
		for _, part := range list.Split(",") {
			part = part.skipAnnotations()
			param := Param{Named: named, Required: required || part.At(0) == "required"}
			param.Type, part = part.Skip("required", "final", "covariant").typeBeforeName()
			part, param.This = part.Cut("this", ".")
			part, param.Super = part.Cut("super", ".")
			param.Name, part = part.Word()
			if part.At(0) == "=" {
				param.Default = part[1:].in(source)
			}
			params = append(params, param)
		}
	}
	optional := t.Index("{", "[")
	if optional < 0 {
		optional = len(t)
	}
	add(t[:optional], false, true)
	if optional < len(t) {
		inside, _, _ := t[optional:].Group(t.At(optional))
		add(inside, t.At(optional) == "{", false)
	}
	return params
}

// typeBeforeName cuts a type if a name follows it, and otherwise nothing.
func (t Tokens) typeBeforeName() (Type, Tokens) {
	typ, rest := t.readType()
	if name, _ := rest.Word(); name == "" {
		return Type{}, t
	}
	return typ, rest
}

func (t Tokens) readType() (typ Type, rest Tokens) {
	if _, after, isRecord := t.Group("("); isRecord {
		typ.Name, rest = "Function", after
	} else if t.At(0) == "Function" {
		rest = t
	} else if typ.Name, rest = t.Word(); rest.At(0) == "." {
		var name string
		name, rest = rest[1:].Word()
		typ.Name += "." + name
	}
	if end := rest.angleEnd(); end > 0 {
		for _, part := range rest[1:end].Split(",") {
			argument, _ := part.readType()
			typ.Arguments = append(typ.Arguments, argument)
		}
		rest = rest[end+1:]
	}
	rest, typ.Nullable = rest.Cut("?")
	for rest.At(0) == "Function" {
		typ = Type{Name: "Function"}
		_, rest, _ = rest[1:].SkipTypeArguments().Group("(")
		rest, typ.Nullable = rest.Cut("?")
	}
	return typ, rest
}
