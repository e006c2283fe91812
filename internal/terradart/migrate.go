package terradart

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

const (
	defaultName  = "main"
	maxNameBytes = 200
)

// Module is what Migrate translates.
type Module struct {
	// Source is the text of one Terraform file.
	Source string
	// Name gives the names of the class and the package. If empty it is "main".
	Name string
	// Syntax is hcl, json, or auto, which is the default.
	Syntax string
	// AllowTODO writes a comment for each block that stays, and no sidecar.
	AllowTODO bool
}

// Migration is a Dart package that says what a module said.
type Migration struct {
	Migrated          bool              `json:"migrated" jsonschema:"whether any resource was translated"`
	PackageName       string            `json:"package_name"`
	StackClass        string            `json:"stack_class"`
	StackFile         string            `json:"stack_file" jsonschema:"where dart_source belongs in the package"`
	DartSource        string            `json:"dart_source"`
	InfraSource       string            `json:"infra_source" jsonschema:"the text of bin/infra.dart"`
	Pubspec           string            `json:"pubspec"`
	Sidecar           map[string]string `json:"sidecar" jsonschema:"the files to put in tf-out/, by name"`
	SidecarPlacements map[string]string `json:"sidecar_placements" jsonschema:"the sidecar file of each block that stays, by address"`
	Report            Report            `json:"report"`
	ReportText        string            `json:"report_text"`
}

// SyntaxError says that the source is no Terraform module.
type SyntaxError struct {
	// Diagnostics have the form main.tf:LINE:COL: text.
	Diagnostics []string
}

func (e *SyntaxError) Error() string {
	return "source is not valid HCL: " + strings.Join(e.Diagnostics[:min(1, len(e.Diagnostics))], "")
}

// Migrate translates a module into a Stack for the catalog's packages. It reads no file and starts nothing.
func (c *Catalog) Migrate(input Module) (*Migration, error) {
	module, err := input.parse()
	if err != nil {
		return nil, err
	}
	core, err := readCore(c.core)
	if err != nil {
		return nil, err
	}
	m := newMigrator(c, core, module, input.AllowTODO)
	if err := m.decide(); err != nil {
		return nil, err
	}

	name := cmp.Or(input.Name, defaultName)
	packageName := dartPackageName(name)
	result := &Migration{
		Migrated:    len(m.providers()) > 0,
		PackageName: packageName,
		StackClass:  pascalCase(packageName) + "Stack",
		StackFile:   "lib/" + packageName + "_stack.dart",
	}
	if result.Migrated || input.AllowTODO {
		result.DartSource = m.stackSource(result.StackClass, packageName)
		result.InfraSource = m.infraSource(result.StackClass, packageName)
		result.Pubspec = m.pubspec(packageName)
	}
	staying := m.staying()
	result.Sidecar, result.SidecarPlacements = m.sidecar(staying)
	result.Report = m.report(name, result.StackClass, staying)
	result.ReportText = result.Report.text(result.SidecarPlacements)
	return result, nil
}

func (input Module) parse() (*tfmodule.Module, error) {
	content := strings.TrimSpace(strings.TrimPrefix(input.Source, "\ufeff"))
	isJSON := input.Syntax == "json"
	switch {
	case content == "":
		return nil, errors.New("source must not be empty; pass the text of a .tf or .tf.json file")
	case len(input.Source) > tfmodule.MaxSourceBytes:
		return nil, fmt.Errorf("source is larger than %d MiB; migrate it in parts", tfmodule.MaxSourceBytes>>20)
	case input.Name != "" && strings.TrimSpace(input.Name) == "":
		return nil, errors.New("name must not be blank; leave it out to get main")
	case len(input.Name) > maxNameBytes:
		return nil, fmt.Errorf("name is longer than %d bytes", maxNameBytes)
	case input.Syntax == "" || input.Syntax == "auto":
		isJSON = content[0] == '{'
	case input.Syntax != "hcl" && !isJSON:
		return nil, fmt.Errorf("syntax must be auto, hcl or json, not %q", input.Syntax)
	}
	module, problems := tfmodule.Parse(input.Source, isJSON)
	if problems != nil {
		return nil, &SyntaxError{Diagnostics: problems}
	}
	return module, nil
}
