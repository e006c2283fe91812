// Package boilerplate renders templates in the format of Gruntwork's Boilerplate. It works
// in memory: a template reaches no program, environment, network or file but its own.
package boilerplate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"
)

// ConfigFile makes its directory a template.
const ConfigFile = "boilerplate.yml"

// Input is a template and what to render it with.
type Input struct {
	// Files are the template's, by slash path.
	Files map[string][]byte
	// Vars are the caller's. They beat the defaults and, like those, may be templates themselves.
	Vars map[string]any
	// Data beats Vars, and is never taken for a template.
	Data         map[string]any
	OutputFolder string
	// Note is told what the template asked for and did not get.
	Note func(format string, args ...any)
}

type config struct {
	Variables    []variable
	Partials     []string
	SkipFiles    []skipRule `yaml:"skip_files"`
	Dependencies []any
	Engines      []struct {
		Engine string `yaml:"template_engine"`
	}
	Hooks struct{ Before, After []any }
}

type skipRule struct {
	Path, If string
	NotPath  string `yaml:"not_path"`
}

// Render returns the files that the template makes, by slash path.
func Render(ctx context.Context, in Input) (map[string][]byte, error) {
	c, err := parseConfig(in.Files)
	if err != nil {
		return nil, err
	}
	if hooks := len(c.Hooks.Before) + len(c.Hooks.After); hooks > 0 {
		in.Note("the template's hooks (%d) did not run: templates execute nothing, so do their work by hand", hooks)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, fmt.Errorf("the limit is %s to render a template", maxTime))
	defer cancel()
	r := newRenderer(ctx, in)
	data, err := r.resolveVariables(c.Variables)
	if err != nil {
		return nil, err
	}
	if err := r.loadPartials(c.Partials, data); err != nil {
		return nil, err
	}
	names, err := r.unskipped(c.SkipFiles, data)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, name := range names {
		files[name] = in.Files[name]
		if binary := bytes.IndexByte(files[name], 0) >= 0; !binary {
			text, err := r.render(name, string(files[name]), data)
			if err != nil {
				return nil, err
			}
			files[name] = []byte(text)
		}
	}
	return files, nil
}

func parseConfig(files map[string][]byte) (config, error) {
	var c config
	src, ok := files[ConfigFile]
	if !ok {
		return c, fmt.Errorf("there is no %s: name the directory that holds it, which may be empty", ConfigFile)
	}
	if err := DecodeYAML(src, &c); err != nil {
		return c, fmt.Errorf("%s: %w", ConfigFile, err)
	}
	if len(c.Dependencies) > 0 {
		return c, errors.New("its dependencies are refused, since they would fetch and render other templates: scaffold each of them by itself")
	}
	for _, e := range c.Engines {
		if e.Engine != "go-template" {
			return c, fmt.Errorf("the template engine %q is not supported: use go-template", e.Engine)
		}
	}
	return c, nil
}

// DecodeYAML is yaml.Unmarshal within a size limit.
func DecodeYAML(src []byte, into any) error {
	if len(src) > maxYAMLBytes {
		return fmt.Errorf("the limit is %d KiB of YAML", maxYAMLBytes>>10)
	}
	return yaml.Unmarshal(src, into)
}

// unskipped lists the files to render. With not_path rules in force, only what they match is kept.
func (r *renderer) unskipped(rules []skipRule, data map[string]any) ([]string, error) {
	var skipped, kept []string
	for _, rule := range rules {
		rule.If = cmp.Or(rule.If, "true")
		for _, field := range []*string{&rule.If, &rule.Path, &rule.NotPath} {
			var err error
			if *field, err = r.render(ConfigFile, *field, data); err != nil {
				return nil, fmt.Errorf("skip_files: %w", err)
			}
		}
		if strings.TrimSpace(rule.If) != "true" {
			continue
		}
		if rule.Path != "" {
			skipped = append(skipped, rule.Path)
		}
		if rule.NotPath != "" {
			kept = append(kept, rule.NotPath)
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Files)), func(name string) bool {
		isKept := kept == nil || matches(kept, name)
		return name == ConfigFile || covers(skipped, name) || !isKept
	}), nil
}

// covers reports whether a glob matches the file or a directory above it.
func covers(globs []string, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if matches(globs, name) {
			return true
		}
	}
	return false
}

func matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		// For Boilerplate, a final ** is a *.
		if strings.HasSuffix(glob, "**") {
			glob = glob[:len(glob)-1]
		}
		return doublestar.MatchUnvalidated(path.Clean(glob), name)
	})
}
