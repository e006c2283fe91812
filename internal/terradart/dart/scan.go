// Package dart reads the declarations of Dart source and writes Dart expressions.
// It knows the language's shape, and nothing of TerraDart.
package dart

import (
	"fmt"
	"strings"
)

// MaxNesting bounds brackets, type arguments and interpolations within each other.
const MaxNesting = 100

// operators are those of several characters that a reader tells apart. ">>" is
// not among them, since it also closes two lists of type arguments.
var operators = []string{"...", "=>", "==", "!=", "&&", "||", "??"}

type scanner struct {
	source string
	at     int
}

// Scan splits source into tokens and pairs their brackets. Comments are dropped.
func Scan(source string) (Tokens, error) {
	s := scanner{source: source}
	s.at = len(source) - len(strings.TrimPrefix(source, "\ufeff"))
	tokens := make(Tokens, 0, len(source)/16)
	var open []int
	for {
		token, err := s.next(0)
		if err != nil {
			return nil, err
		}
		switch token.Text {
		case "":
			if len(open) > 0 {
				return nil, s.errorAt(tokens[open[0]].offset, "this bracket is never closed")
			}
			return tokens, nil
		case "(", "[", "{":
			open = append(open, len(tokens))
			if len(open) > MaxNesting {
				return nil, s.errorAt(token.offset, "brackets nest deeper than %d", MaxNesting)
			}
		case ")", "]", "}":
			if len(open) == 0 || closers[tokens[open[len(open)-1]].Text] != token.Text {
				return nil, s.errorAt(token.offset, "%s closes nothing", token.Text)
			}
			opener := open[len(open)-1]
			tokens[opener].span, open = len(tokens)-opener, open[:len(open)-1]
		}
		tokens = append(tokens, token)
	}
}

var closers = map[string]string{"(": ")", "[": "]", "{": "}"}

func (s *scanner) errorAt(offset int, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", 1+strings.Count(s.source[:offset], "\n"), fmt.Sprintf(format, args...))
}

// next returns a token with no text at the end. depth counts the interpolations around it.
func (s *scanner) next(depth int) (Token, error) {
	if err := s.skipSpace(); err != nil || s.at == len(s.source) {
		return Token{}, err
	}
	start, rest, kind := s.at, s.source[s.at:], punctuation
	switch c := rest[0]; {
	case isQuote(c) || c == 'r' && len(rest) > 1 && isQuote(rest[1]):
		kind = text
		if err := s.skipString(depth); err != nil {
			return Token{}, err
		}
	case isDigit(c):
		kind = number
		s.skipWord()
		if s.at+1 < len(s.source) && s.source[s.at] == '.' && isDigit(s.source[s.at+1]) {
			s.at++
			s.skipWord()
		}
	case isWord(c):
		kind = word
		s.skipWord()
	default:
		s.at++
		for _, operator := range operators {
			if operator[0] == c && strings.HasPrefix(rest, operator) {
				s.at = start + len(operator)
			}
		}
	}
	return Token{Text: s.source[start:s.at], kind: kind, offset: start}, nil
}

func isQuote(c byte) bool { return c == '\'' || c == '"' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isWord(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' || c == '$' || isDigit(c)
}

func (s *scanner) skipWord() {
	for s.at < len(s.source) && isWord(s.source[s.at]) {
		s.at++
	}
}

func (s *scanner) skipSpace() error {
	for s.at < len(s.source) {
		switch rest := s.source[s.at:]; {
		case rest[0] == ' ' || rest[0] == '\n' || rest[0] == '\t' || rest[0] == '\r':
			s.at++
		case strings.HasPrefix(rest, "//"):
			end := strings.IndexAny(rest, "\r\n")
			if end < 0 {
				end = len(rest)
			}
			s.at += end
		case strings.HasPrefix(rest, "/*"):
			if err := s.skipBlockComment(); err != nil {
				return err
			}
		default:
			return nil
		}
	}
	return nil
}

// Dart's block comments nest.
func (s *scanner) skipBlockComment() error {
	start := s.at
	for depth := 0; s.at+1 < len(s.source); {
		switch s.source[s.at : s.at+2] {
		case "/*":
			depth++
			s.at += 2
		case "*/":
			s.at += 2
			depth--
			if depth == 0 {
				return nil
			}
		default:
			s.at++
		}
	}
	return s.errorAt(start, "this comment is never closed")
}

// stringOpening returns how a string literal is delimited.
func stringOpening(literal string) (raw bool, quote string) {
	literal, raw = strings.CutPrefix(literal, "r")
	if len(literal) >= 3 && literal[1] == literal[0] && literal[2] == literal[0] {
		return raw, literal[:3]
	}
	return raw, literal[:1]
}

func (s *scanner) skipString(depth int) error {
	start := s.at
	raw, quote := stringOpening(s.source[start:])
	s.at += len(quote)
	if raw {
		s.at++
	}
	for s.at < len(s.source) {
		switch rest := s.source[s.at:]; {
		case strings.HasPrefix(rest, quote):
			s.at += len(quote)
			return nil
		case len(quote) == 1 && (rest[0] == '\n' || rest[0] == '\r'):
			s.at = len(s.source)
		case !raw && rest[0] == '\\':
			s.at += 2
		case !raw && strings.HasPrefix(rest, "${"):
			s.at += 2
			if err := s.skipInterpolation(depth + 1); err != nil {
				return err
			}
		default:
			s.at++
		}
	}
	return s.errorAt(start, "this string is never closed")
}

func (s *scanner) skipInterpolation(depth int) error {
	start := s.at
	if depth > MaxNesting {
		return s.errorAt(start, "interpolations nest deeper than %d", MaxNesting)
	}
	for braces := 1; braces > 0; {
		token, err := s.next(depth)
		if err != nil {
			return err
		}
		switch token.Text {
		case "":
			return s.errorAt(start, "this interpolation is never closed")
		case "{":
			braces++
		case "}":
			braces--
		}
	}
	return nil
}
