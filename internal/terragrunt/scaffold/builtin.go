package scaffold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/mcpenv/mcpenv/internal/git/repository"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// newUnit is what a unit is written from.
type newUnit struct {
	options
	source    string
	variables []*variable
}

// builtIn writes the unit that is made without a template.
func (u *newUnit) builtIn() (*Result, error) {
	var todo, required, optional []string
	for _, v := range u.variables {
		entry := comment(v.description)
		if v.typeText != "" {
			entry += comment("Type: " + v.typeText)
		}
		switch key := objectKey(v.name); {
		case v.value != "":
			required = append(required, fmt.Sprintf("%s%s = %s\n", entry, key, v.value))
		case v.required():
			required = append(required, fmt.Sprintf("%s%s = %s # TODO: set a value\n", entry, key, v.placeholder()))
			todo = append(todo, v.name)
		default:
			optional = append(optional, entry+comment(key+" = "+literal(v.fallback)))
		}
	}
	if optional != nil {
		optional = slices.Insert(optional, 0, "# Optional inputs, with their defaults.\n")
	}
	var text strings.Builder
	fmt.Fprintf(&text, "terraform {\nsource = %s\n}\n\n", quoted(u.source))
	if u.includeRoot {
		fmt.Fprintf(&text, "include \"root\" {\npath = find_in_parent_folders(%s)\n}\n\n", quoted(u.rootFile))
	}
	fmt.Fprintf(&text, "inputs = {\n%s}\n", strings.Join(slices.Concat(required, optional), "\n"))
	content, err := formatted(terragrunt.UnitFile, []byte(text.String()))
	slices.Sort(todo)
	files := map[string]repository.File{terragrunt.UnitFile: {Content: content, Mode: 0o644}}
	return &Result{Kind: Module, Files: files, Todo: todo}, err
}

func objectKey(name string) string {
	if name == "for" || !hclsyntax.ValidIdentifier(name) {
		return quoted(name)
	}
	return name
}
