package declared

import (
	"context"
	"os"
	"path/filepath"
	"regexp"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// constant returns the value of an expression that needs no variable or function, or else an unknown one.
func constant(expr hcl.Expression) cty.Value {
	if expr == nil {
		return cty.DynamicVal
	}
	value, diags := terragrunt.Constants(context.Background())(expr)
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return value
}

// Assignments returns the values in a file of variables, whose name says whether it is JSON.
func Assignments(name string, src []byte) map[string]cty.Value {
	file, _ := terragrunt.Parse(name, src)
	if file == nil {
		return nil
	}
	values := map[string]cty.Value{}
	attributes, _ := file.Body.JustAttributes()
	for name, attr := range attributes {
		values[name] = constant(attr.Expr)
	}
	return values
}

// Literal reads text as OpenTofu does for a variable of a complex type. The value is unknown if that fails.
func Literal(text string) cty.Value {
	if value, ok := Assignments("literal.tfvars", []byte("value = "+text+"\n"))["value"]; ok {
		return value
	}
	return cty.DynamicVal
}

var automaticFile = regexp.MustCompile(`^(terraform|.*\.auto)\.tfvars(\.json)?$`)

// IsAutomatic reports whether OpenTofu loads variables from a file of this name unasked.
func IsAutomatic(name string) bool { return automaticFile.MatchString(name) }

// AutomaticValues returns, by variable, the values in the files that OpenTofu loads unasked in dir.
func AutomaticValues(dir string) map[string][]cty.Value {
	values := map[string][]cty.Value{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !IsAutomatic(entry.Name()) {
			continue
		}
		src, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		for name, value := range Assignments(entry.Name(), src) {
			values[name] = append(values[name], value)
		}
	}
	return values
}
