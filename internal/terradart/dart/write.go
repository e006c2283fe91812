package dart

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Quote writes a string literal that holds exactly s, on one line.
func Quote(s string) string {
	if strings.ContainsAny(s, `$\`) && !strings.ContainsFunc(s, func(r rune) bool { return r == '\'' || !unicode.IsPrint(r) }) {
		return "r'" + s + "'"
	}
	return "'" + Escape(s) + "'"
}

// Escape writes s for use between single quotes.
func Escape(s string) string {
	var out strings.Builder
	for _, r := range s {
		switch {
		case r == '\'' || r == '\\' || r == '$':
			out.WriteString(`\` + string(r))
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\t':
			out.WriteString(`\t`)
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, `\u{%x}`, r)
		}
	}
	return out.String()
}

// reserved also has the built-in identifiers and the names from dart:core that a local would hide.
var reserved = strings.Fields(`abstract as assert async await bool break case catch class const continue covariant
	default deferred do double dynamic else enum export extends extension external factory false final finally for get
	hashCode if implements import in int interface is late library mixin new noSuchMethod null num operator override
	part required rethrow return runtimeType set static super switch this throw toString true try typedef var void
	when while with yield`)

var publicName = regexp.MustCompile(`^[A-Za-z]\w*$`)

// IsName reports whether s can name a public variable.
func IsName(s string) bool { return publicName.MatchString(s) && !slices.Contains(reserved, s) }

// Code is an expression: Open, then Items with commas between them, then Close.
// Needs is for the writer to note what must be declared or imported for it.
type Code[Need any] struct {
	Open, Close string
	Items       []Code[Need]
	Needs       []Need
}

// After puts text before the expression.
func (c Code[Need]) After(text string) Code[Need] {
	c.Open = text + c.Open
	return c
}

// Needing adds to what the expression needs.
func (c Code[Need]) Needing(needs ...Need) Code[Need] {
	c.Needs = slices.Concat(c.Needs, needs)
	return c
}

// EachNeed visits the needs of the expression and of all within it.
func (c Code[Need]) EachNeed(visit func(Need)) {
	for _, need := range c.Needs {
		visit(need)
	}
	for _, item := range c.Items {
		item.EachNeed(visit)
	}
}

const lineWidth = 80

// Write lays the expression out much as `dart format` does, for a line that begins with indent.
func (c Code[Need]) Write(out *strings.Builder, indent string) {
	out.WriteString(c.Open)
	switch {
	case c.room(lineWidth-len(indent)-1) >= 0:
		for i, item := range c.Items {
			if i > 0 {
				out.WriteString(", ")
			}
			item.Write(out, "")
		}
	case len(c.Items) == 1 && c.Close == ")" && (c.Items[0].Open == "[" || c.Items[0].Open == "{"):
		c.Items[0].writeTall(out, indent, c.Items[0].Open)
		out.WriteString(c.Items[0].Close)
	default:
		c.writeTall(out, indent, "")
	}
	out.WriteString(c.Close)
}

func (c Code[Need]) writeTall(out *strings.Builder, indent, open string) {
	out.WriteString(open)
	for _, item := range c.Items {
		out.WriteString("\n  " + indent)
		item.Write(out, indent+"  ")
		out.WriteString(",")
	}
	if len(c.Items) > 0 {
		out.WriteString("\n" + indent)
	}
}

// room returns what is left of width after the expression on one line. It stops once that is negative.
func (c Code[Need]) room(width int) int {
	width -= len(c.Open) + len(c.Close) + len(", ")*max(0, len(c.Items)-1)
	for i := 0; i < len(c.Items) && width >= 0; i++ {
		width = c.Items[i].room(width)
	}
	return width
}
