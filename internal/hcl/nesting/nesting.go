// Package nesting refuses HCL that would overflow the stack of HCL's recursive parsers.
// Go cannot recover from that, so users' text passes through this package before it is parsed.
package nesting

import (
	"bytes"
	"errors"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// These errors say which limit was passed. Callers word them for their own users.
var (
	ErrTooDeep      = errors.New("nesting too deep")
	ErrChainTooLong = errors.New("expression too long")
	ErrTextTooLong  = errors.New("text too long")
)

// Limits bound the syntax of one file or template.
type Limits struct {
	// Depth bounds the brackets and quotes that are open at once.
	Depth int
	// Chain bounds the links of one expression, together with those of the expressions
	// around it. Operators nest in the syntax tree without any bracket.
	Chain int
	// IsLink says which tokens count toward Chain. It must hold wherever IsOperator does.
	IsLink func(hclsyntax.TokenType) bool
	// TextWork bounds the bytes that the parser copies, as it joins the lines of a template
	// one at a time. It may be 0 if IsLink counts those lines.
	TextWork int64
}

// IsOperator reports whether a token can deepen the syntax tree of the expression that it
// stands in: an operator, an index or a template directive.
func IsOperator(token hclsyntax.TokenType) bool {
	switch token {
	case hclsyntax.TokenOBrack, hclsyntax.TokenTemplateControl, hclsyntax.TokenQuestion,
		hclsyntax.TokenBang, hclsyntax.TokenAnd, hclsyntax.TokenOr,
		hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash, hclsyntax.TokenPercent,
		hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual,
		hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq, hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq:
		return true
	default:
		return false
	}
}

// CheckConfig checks a file in the native syntax. With an error, it returns where the limit was passed.
func (l Limits) CheckConfig(src []byte, path string) (hcl.Range, error) {
	if l.isPlain(src) {
		return hcl.Range{}, nil
	}
	tokens, _ := hclsyntax.LexConfig(src, path, hcl.InitialPos) // The parser reports syntax errors.
	return l.CheckTokens(tokens)
}

// isPlain reports whether src is too small to reach a limit. Most files are, which spares them a second lexing.
func (l Limits) isPlain(src []byte) bool {
	brackets := 0
	for _, bracket := range []string{"(", "[", "{"} {
		brackets += bytes.Count(src, []byte(bracket))
	}
	// One bracket can stand for two levels, as in "${.
	return brackets <= l.Depth/2 && len(src) <= l.Chain
}

// level is an open bracket or quote, or else the top of the file.
type level struct {
	// links counts those of the current expression, at this level and all around it.
	links int
	// text counts the bytes so far of the template that is open at this level.
	text int64
}

// partBytes is what the parser moves for each part of a template, besides its text.
const partBytes = 16

// CheckTokens checks what the caller has lexed. With an error, it returns where the limit was passed.
func (l Limits) CheckTokens(tokens hclsyntax.Tokens) (hcl.Range, error) {
	var (
		current  level
		outer    []level
		textWork int64
	)
	for _, token := range tokens {
		if l.IsLink(token.Type) {
			current.links++
		}
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenOQuote,
			hclsyntax.TokenOHeredoc, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			outer = append(outer, current)
			current.text = 0
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenCQuote,
			hclsyntax.TokenCHeredoc, hclsyntax.TokenTemplateSeqEnd:
			if len(outer) > 0 {
				current = outer[len(outer)-1]
				outer = outer[:len(outer)-1]
			}
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			// A new expression starts, with only the links of those around it.
			current.links = 0
			if len(outer) > 0 {
				current.links = outer[len(outer)-1].links
			}
		case hclsyntax.TokenStringLit, hclsyntax.TokenQuotedLit:
			current.text += int64(len(token.Bytes)) + partBytes
			textWork += current.text
		default:
		}
		switch {
		case len(outer) > l.Depth:
			return token.Range, ErrTooDeep
		case current.links > l.Chain:
			return token.Range, ErrChainTooLong
		case l.TextWork > 0 && textWork > l.TextWork:
			return token.Range, ErrTextTooLong
		}
	}
	return hcl.Range{}, nil
}
