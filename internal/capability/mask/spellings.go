package mask

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// spellings yields the texts of at least MinLength bytes that give secret
// away: all of it and each of its lines, as they are and quoted. It may repeat one.
func spellings(secret string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, part := range parts(secret) {
			for _, spelling := range quotings(part) {
				if !yield(spelling) {
					return
				}
			}
		}
	}
}

func parts(secret string) []string {
	var all []string
	for _, whole := range append(credentialsIn(secret), secret) {
		// HCL normalizes its strings.
		for _, form := range slices.Compact([]string{whole, norm.NFC.String(whole)}) {
			all = append(all, form, strings.TrimSpace(form))
			for line := range strings.Lines(form) {
				all = append(all, strings.TrimSpace(line))
			}
		}
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(part string) bool { return len(part) < MinLength })
}

// quotingDepth covers JSON inside a JSON string, and a plan or a message that
// quotes that again. Each level multiplies the work, so a long text gets one less.
func quotingDepth(text string) int {
	const longText = 16 << 10
	if len(text) > longText {
		return 2
	}
	return 3
}

// quoters return what stands between the quotation marks.
var quoters = []func(string) string{
	func(text string) string { return quoteJSON(text, true) },
	func(text string) string { return quoteJSON(text, false) },
	quoteGo,
	quoteHCL,
	// The console escapes templates in what Go has quoted.
	func(text string) string { return templateEscapes.Replace(quoteGo(text)) },
}

// quotings returns text and its distinct quoted forms.
func quotings(text string) []string {
	all := []string{text}
	if !strings.ContainsFunc(text, mayBeEscaped) {
		return all
	}
	quotedUpTo := 0
	for range quotingDepth(text) {
		latest := all[quotedUpTo:]
		quotedUpTo = len(all)
		for _, inner := range latest {
			for _, quote := range quoters {
				if quoted := quote(inner); !slices.Contains(all, quoted) {
					all = append(all, quoted)
				}
			}
		}
	}
	return all
}

func mayBeEscaped(r rune) bool {
	return r < ' ' || r > '~' || strings.ContainsRune(`"\<>&{`, r)
}

func quoteJSON(text string, escapeHTML bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // a string always encodes
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}

func quoteGo(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

var templateEscapes = strings.NewReplacer("${", "$${", "%{", "%%{")

// quoteHCL differs from Go in templates, and in having no \x, \a, \b, \f or \v.
func quoteHCL(text string) string {
	var quoted strings.Builder
	for _, r := range templateEscapes.Replace(text) {
		switch {
		case strings.ContainsRune("\n\r\t\"\\", r):
			quoted.WriteString(quoteGo(string(r)))
		case unicode.IsPrint(r):
			quoted.WriteRune(r)
		case r <= 0xffff:
			fmt.Fprintf(&quoted, `\u%04x`, r)
		default:
			fmt.Fprintf(&quoted, `\U%08x`, r)
		}
	}
	return quoted.String()
}
