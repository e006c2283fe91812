package tfmodule

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Kind says what a Value is.
type Kind int

// The kinds of value.
const (
	Null Kind = iota
	String
	Number
	Bool
	List
	Object
	// Expression is known only to Terraform.
	Expression
)

// Value is an argument, as far as it is known without running Terraform.
type Value struct {
	Kind Kind
	// Text is a string itself, and the HCL of a number, a bool or an expression.
	Text string
	// Items are a list's elements, an object's values, or the parts of an expression that is a template.
	Items []Value
	// Keys go with an object's Items.
	Keys []string
	// Block marks a body, and the list that the nested blocks of one name form.
	Block bool
	// Reads are the addresses that an expression mentions. A template's are in its parts.
	Reads []string
	// Target is set on an expression that is just a block's address, with at most one Attribute after it.
	Target, Attribute string
}

// Get returns an object's value at key, or null.
func (v Value) Get(key string) Value {
	if i := slices.Index(v.Keys, key); i >= 0 {
		return v.Items[i]
	}
	return Value{}
}

// Without returns a copy of an object that lacks the given keys.
func (v Value) Without(keys ...string) Value {
	return v.keeping(func(key string, _ Value) bool { return !slices.Contains(keys, key) })
}

func (v Value) keeping(keep func(string, Value) bool) Value {
	rest := Value{Kind: Object, Block: v.Block}
	for i, key := range v.Keys {
		if keep(key, v.Items[i]) {
			rest.Keys = append(rest.Keys, key)
			rest.Items = append(rest.Items, v.Items[i])
		}
	}
	return rest
}

// Body reads v as one block, written as an object or a list of one. Nulls and JSON's comments mean nothing there.
func (v Value) Body() (Value, bool) {
	if v.Kind == List && len(v.Items) == 1 {
		v = v.Items[0]
	}
	return v.keeping(func(key string, item Value) bool { return item.Kind != Null && key != commentKey }), v.Kind == Object
}

// Constant reports whether v holds no expression.
func (v Value) Constant() bool {
	return v.Kind != Expression && !slices.ContainsFunc(v.Items, func(item Value) bool { return !item.Constant() })
}

// Addresses lists all that v reads.
func (v Value) Addresses() []string {
	addresses := slices.Clone(v.Reads)
	for _, item := range v.Items {
		addresses = append(addresses, item.Addresses()...)
	}
	return addresses
}

// HCL writes v as an expression on one line.
func (v Value) HCL() string {
	switch v.Kind {
	case Null:
		return "null"
	case String:
		return Quote(v.Text)
	case List, Object:
		items := make([]string, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.HCL()
			if v.Kind == Object {
				items[i] = Quote(v.Keys[i]) + " = " + items[i]
			}
		}
		if v.Kind == List {
			return "[" + strings.Join(items, ", ") + "]"
		}
		return "{" + strings.Join(items, ", ") + "}"
	default:
		return v.Text
	}
}

// Parts returns the parts of a template, and any other value as its only part.
func (v Value) Parts() []Value {
	if v.Kind == Expression && len(v.Items) > 0 {
		return v.Items
	}
	return []Value{v}
}

// Template writes one part as it must stand in a string of Terraform JSON. last says that no part follows.
func (v Value) Template(last bool) string {
	if v.Kind != String {
		return "${" + v.HCL() + "}"
	}
	var out strings.Builder
	for rest := v.Text; rest != ""; {
		// HCL's template scanner drops a leading byte order mark, and refuses a lone carriage return.
		after := strings.TrimLeft(rest, "$%")
		run := rest[:len(rest)-len(after)]
		opens := strings.HasPrefix(after, "{")
		switch {
		case len(run) == 1 && opens:
			out.WriteString(run + run)
		case run != "" && (opens || after == "" && !last || strings.HasPrefix(after, "\r")):
			// Doubling is ambiguous in a longer run, and before another part.
			out.WriteString("${" + Quote(run) + "}")
		case run != "":
			out.WriteString(run)
		case rest[0] == '\r' && !strings.HasPrefix(rest, "\r\n"):
			out.WriteString(`${"\r"}`)
			after = rest[1:]
		case out.Len() == 0 && strings.HasPrefix(rest, "\ufeff"):
			out.WriteString(`${"\ufeff"}`)
			after = rest[len("\ufeff"):]
		default:
			out.WriteByte(rest[0])
			after = rest[1:]
		}
		rest = after
	}
	return out.String()
}

// Quote writes s as a quoted HCL string.
func Quote(s string) string { return `"` + escape(s, true) + `"` }

func escape(s string, last bool) string {
	var out strings.Builder
	for i, r := range s {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case r == '\n':
			out.WriteString(`\n`)
		case (r == '$' || r == '%') && (i+1 == len(s) && !last || i+1 < len(s) && !isPlain(s[i+1])):
			fmt.Fprintf(&out, `\u%04x`, r)
		case unicode.IsPrint(r):
			out.WriteRune(r)
		case r > 0xffff:
			fmt.Fprintf(&out, `\U%08x`, r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// isPlain reports whether c can follow "$" or "%" with no effect on how HCL reads either.
func isPlain(c byte) bool {
	return c >= ' ' && c < unicode.MaxASCII && !strings.ContainsRune(`{$%"\`, rune(c))
}
