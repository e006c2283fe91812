package scaffold

import (
	"io/fs"
	"slices"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/scaffold/boilerplate"
)

// Kind says what a directory holds.
type Kind string

// The kinds of component.
const (
	Module   Kind = "module"
	Template Kind = "template"
	Unit     Kind = "unit"
	Stack    Kind = "stack"
)

// templateDir holds a module's own template.
const templateDir = ".boilerplate"

// kindOf returns "" for a directory that is no component.
func kindOf(entries []fs.DirEntry) Kind {
	switch {
	case has(entries, templateDir), has(entries, boilerplate.ConfigFile):
		return Template
	case has(entries, terragrunt.StackFile):
		return Stack
	case has(entries, terragrunt.UnitFile), has(entries, terragrunt.UnitFileJSON):
		return Unit
	case slices.ContainsFunc(entries, isModuleFile):
		return Module
	}
	return ""
}

func has(entries []fs.DirEntry, name string) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
}

func isModuleFile(e fs.DirEntry) bool {
	return !e.IsDir() && module.IsCode(e.Name())
}
