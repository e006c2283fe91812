package terragrunt

import (
	"errors"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/mcpenv/mcpenv/internal/hcl/nesting"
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
)

// syntaxLimits are those of every file and template that the evaluator parses.
var syntaxLimits = nesting.Limits{
	Depth:    maxNesting,
	Chain:    maxOperators,
	IsLink:   nesting.IsOperator,
	TextWork: 10_000_000_000,
}

// checkSymbols bounds the tokens of a file before HCL makes them, at some
// hundreds of bytes each. It counts those in strings and comments too.
func checkSymbols(src []byte, path string) hcl.Diagnostics {
	if len(src) <= maxSymbols || countSymbols(src) <= maxSymbols {
		return nil
	}
	return errorAt(startOf(path), "File too large",
		"The limit is %d words and symbols in a file. Move data to a file that jsondecode reads.", maxSymbols)
}

// countSymbols counts each word once, and each other byte that is not a space or a tab.
func countSymbols(src []byte) int {
	symbols, inWord := 0, false
	for _, c := range src {
		isBlank := c == ' ' || c == '\t'
		isLetter := c >= utf8.RuneSelf || c == '_' || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))
		continuesWord := isLetter && inWord
		if !isBlank && !continuesWord {
			symbols++
		}
		inWord = isLetter
	}
	return symbols
}

func checkNativeNesting(src []byte, path string) hcl.Diagnostics {
	return explainNesting(syntaxLimits.CheckConfig(src, path))
}

func checkJSONNesting(src []byte, path string) hcl.Diagnostics {
	err := syntaxLimits.CheckJSON(src, func(text string) error {
		if len(text) <= maxNesting {
			return nil
		}
		if diags := checkTemplate([]byte(text), path); diags != nil {
			return diags
		}
		return nil
	})
	if diags, ok := errors.AsType[hcl.Diagnostics](err); ok {
		return diags
	}
	if invalid, ok := errors.AsType[*nesting.InvalidJSONError](err); ok {
		return errorAt(startOf(path), "Invalid JSON", "At byte %d: %v.", invalid.Offset, invalid.Cause)
	}
	return explainNesting(startOf(path), err)
}

// checkTemplate applies the limits of a file to a template.
func checkTemplate(src []byte, path string) hcl.Diagnostics {
	if diags := checkSymbols(src, path); diags != nil {
		return diags
	}
	tokens, _ := hclsyntax.LexTemplate(src, path, hcl.InitialPos) // The parser reports syntax errors.
	return explainNesting(syntaxLimits.CheckTokens(tokens))
}

// explainNesting words an error of syntaxLimits for the author of the file.
func explainNesting(at hcl.Range, err error) hcl.Diagnostics {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, nesting.ErrChainTooLong):
		return errorAt(at, "Expression too long",
			"The limit is %d operators in one expression. Split it into locals.", maxOperators)
	case errors.Is(err, nesting.ErrTextTooLong):
		return errorAt(at, "Text too long",
			"The limit is about 30,000 lines or 1 MB of heredoc or template text. Move it to a file that file() reads.")
	default:
		return errorAt(at, "Nesting too deep", "The limit is %d levels of brackets and quotes.", maxNesting)
	}
}
