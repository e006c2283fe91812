package patch

import (
	"encoding/json"
	"slices"
	"strings"
)

// The arguments that choose a call's workspace in a cluster. A result's patch has the same name.
const (
	RefArgument = "ref"
	Argument    = "patch"
)

// CatalogTools answer from the environment's own ref, so that no caller's patch can change what they cache for all.
var CatalogTools = []string{"list_barrels", "list_resources", "get_resource_schema", "get_quickstart", "check_coverage", "migrate_module"}

// TakenBy reports whether a tool works on a workspace, and so takes the two arguments.
func TakenBy(tool string) bool {
	followsRun := tool == "get_run" || tool == "cancel_run"
	relaysDocs := strings.HasPrefix(tool, "docs_")
	return !followsRun && !relaysDocs && !slices.Contains(CatalogTools, tool)
}

// NamesRun reports whether a call goes on with a run, which has its workspace already.
func NamesRun(arguments map[string]json.RawMessage) bool {
	var name string
	return json.Unmarshal(arguments["run"], &name) == nil && name != ""
}

// A server answers with Served at TipPath, and after fetching, with the tip's ancestors too, at HistoryPath.
const (
	TipPath     = "/source/tip"
	HistoryPath = "/source/history"
)

// Served is what a server applies patches to.
type Served struct {
	Ref string `json:"ref"`
	// Commits are the tip and then its ancestors.
	Commits []string `json:"commits"`
	// Tree is the tip's.
	Tree string `json:"tree"`
	// Problem says why the commits may be too old or too few.
	Problem string `json:"problem,omitempty"`
}
