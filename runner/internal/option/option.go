// Package option reads OpenTofu's command-line options. An option is one word: "-name" or "-name=value".
package option

import (
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/fspath"
)

// valued names the options that may have their value in the next word.
var valued = []string{
	"var", "var-file", "target", "target-file", "exclude", "exclude-file", "replace",
	"out", "generate-config-out", "parallelism", "lock-timeout", "state", "state-out", "backup",
	"backend-config", "from-module", "plugin-dir", "lockfile", "json-into", "deprecation",
}

// Join makes one word of each option and its value.
func Join(words []string) []string {
	var options []string
	for i := 0; i < len(words); i++ {
		option := words[i]
		if option == "" {
			continue // An empty word is how a configuration leaves an argument out.
		}
		lacksValue := Is(option, valued...) && !strings.Contains(option, "=")
		if lacksValue && i+1 < len(words) {
			i++
			option += "=" + words[i]
		}
		options = append(options, option)
	}
	return options
}

// IsOperand is true of a word that is no option, such as the file of a saved plan.
func IsOperand(word string) bool { return !strings.HasPrefix(word, "-") }

// Is reports whether the word is an option with one of the names.
func Is(word string, names ...string) bool {
	name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
	return !IsOperand(word) && slices.Contains(names, name)
}

// Value returns what follows the option's first "=".
func Value(option string) string {
	_, value, _ := strings.Cut(option, "=")
	return value
}

// Only returns the options that have one of the names.
func Only(options []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(options), func(option string) bool { return !Is(option, names...) })
}

// Without returns the words that are not options with one of the names.
func Without(options []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(options), func(option string) bool { return Is(option, names...) })
}

// Files returns the values of the options with the name, as absolute paths.
func Files(options []string, name, dir string) []string {
	var files []string
	for _, option := range Only(options, name) {
		files = append(files, fspath.Absolute(dir, Value(option)))
	}
	return files
}
