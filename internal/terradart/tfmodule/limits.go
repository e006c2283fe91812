package tfmodule

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

const (
	// MaxSourceBytes bounds the text that Parse may be given.
	MaxSourceBytes = 1 << 20
	// MaxInstances bounds a count or for_each that is unrolled.
	MaxInstances = 256

	maxNesting = 100
	// maxLinks bounds the operators, indexes and template lines of one expression. HCL's parser
	// recurses over the first two, and copies the text so far for each line.
	maxLinks = 10_000
	// maxDigits bounds a number's length and its exponent's value, since numbers are written out in full.
	maxDigits = 999
	// maxWork bounds the text that unrolling makes, in bytes. Answering takes about 25 times as much memory.
	maxWork     = 8 << 20
	maxProblems = 20
)

// ErrTooLarge says that a Resolver has made all the text that it may.
var ErrTooLarge = fmt.Errorf("source expands to more than %d MiB; migrate it in parts", maxWork>>20)

var errLongNumber = fmt.Errorf("a number has more than %d digits", maxDigits)

// withinLimits runs before HCL's parser, because Go cannot recover from a stack overflow.
func withinLimits(tokens hclsyntax.Tokens) (hclsyntax.Token, error) {
	// links[i] counts those of the expressions that are open down to depth i.
	links := []int{0, 0}
	for _, token := range tokens {
		top := len(links) - 1
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenOQuote,
			hclsyntax.TokenOHeredoc, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			if token.Type != hclsyntax.TokenOBrace && token.Type != hclsyntax.TokenOQuote {
				links[top]++
			}
			links = append(links, links[top])
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenCQuote,
			hclsyntax.TokenCHeredoc, hclsyntax.TokenTemplateSeqEnd:
			links = links[:max(2, top)]
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			links[top] = links[top-1]
		case hclsyntax.TokenNumberLit:
			if isLongNumber(token.Bytes) {
				return token, errLongNumber
			}
		case hclsyntax.TokenIdent, hclsyntax.TokenNewline, hclsyntax.TokenComment:
		default:
			links[top]++
		}
		if len(links) > maxNesting+2 {
			return token, errTooDeep
		}
		if links[len(links)-1] > maxLinks {
			return token, fmt.Errorf("an expression has more than %d operators or lines of text", maxLinks)
		}
	}
	return hclsyntax.Token{}, nil
}

var errTooDeep = fmt.Errorf("brackets and quotes nest deeper than %d", maxNesting)

func isLongNumber(number []byte) bool {
	_, exponent, _ := bytes.Cut(bytes.ToLower(number), []byte("e"))
	return len(number) > maxDigits || len(bytes.TrimLeft(exponent, "+-0")) > len("999")
}

var hugeExponent = regexp.MustCompile(`^[-+.\d]+[eEpP][-+]?\d{4}`)

// convertsSlowly reports whether arithmetic on a value would first make a huge number of it.
func convertsSlowly(value cty.Value) bool {
	return value.Type() == cty.String && !value.IsNull() && (len(value.AsString()) > maxDigits || hugeExponent.MatchString(value.AsString()))
}

// jsonTooDeep counts brackets outside strings, whether or not the text is valid. As in HCL's
// scanner, a control character ends a string.
func jsonTooDeep(source string) bool {
	depth, quoted := 0, false
	for i := 0; i < len(source) && depth <= maxNesting; i++ {
		switch c := source[i]; {
		case quoted && c == '\\':
			i++
		case quoted:
			quoted = c != '"' && c >= ' '
		case c == '"':
			quoted = true
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth = max(0, depth-1)
		}
	}
	return depth > maxNesting
}
