package dart

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	punctuation tokenKind = iota
	word
	number
	text
)

// Token is a word, a number, a whole string literal or a mark.
type Token struct {
	Text   string
	offset int
	// span is the distance from an opening bracket to its partner.
	span int
	kind tokenKind
}

// Tokens is a run of tokens. Its methods are safe on any run, an empty one too.
type Tokens []Token

// At returns the text of token i, or "" outside the run.
func (t Tokens) At(i int) string {
	if i < 0 || i >= len(t) {
		return ""
	}
	return t[i].Text
}

// Word cuts a leading identifier or keyword. Without one it returns "" and t.
func (t Tokens) Word() (string, Tokens) {
	if len(t) == 0 || t[0].kind != word {
		return "", t
	}
	return t[0].Text, t[1:]
}

// Cut removes the given leading tokens, if all are there.
func (t Tokens) Cut(texts ...string) (Tokens, bool) {
	for i, text := range texts {
		if t.At(i) != text {
			return t, false
		}
	}
	return t[len(texts):], true
}

// Skip removes any of the given tokens from the front.
func (t Tokens) Skip(texts ...string) Tokens {
	for len(t) > 0 && slices.Contains(texts, t[0].Text) {
		t = t[1:]
	}
	return t
}

// Is reports whether the run is just these tokens.
func (t Tokens) Is(texts ...string) bool {
	rest, ok := t.Cut(texts...)
	return ok && len(rest) == 0
}

// Group cuts a leading pair of brackets that starts with open.
func (t Tokens) Group(open string) (inside, rest Tokens, ok bool) {
	if t.At(0) != open || t[0].span >= len(t) {
		return nil, t, false
	}
	return t[1:t[0].span], t[t[0].span+1:], true
}

// Index finds the first of the given tokens outside brackets, or returns -1.
func (t Tokens) Index(texts ...string) int {
	for i := 0; i < len(t); i += t[i].span + 1 {
		if slices.Contains(texts, t[i].Text) {
			return i
		}
	}
	return -1
}

// Split cuts at each separator outside brackets and type arguments. A trailing separator adds nothing.
func (t Tokens) Split(separator string) []Tokens {
	var parts []Tokens
	start := 0
	for i := 0; i < len(t); i += t[i].span + 1 {
		switch t[i].Text {
		case separator:
			parts = append(parts, t[start:i])
			start = i + 1
		case "<":
			if end := t[i:].angleEnd(); end > 0 {
				i += end
			}
		}
	}
	if start < len(t) {
		parts = append(parts, t[start:])
	}
	return parts
}

// maxTypeTokens keeps the search for a closing ">" short where "<" is a comparison.
const maxTypeTokens = 200

// angleEnd returns where the leading list of type arguments ends, or 0.
func (t Tokens) angleEnd() int {
	depth := 0
	for i := 0; i < min(len(t), maxTypeTokens) && t[0].Text == "<"; i += t[i].span + 1 {
		switch t[i].Text {
		case "<":
			depth++
		case ">":
			depth--
			if depth == 0 {
				return i
			}
		case ",", "?", ".", "(":
		default:
			if t[i].kind != word {
				return 0
			}
		}
	}
	return 0
}

// SkipTypeArguments removes a leading <…>.
func (t Tokens) SkipTypeArguments() Tokens {
	if end := t.angleEnd(); end > 0 {
		return t[end+1:]
	}
	return t
}

// Argument is one argument of a call. A positional one has no name.
type Argument struct {
	Name  string
	Value Tokens
}

// Call reads a run that is one call, such as TfRef.attribute<T>(a, b), and names it without type arguments.
func (t Tokens) Call() (callee string, arguments []Argument, ok bool) {
	callee, t = t.Skip("const").Word()
	t = t.SkipTypeArguments()
	if t.At(0) == "." {
		var member string
		member, t = t[1:].Word()
		callee += "." + member
	}
	inside, rest, ok := t.SkipTypeArguments().Group("(")
	if !ok || callee == "" || len(rest) > 0 {
		return "", nil, false
	}
	return callee, inside.arguments(), true
}

func (t Tokens) arguments() (arguments []Argument) {
	for _, part := range t.Split(",") {
		if name, rest := part.Word(); name != "" && rest.At(0) == ":" {
			arguments = append(arguments, Argument{name, rest[1:]})
		} else {
			arguments = append(arguments, Argument{Value: part})
		}
	}
	return arguments
}

// Collection reads a run that is one list, set or map literal opened by open, and returns its elements.
func (t Tokens) Collection(open string) ([]Tokens, bool) {
	inside, rest, ok := t.Skip("const").SkipTypeArguments().Group(open)
	if !ok || len(rest) > 0 {
		return nil, false
	}
	return inside.Split(","), true
}

// IsNumber reports whether the run is one number.
func (t Tokens) IsNumber() bool { return len(t) == 1 && t[0].kind == number }

// StringValue returns the value of a run of adjacent string literals without interpolation.
func (t Tokens) StringValue() (string, bool) {
	var value strings.Builder
	for _, token := range t {
		if token.kind != text || !unquote(&value, token.Text) {
			return "", false
		}
	}
	return value.String(), len(t) > 0
}

func unquote(value *strings.Builder, literal string) bool {
	raw, quote := stringOpening(literal)
	body := strings.TrimPrefix(literal, "r")
	body = body[len(quote) : len(body)-len(quote)]
	if first, rest, ok := strings.Cut(body, "\n"); ok && strings.TrimSpace(first) == "" {
		body = rest
	}
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case raw || c != '\\' && c != '$':
			value.WriteByte(c)
		case c == '$':
			return false
		default:
			r, size := unescape(body[i+1:])
			if size == 0 {
				return false
			}
			value.WriteRune(r)
			i += size
		}
	}
	return true
}

// unescape reads what follows a backslash. A size of 0 means that it is malformed.
func unescape(s string) (r rune, size int) {
	r, size = utf8.DecodeRuneInString(s)
	if i := strings.IndexRune("nrtbfv", r); i >= 0 {
		return rune("\n\r\t\b\f\v"[i]), 1
	}
	var digits string
	switch end := strings.IndexByte(s[:min(len(s), len("u{10FFFF}"))], '}'); {
	case r != 'x' && r != 'u':
		return r, size
	case strings.HasPrefix(s, "u{") && end > 0:
		digits, size = s[2:end], end+1
	case r == 'x' && len(s) >= 3:
		digits, size = s[1:3], 3
	case r == 'u' && len(s) >= 5:
		digits, size = s[1:5], 5
	}
	code, err := strconv.ParseUint(digits, 16, 21)
	if err != nil || !utf8.ValidRune(rune(code)) {
		return 0, 0
	}
	return rune(code), size
}
