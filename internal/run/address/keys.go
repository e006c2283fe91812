package address

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

var (
	quotedText     = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	templateStarts = strings.NewReplacer("${", "$${", "%{", "%%{")
)

// Quote spells a string as an instance key, without the brackets.
func Quote(key string) string {
	var quoted strings.Builder
	for _, r := range templateStarts.Replace(key) {
		if unicode.IsControl(r) && !strings.ContainsRune("\n\r\t", r) {
			// HCL lacks Go's other short escapes.
			fmt.Fprintf(&quoted, `\u%04x`, r)
			continue
		}
		quoted.WriteString(strings.TrimSuffix(strconv.Quote(string(r))[1:], `"`))
	}
	return `"` + quoted.String() + `"`
}

// MapKeys passes the text of each of an address's string keys through change.
func MapKeys(address string, change func(string) string) string {
	return quotedText.ReplaceAllStringFunc(address, func(quoted string) string {
		key, err := strconv.Unquote(quoted)
		if err != nil {
			return change(quoted)
		}
		return Quote(change(templateEscapes.Replace(key)))
	})
}
