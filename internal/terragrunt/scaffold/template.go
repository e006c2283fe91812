package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/mcpenv/mcpenv/internal/git/repository"
	"github.com/mcpenv/mcpenv/internal/terragrunt/scaffold/boilerplate"
)

// templateVariable is a variable as Terragrunt gives it to templates.
type templateVariable struct {
	Name, Description, Type, DefaultValue, DefaultValuePlaceholder, UserValue string
}

var (
	// Boilerplate takes a name for a template after decoding it as a URL.
	templatedName = regexp.MustCompile(`(?i)(\{|%7B){2}`)
	todoLine      = regexp.MustCompile(`(?m)^[ \t]*([\w-]+)[ \t]*=.*\bTODO\b`)
	// noInterpolation makes JSON an HCL expression with the same value.
	noInterpolation = strings.NewReplacer("${", "$${", "%{", "%%{", `\\`, `\\`, `\b`, `\u0008`, `\f`, `\u000c`)
)

func refuseTemplatedName(name string) error {
	if templatedName.MatchString(name) {
		return fmt.Errorf("the templated name %q is refused, since it could lead out of the output folder: give it a fixed name", name)
	}
	return nil
}

func (s *Scaffolder) render(ctx context.Context, template map[string]repository.File, u *newUnit, vars map[string]any, outputDir string) (*Result, error) {
	data, err := u.templateData()
	if err != nil {
		return nil, err
	}
	in := boilerplate.Input{Files: map[string][]byte{}, Vars: vars, Data: data, OutputFolder: outputDir, Note: s.Evaluator.Gate().Degrade}
	takesValues := false
	for name, f := range template {
		in.Files[name] = f.Content
		takesValues = takesValues || bytes.Contains(f.Content, []byte("UserValue"))
	}
	if !takesValues && slices.ContainsFunc(u.variables, func(v *variable) bool { return v.value != "" }) {
		in.Note("values were not written, because the template never uses a variable's UserValue: edit the files")
	}
	rendered, err := boilerplate.Render(ctx, in)
	if err != nil {
		return nil, err
	}
	result := &Result{Kind: Module, Files: map[string]repository.File{}}
	for name, content := range rendered {
		if path.Ext(name) == ".hcl" {
			if content, err = formatted(name, content); err != nil {
				return nil, err
			}
			for _, line := range todoLine.FindAllSubmatch(content, -1) {
				result.Todo = append(result.Todo, string(line[1]))
			}
		}
		result.Files[name] = repository.File{Content: content, Mode: template[name].Mode}
	}
	slices.Sort(result.Todo)
	result.Todo = slices.Compact(result.Todo)
	return result, nil
}

func (u *newUnit) templateData() (map[string]any, error) {
	required, optional := []any{}, []any{}
	for _, v := range u.variables {
		// Templates can tell these stand-ins and placeholders, so they are Terragrunt's.
		entry := templateVariable{
			Name:                    objectKey(v.name),
			Description:             cmp.Or(v.description, fmt.Sprintf("(variable %s did not define a description)", objectKey(v.name))),
			Type:                    cmp.Or(v.kind, fmt.Sprintf("(variable %s does not define a type)", objectKey(v.name))),
			DefaultValuePlaceholder: v.placeholder(),
			UserValue:               v.value,
		}
		if v.kind == "set" || v.kind == "tuple" {
			entry.DefaultValuePlaceholder = `""`
		}
		if v.required() {
			required = append(required, entry)
			continue
		}
		encoded, err := ctyjson.SimpleJSONValue{Value: v.fallback}.MarshalJSON()
		if err != nil {
			return nil, fmt.Errorf("the default of variable %q: %w", v.name, err)
		}
		entry.DefaultValue = noInterpolation.Replace(string(encoded))
		optional = append(optional, entry)
	}
	// Templates put the source and the root file between quotes of their own.
	escaped := func(text string) string {
		inQuotes := quoted(text)
		return inQuotes[1 : len(inQuotes)-1]
	}
	return map[string]any{
		"sourceUrl":         escaped(u.source),
		"RootFileName":      escaped(u.rootFile),
		"EnableRootInclude": u.includeRoot,
		"requiredVariables": required,
		"optionalVariables": optional,
	}, nil
}
