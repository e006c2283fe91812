package option

import (
	"os"
	"strconv"
	"strings"

	"github.com/mcpenv/mcpenv/internal/run"
)

// ScopeOf returns what the options of a plan in dir limit it to, or add to it.
func ScopeOf(options []string, dir string) (scope run.Scope, err error) {
	if scope.Target, err = addresses(options, "target", dir); err != nil {
		return scope, err
	}
	if scope.Exclude, err = addresses(options, "exclude", dir); err != nil {
		return scope, err
	}
	scope.Replace = values(options, "replace")
	for _, option := range Only(options, "refresh-only") {
		isOn, _ := strconv.ParseBool(Value(option)) // OpenTofu refuses a value that is neither.
		scope.RefreshOnly = isOn || !strings.Contains(option, "=")
	}
	return scope, nil
}

func values(options []string, name string) []string {
	var found []string
	for _, option := range Only(options, name) {
		found = append(found, Value(option))
	}
	return found
}

// addresses returns the values of an option, and the lines of the files that its -file form names.
func addresses(options []string, name, dir string) ([]string, error) {
	found := values(options, name)
	for _, file := range Files(options, name+"-file", dir) {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(content)) {
			if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
				found = append(found, line)
			}
		}
	}
	return found, nil
}
