package estate

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

const (
	filtersFile    = ".terragrunt-filters"
	maxQueryLength = 4096
)

// filter is one query: each term applies to the result of the one before.
type filter []*term

// term selects the units that its atom matches, and their relatives in the graph.
type term struct {
	// Exactly one of negated and key is set.
	negated    *term
	key, value string
	// The key says which of these the value was parsed into.
	glob      glob
	path      pathGlob
	revisions *gitRange
	// dependents and dependencies are how many steps to follow.
	dependents, dependencies int
	withoutTargets           bool
}

// loadFilters parses the query's filters, and the defaults in its working directory.
func loadFilters(ev *terragrunt.Evaluator, q Query) ([]filter, error) {
	filters, err := parseFilters(q.Filter)
	if err != nil {
		return nil, err
	}
	defaults, err := ev.ReadFile(filepath.Join(q.WorkingDir, filtersFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if slices.Contains(defaults, 0) {
		return nil, fmt.Errorf("%s holds zero bytes, as UTF-16 does: save it as UTF-8", filtersFile)
	}
	text := strings.TrimPrefix(string(defaults), "\ufeff")
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		f, err := parseFilter(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: filter %.100q: %w", filtersFile, i+1, line, err)
		}
		filters = append(filters, f)
	}
	return filters, nil
}

// CheckFilter reports the first of the queries that does not parse.
func CheckFilter(queries []string) error {
	_, err := parseFilters(queries)
	return err
}

func parseFilters(queries []string) ([]filter, error) {
	var filters []filter
	for _, text := range queries {
		f, err := parseFilter(text)
		if err != nil {
			return nil, fmt.Errorf("filter %.100q: %w", text, err)
		}
		filters = append(filters, f)
	}
	return filters, nil
}

func parseFilter(text string) (filter, error) {
	if len(text) > maxQueryLength {
		return nil, fmt.Errorf("the limit is %d bytes", maxQueryLength)
	}
	var f filter
	start := 0
	// A bar ends a term, unless it stands in a path between braces.
	braced := false
	for i, c := range text + "|" {
		switch c {
		case '{':
			braced = true
		case '}':
			braced = false
		}
		if c != '|' || braced {
			continue
		}
		t, err := parseTerm(text[start:i])
		if err != nil {
			return nil, err
		}
		f = append(f, t)
		start = i + 1
	}
	if braced {
		return nil, errors.New("a { is not closed")
	}
	return f, nil
}

var (
	dependentsPrefix   = regexp.MustCompile(`^(\d*)\.\.\.`)
	dependenciesSuffix = regexp.MustCompile(`\.\.\.(\d*)$`)
	directoryBound     = regexp.MustCompile(`^\([^()]*\)\s*\.\.\.|\.\.\.\s*\([^()]*\)$`)
)

func parseTerm(text string) (*term, error) {
	t := &term{}
	text = strings.TrimSpace(text)
	if directoryBound.MatchString(text) {
		return nil, fmt.Errorf("a directory as a bound needs the bounded-discovery experiment, which is %w: "+
			"give a depth, or narrow the result, as in `...vpc | ./prod/**`", terragrunt.ErrNotSupported)
	}
	if match := dependentsPrefix.FindStringSubmatch(text); match != nil {
		t.dependents = parseDepth(match[1])
		text = strings.TrimSpace(text[len(match[0]):])
	}
	text, t.withoutTargets = strings.CutPrefix(text, "^")
	if inner, ok := strings.CutPrefix(text, "!"); ok {
		var err error
		t.negated, err = parseTerm(inner)
		return t, err
	}
	if match := dependenciesSuffix.FindStringSubmatch(text); match != nil {
		t.dependencies = parseDepth(match[1])
		text = strings.TrimSuffix(text, match[0])
	}
	if err := t.parseAtom(strings.TrimSpace(text)); err != nil {
		return nil, err
	}
	return t, t.parseValue()
}

func (t *term) parseValue() (err error) {
	switch t.key {
	case "git":
		t.revisions, err = parseRange(t.value)
	case "path", "reading":
		t.path, err = parsePathGlob(t.value)
	case "name", "source":
		t.glob, err = parseGlob(t.value)
	}
	return err
}

func parseDepth(digits string) int {
	// As in Terragrunt, zero means no limit too.
	if depth, err := strconv.Atoi(digits); err == nil && depth > 0 {
		return depth
	}
	return unlimited
}

func (t *term) parseAtom(text string) error {
	switch {
	case text == "":
		return errors.New("a name, a path or key=value is missing")
	case text[0] == '[' && text[len(text)-1] == ']':
		t.key, t.value = "git", text[1:len(text)-1]
		return nil
	case text[0] == '[':
		return errors.New("a git range ends with ], as in [main...HEAD]")
	case text[0] == '{' && len(text) > 2 && strings.Index(text, "}") == len(text)-1:
		t.key, t.value = "path", strings.TrimSpace(text[1:len(text)-1])
		return nil
	case strings.Contains(text, "..."):
		return errors.New(`unexpected "...": it stands before or after a term, or between git refs in brackets`)
	}
	key, value, isAttribute := strings.Cut(text, "=")
	switch {
	case isAttribute:
		t.key, t.value = strings.TrimSpace(key), strings.TrimSpace(value)
	case text == "." || text == ".." || strings.Contains(text, "/"):
		t.key, t.value = "path", text
	default:
		t.key, t.value = "name", text
	}
	if i := strings.IndexAny(t.value, "!={}[]()^"); i >= 0 {
		return fmt.Errorf("unexpected %q: put a path that holds it in braces", t.value[i])
	}
	if !isAttribute {
		return nil
	}
	return t.checkAttribute()
}

// checkAttribute judges a term that was written as key=value.
func (t *term) checkAttribute() error {
	allowed, known := attributeValues[t.key]
	switch {
	case !known:
		return fmt.Errorf("unknown attribute %q: use name, type, external, source or reading", t.key)
	case t.value == "":
		return fmt.Errorf("%s= needs a value", t.key)
	case allowed != nil && !slices.Contains(allowed, t.value):
		return fmt.Errorf("%s must be %s", t.key, strings.Join(allowed, " or "))
	}
	return nil
}

// attributeValues lists what each attribute may be compared with; nil means a glob.
var attributeValues = map[string][]string{
	"name": nil, "source": nil, "reading": nil,
	"type":     {"unit", "stack"},
	"external": {"true", "false"},
}
