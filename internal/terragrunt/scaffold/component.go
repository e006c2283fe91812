package scaffold

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/mcpenv/mcpenv/internal/git/repository"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

const valuesFile = "terragrunt.values.hcl"

// copyComponent copies a unit or a stack, and completes its values file.
func copyComponent(ctx context.Context, t *tree, kind Kind, values map[string]string) (*Result, error) {
	files, err := t.load(t.dir, func(string) error { return nil })
	if err != nil {
		return nil, err
	}
	config := configFileAmong(files)
	f, err := t.parse(path.Join(t.dir, config))
	if err != nil {
		return nil, err
	}
	uses := findValueUses(ctx, f)
	own, ownNames, err := ownValues(files[valuesFile].Content, values)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(uses.byName))
	if !uses.whole {
		if err := refuseUnknown(values, slices.Concat(names, ownNames)); err != nil {
			return nil, err
		}
	}
	names = slices.AppendSeq(names, maps.Keys(values))
	slices.Sort(names)

	result := &Result{Kind: kind, Files: files}
	var added strings.Builder
	for _, name := range slices.Compact(names) {
		use := uses.byName[name]
		switch {
		case !hclsyntax.ValidIdentifier(name):
			return nil, fmt.Errorf("%s cannot set %q: a value's name is made of letters, digits, _ and -", valuesFile, name)
		case values[name] != "":
			fmt.Fprintf(&added, "%s = %s\n", name, values[name])
		case slices.Contains(ownNames, name):
			continue // The component's own values file sets it.
		case use.required:
			fmt.Fprintf(&added, "%s = \"TODO\"\n", name)
			result.Todo = append(result.Todo, name)
		case use.fallback != "":
			fmt.Fprintf(&added, "%s = %s\n", name, use.fallback)
		default:
			fmt.Fprintf(&added, "# %s is optional: see %s\n", name, config)
		}
	}
	// A component that uses `values` as a whole needs the file, even an empty one.
	lacksFile := uses.whole && own == nil
	if added.Len() == 0 && !lacksFile {
		return result, nil
	}
	content, err := formatted(valuesFile, append(own, added.String()...))
	files[valuesFile] = repository.File{Content: content, Mode: 0o644}
	return result, err
}

// configFileAmong returns the name of the file that makes the component a stack or a unit.
func configFileAmong(files map[string]repository.File) string {
	for _, name := range []string{terragrunt.StackFile, terragrunt.UnitFile, terragrunt.UnitFileJSON} {
		if _, ok := files[name]; ok {
			return name
		}
	}
	return terragrunt.StackFile
}

// ownValues returns a component's own values file without what the caller sets, and all the names that it had.
func ownValues(src []byte, values map[string]string) (kept []byte, names []string, err error) {
	if len(src) == 0 {
		return nil, nil, nil
	}
	parsed, diags := terragrunt.Parse(valuesFile, append(slices.Clip(src), '\n'))
	var f *hclwrite.File
	if diags == nil {
		f, diags = hclwrite.ParseConfig(parsed.Bytes, valuesFile, hcl.InitialPos)
	}
	if diags.HasErrors() {
		return nil, nil, fmt.Errorf("the source does not parse: %w", diags)
	}
	names = slices.Sorted(maps.Keys(f.Body().Attributes()))
	for name := range values {
		f.Body().RemoveAttribute(name)
	}
	return f.Bytes(), names, nil
}
