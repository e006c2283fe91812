package terragrunt

import (
	"bytes"
	"encoding/json"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/mcpenv/mcpenv/internal/terragrunt/meter"
)

const (
	maxFileBytes = 16 << 20
	maxNesting   = meter.MaxNesting
	maxOperators = 10_000
	maxSymbols   = 2_000_000
	maxReadDepth = 64
	// maxHashedBytes bounds a file that is only hashed, such as a function's archive.
	maxHashedBytes = 512 << 20
	// maxTextWork bounds the bytes that HCL's parser copies: it joins a template's lines one at a time.
	maxTextWork = 10_000_000_000
)

// checkSymbols bounds the tokens of a file before HCL makes them, at some
// hundreds of bytes each. It counts those in strings and comments too.
func checkSymbols(src []byte, path string) hcl.Diagnostics {
	if len(src) <= maxSymbols {
		return nil
	}
	symbols, inWord := 0, false
	for _, c := range src {
		letter := c >= utf8.RuneSelf || c == '_' || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))
		if c != ' ' && c != '\t' && (!letter || !inWord) {
			symbols++
		}
		inWord = letter
	}
	if symbols > maxSymbols {
		return errorAt(hcl.Range{Filename: path, Start: hcl.InitialPos, End: hcl.InitialPos}, "File too large",
			"The limit is %d words and symbols in a file. Move data to a file that jsondecode reads.", maxSymbols)
	}
	return nil
}

// checkSyntaxDepth refuses what would overflow the stack of HCL's recursive
// parser, which Go cannot recover from.
func checkSyntaxDepth(src []byte, path string) hcl.Diagnostics {
	// Most files are too plain to reach a limit, and are spared a second lexing.
	openers := 0
	for _, opener := range []string{"(", "[", "{"} {
		openers += bytes.Count(src, []byte(opener))
	}
	if openers <= maxNesting/2 && len(src) <= maxOperators {
		return nil
	}
	tokens, _ := hclsyntax.LexConfig(src, path, hcl.InitialPos) // the parser reports these
	return checkTokenDepth(tokens)
}

func checkTokenDepth(tokens hclsyntax.Tokens) hcl.Diagnostics {
	// Operators nest in the syntax tree without brackets, so each open bracket
	// counts those of its current expression.
	operators, total := []int{0}, 0
	// text holds the bytes so far of the template that is open at each depth.
	var text [maxNesting + 2]int64
	var textWork int64
	for _, token := range tokens {
		top := len(operators) - 1
		switch token.Type {
		case hclsyntax.TokenStringLit, hclsyntax.TokenQuotedLit:
			const partBytes = 16
			text[top] += int64(len(token.Bytes)) + partBytes
			if textWork += text[top]; textWork > maxTextWork {
				return errorAt(token.Range, "Text too long", "The limit is about 30,000 lines or 1 MB of heredoc or template text. Move it to a file that file() reads.")
			}
		case hclsyntax.TokenOBrace, hclsyntax.TokenOParen, hclsyntax.TokenOQuote, hclsyntax.TokenOHeredoc, hclsyntax.TokenTemplateInterp:
			operators = append(operators, 0)
		case hclsyntax.TokenOBrack, hclsyntax.TokenTemplateControl:
			operators[top]++
			total++
			operators = append(operators, 0)
		case hclsyntax.TokenCBrace, hclsyntax.TokenCParen, hclsyntax.TokenCQuote, hclsyntax.TokenCHeredoc, hclsyntax.TokenTemplateSeqEnd, hclsyntax.TokenCBrack:
			if top > 0 {
				total -= operators[top]
				operators = operators[:top]
			}
			text[top] = 0
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			total -= operators[top]
			operators[top] = 0
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash,
			hclsyntax.TokenPercent, hclsyntax.TokenQuestion, hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenEqualOp,
			hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq, hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq:
			operators[top]++
			total++
		default:
		}
		if len(operators) > maxNesting+1 {
			return tooDeep(token.Range)
		}
		if total > maxOperators {
			return errorAt(token.Range, "Expression too long", "The limit is %d operators in one expression. Split it into locals.", maxOperators)
		}
	}
	return nil
}

// checkJSONDepth is checkSyntaxDepth for JSON, whose strings are templates.
func checkJSONDepth(src []byte, path string) hcl.Diagnostics {
	start := hcl.Range{Filename: path, Start: hcl.InitialPos, End: hcl.InitialPos}
	decoder := json.NewDecoder(bytes.NewReader(src))
	decoder.UseNumber()
	for depth := 0; ; {
		token, err := decoder.Token()
		if err != nil {
			// HCL's parser reads on after a syntax error, so the rest counts too.
			rest := src[decoder.InputOffset():]
			if depth+bytes.Count(rest, []byte("["))+bytes.Count(rest, []byte("{")) > maxOperators {
				return errorAt(start, "Invalid JSON", "At byte %d: %v.", decoder.InputOffset(), err)
			}
			return nil
		}
		switch token {
		case json.Delim('['), json.Delim('{'):
			if depth++; depth > maxNesting {
				return tooDeep(start)
			}
		case json.Delim(']'), json.Delim('}'):
			depth--
		}
		if text, ok := token.(string); ok && len(text) > maxNesting {
			if diags := checkTemplateDepth([]byte(text), path); diags != nil {
				return diags
			}
		}
	}
}

func checkTemplateDepth(src []byte, path string) hcl.Diagnostics {
	if diags := checkSymbols(src, path); diags != nil {
		return diags
	}
	tokens, _ := hclsyntax.LexTemplate(src, path, hcl.InitialPos) // the parser reports these
	return checkTokenDepth(tokens)
}

func tooDeep(at hcl.Range) hcl.Diagnostics {
	return errorAt(at, "Nesting too deep", "The limit is %d levels of brackets and quotes.", maxNesting)
}
