package boilerplate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

// templateFolder is where a template believes that it lies.
const templateFolder = "/template"

type renderer struct {
	Input
	budget *budget
	// shared holds the functions and the partials. Each file is parsed into a clone of it.
	shared *template.Template
	// rendering holds the files that include one another, the innermost last.
	rendering []*template.Template
}

func newRenderer(ctx context.Context, in Input) *renderer {
	r := &renderer{Input: in, budget: &budget{stop: func() error { return context.Cause(ctx) }}}
	r.shared = template.New("").Option("missingkey=error").Funcs(r.budget.meter(r.functions()))
	return r
}

func (r *renderer) render(name, text string, data any) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	set, err := r.shared.Clone()
	if err != nil {
		return "", err
	}
	t, err := r.parse(set, name, text)
	if err != nil {
		return "", err
	}
	r.rendering = append(r.rendering, t)
	depth := r.budget.depth
	defer func() {
		r.rendering = r.rendering[:len(r.rendering)-1]
		// After an error no _leave runs, and a variable that failed is tried again.
		r.budget.depth = depth
	}()
	out := &output{budget: r.budget}
	// The checkpoints are added after the parsing, so that a template cannot call them itself.
	if err := t.Funcs(r.budget.checkpoints()).Execute(out, data); err != nil {
		return "", err
	}
	return out.text.String(), nil
}

func (r *renderer) parse(set *template.Template, name, text string) (*template.Template, error) {
	if len(text) > maxValueBytes {
		return nil, fmt.Errorf("%s: %w", name, errValueTooLarge)
	}
	if err := r.budget.spend(len(text) * syntaxBytes); err != nil {
		return nil, err
	}
	t, err := set.New(name).Parse(text)
	if err != nil {
		return nil, err
	}
	for _, defined := range t.Templates() {
		if defined.Tree != nil {
			instrument(defined.Root)
		}
	}
	return t, nil
}

func (r *renderer) loadPartials(globs []string, data map[string]any) error {
	for _, glob := range globs {
		if err := r.loadMatching(glob, data); err != nil {
			return fmt.Errorf("partials: %w", err)
		}
	}
	return nil
}

// loadMatching parses the partials that a glob matches. The glob may be a template itself.
func (r *renderer) loadMatching(glob string, data map[string]any) error {
	glob, err := r.render(ConfigFile, glob, data)
	if err != nil {
		return err
	}
	glob, err = inside(".", glob)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		if !matches([]string{glob}, name) {
			continue
		}
		if _, err := r.parse(r.shared, path.Base(name), string(r.Files[name])); err != nil {
			return err
		}
	}
	return nil
}

// inside returns the template's own name for a path that is relative to its directory dir.
func inside(dir, name string) (string, error) {
	full := path.Clean(name)
	if !path.IsAbs(full) {
		full = path.Join(templateFolder, dir, name)
	}
	if own, ok := strings.CutPrefix(full, templateFolder+"/"); ok {
		return own, nil
	}
	return "", fmt.Errorf("%q lies outside the template, which reads only its own files: move it in", name)
}

func (r *renderer) current() *template.Template {
	return r.rendering[len(r.rendering)-1]
}

func (r *renderer) read(name string) (string, error) {
	own, err := inside(path.Dir(r.current().Name()), name)
	if err != nil {
		return "", err
	}
	content, ok := r.Files[own]
	if !ok {
		return "", fmt.Errorf("the template has no file %q", own)
	}
	return string(content), nil
}

func (r *renderer) include(name string, data any) (string, error) {
	text, err := r.read(name)
	if err != nil {
		return "", err
	}
	// As in Boilerplate, the paths in an included file are relative to the one that includes it.
	text, err = r.render(r.current().Name(), text, data)
	if inner, ok := errors.AsType[template.ExecError](errors.Unwrap(err)); ok {
		// Each level would repeat its place in front of the cause.
		return "", inner
	}
	return text, err
}

var snippetMarker = regexp.MustCompile(`(?i)boilerplate-snippet:\s*(.+?)(?:\s|$)`)

// snippet returns a file, or its lines between two markers of that name.
func (r *renderer) snippet(name string, marker ...string) (string, error) {
	text, err := r.read(name)
	if err != nil || len(marker) == 0 {
		return text, err
	}
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	start := 0
	for i, line := range lines {
		found := snippetMarker.FindStringSubmatch(line)
		if found == nil || found[1] != marker[0] {
			continue
		}
		if start > 0 {
			return strings.Join(lines[start:i], "\n"), nil
		}
		start = i + 1
	}
	return "", fmt.Errorf("%s has no two lines with \"boilerplate-snippet: %s\"", name, marker[0])
}

func (r *renderer) pathExists(name string) bool {
	own, err := inside(".", name)
	if err != nil || !path.IsAbs(name) {
		// A relative path is one in the output folder, which is empty.
		return false
	}
	for file := range r.Files {
		if strings.HasPrefix(file+"/", own+"/") {
			return true
		}
	}
	return false
}
