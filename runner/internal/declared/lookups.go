package declared

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Lookups are the ways in which planning a unit sees what other units have made, apart from dependency blocks.
type Lookups struct {
	// States is for terraform_remote_state, Files for a function such as file(), and Resources for all else.
	States    bool `json:"states,omitempty"`
	Files     bool `json:"files,omitempty"`
	Resources bool `json:"resources,omitempty"`
	// Refresh means that the plan has asked a provider whether the unit's own resources are still there.
	Refresh bool `json:"refresh,omitempty"`
}

// Any reports whether there is one.
func (l Lookups) Any() bool { return l != Lookups{} }

// Add joins more to l.
func (l *Lookups) Add(more Lookups) {
	l.States = l.States || more.States
	l.Files = l.Files || more.Files
	l.Resources = l.Resources || more.Resources
	l.Refresh = l.Refresh || more.Refresh
}

// The patterns may also match a comment, which costs no more than another round.
var (
	dataBlock    = regexp.MustCompile(`(?m)^\x{FEFF}?[^\S\n]*(?:data|ephemeral)\s+"?([\w-]+)"?\s*"?[\w-]+"?\s*\{`)
	importBlock  = regexp.MustCompile(`(?m)^\x{FEFF}?[^\S\n]*import\s*\{`)
	jsonBlock    = regexp.MustCompile(`"(data|ephemeral|import)"\s*:`)
	fileFunction = regexp.MustCompile(`\b(template)?file\w*\s*\(`)
)

// selfContained are the common data sources that ask about no resource.
var selfContained = []string{
	"aws_iam_policy_document", "aws_caller_identity", "aws_region", "aws_partition", "aws_availability_zones", "aws_default_tags", "aws_service_principal",
	"google_iam_policy", "google_client_config", "azurerm_client_config", "azuread_client_config", "cloudinit_config", "template_file",
}

// LookupsOf reads the module in dir, and those that init has installed for it in dataDir.
func LookupsOf(dir, dataDir string) Lookups {
	var lookups Lookups
	for _, moduleDir := range moduleDirs(dir, dataDir) {
		for path, src := range codeFiles(moduleDir) {
			lookups.Add(lookupsIn(path, src))
		}
	}
	return lookups
}

// lookupsIn searches the text, since parsing every installed module of every unit would be slow.
func lookupsIn(path string, src []byte) Lookups {
	lookups := Lookups{Resources: importBlock.Match(src), Files: fileFunction.Match(src)}
	for _, match := range dataBlock.FindAllSubmatch(src, -1) {
		dataType := string(match[1])
		switch {
		case dataType == "terraform_remote_state":
			lookups.States = true
		case dataType == "archive_file" || strings.HasPrefix(dataType, "local_"):
			lookups.Files = true
		case !slices.Contains(selfContained, dataType):
			lookups.Resources = true
		}
	}
	// The pattern for JSON does not tell the type, so it may be any.
	if filepath.Ext(path) == ".json" && jsonBlock.Match(src) {
		lookups.States = true
		lookups.Resources = true
	}
	return lookups
}

// ReadsFile reports whether the module in dir calls a function such as file(), and spells out a path with this last part.
func ReadsFile(dir, name string) bool {
	path := regexp.MustCompile(`["/]` + regexp.QuoteMeta(name) + `"`)
	calls, names := false, false
	for _, src := range codeFiles(dir) {
		calls = calls || fileFunction.Match(src)
		names = names || path.Match(src)
	}
	return calls && names
}

func moduleDirs(dir, dataDir string) []string {
	var installed struct{ Modules []struct{ Dir string } }
	list, _ := os.ReadFile(filepath.Join(dir, dataDir, "modules", "modules.json"))
	_ = json.Unmarshal(list, &installed) // A module that calls none has no list.
	dirs := []string{dir}
	for _, module := range installed.Modules {
		if !filepath.IsAbs(module.Dir) {
			module.Dir = filepath.Join(dir, module.Dir)
		}
		dirs = append(dirs, module.Dir)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}
