package tfmodule

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/hcl/nesting"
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

var (
	errTooDeep    = fmt.Errorf("brackets and quotes nest deeper than %d", maxNesting)
	errLongChain  = fmt.Errorf("an expression has more than %d operators or lines of text", maxLinks)
	errLongNumber = fmt.Errorf("a number has more than %d digits", maxDigits)
)

var syntaxLimits = nesting.Limits{Depth: maxNesting, Chain: maxLinks, IsLink: isLink}

// isLink counts more than operators: also calls, attribute steps, interpolations and each line of text.
func isLink(token hclsyntax.TokenType) bool {
	switch token {
	case hclsyntax.TokenIdent, hclsyntax.TokenNumberLit, hclsyntax.TokenNewline, hclsyntax.TokenComment,
		hclsyntax.TokenComma, hclsyntax.TokenEqual, hclsyntax.TokenOBrace, hclsyntax.TokenOQuote,
		hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenCQuote,
		hclsyntax.TokenCHeredoc, hclsyntax.TokenTemplateSeqEnd:
		return false
	default:
		return true
	}
}

// checkLimits returns the first place at which tokens pass a limit. It must run before HCL's parser.
func checkLimits(tokens hclsyntax.Tokens) (hcl.Range, error) {
	longNumber := slices.IndexFunc(tokens, func(token hclsyntax.Token) bool {
		return token.Type == hclsyntax.TokenNumberLit && isLongNumber(token.Bytes)
	})
	earlier := tokens
	if longNumber >= 0 {
		earlier = tokens[:longNumber]
	}
	at, err := syntaxLimits.CheckTokens(earlier)
	switch {
	case errors.Is(err, nesting.ErrTooDeep):
		return at, errTooDeep
	case err != nil:
		return at, errLongChain
	case longNumber >= 0:
		return tokens[longNumber].Range, errLongNumber
	}
	return hcl.Range{}, nil
}

// checkJSONLimits leaves the strings to checkLimits, because only some are templates.
func checkJSONLimits(source []byte) error {
	err := syntaxLimits.CheckJSON(source, nil)
	if errors.Is(err, nesting.ErrTooDeep) {
		return errTooDeep
	}
	return err
}

func isLongNumber(number []byte) bool {
	_, exponent, _ := bytes.Cut(bytes.ToLower(number), []byte("e"))
	return len(number) > maxDigits || len(bytes.TrimLeft(exponent, "+-0")) > len("999")
}

var hugeExponent = regexp.MustCompile(`^[-+.\d]+[eEpP][-+]?\d{4}`)

// convertsSlowly reports whether arithmetic on a value would first make a huge number of it.
func convertsSlowly(value cty.Value) bool {
	if value.Type() != cty.String || value.IsNull() {
		return false
	}
	text := value.AsString()
	return len(text) > maxDigits || hugeExponent.MatchString(text)
}
