package workdir

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"strings"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/run/jsontree"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// locatingSettings are those of all backends that say where a state is. The
// others hold credentials, or can change while the state stays where it is.
var locatingSettings = []string{
	"hostname", "organization", "workspaces", "address", "conn_str", "storage_account_name", "container_name", "bucket",
	"namespace", "secret_suffix", "schema_name", "table_name", "prefix", "key", "path",
}

// locatingVariables holds, for each backend, the variable that stands in for such a setting.
var locatingVariables = map[string]map[string]string{
	"http":       {"address": "TF_HTTP_ADDRESS"},
	"pg":         {"conn_str": "PG_CONN_STR", "schema_name": "PG_SCHEMA_NAME", "table_name": "PG_TABLE_NAME"},
	"kubernetes": {"namespace": "KUBE_NAMESPACE"},
	"cloud":      {"hostname": "TF_CLOUD_HOSTNAME", "organization": "TF_CLOUD_ORGANIZATION"},
}

func locatorsOf(ctx context.Context, cli tofu.CLI, backend tofu.Backend) (map[string]any, error) {
	locators := map[string]any{}
	maps.Copy(locators, backend.Config)
	if locatingVariables[backend.Type] == nil {
		return locators, nil
	}
	variables, err := cli.Variables(ctx)
	for setting, variable := range locatingVariables[backend.Type] {
		if locators[setting] == nil {
			locators[setting] = variables[variable]
		}
	}
	return locators, err
}

// Place says where the state is that the workdir has planned or read.
func (w *Workdir) Place() run.Place {
	place := placeOf(w.backend.Type, w.locators, cmp.Or(w.Workspace, tofu.DefaultWorkspace), w.Name())
	place.Description = w.host.Gate.Mask(place.Description)
	return place
}

func placeOf(backend string, settings map[string]any, workspace, unit string) run.Place {
	parts := []string{backend}
	// unshown tells states apart, and is kept out of the description.
	var unshown string
	for _, name := range locatingSettings {
		if value := settings[name]; len(jsontree.Leaves(value)) > 0 && value != "" {
			shown, query := spellLocation(name, value)
			parts = append(parts, name+"="+shown)
			unshown += query
		}
	}
	if len(parts) == 1 {
		// Nothing shows that two such units share a state.
		unshown = unit
	}
	if workspace != tofu.DefaultWorkspace {
		if prefix, _ := settings["workspace_key_prefix"].(string); prefix != "" {
			parts = append(parts, "workspace_key_prefix="+prefix)
		}
		parts = append(parts, "workspace="+workspace)
	}
	description := strings.Join(parts, " ")
	return run.Place{Fingerprint: run.Hash([]byte(description + "\x00" + unshown)), Description: description}
}

// databaseKeyword matches the parts of a connection string that locate a database.
var databaseKeyword = regexp.MustCompile(`(?:^|\s)(?:host|port|dbname)\s*=\s*\S+`)

// spellLocation leaves out the login that an address may hold. It gives the query of an address apart, as that may hold one too.
func spellLocation(name string, value any) (shown, query string) {
	text, isText := value.(string)
	if !isText {
		data, _ := json.Marshal(value) // It was decoded from JSON.
		return string(data), ""
	}
	address, err := url.Parse(text)
	isURL := err == nil && address.Host != ""
	switch {
	case name == "address" && isURL:
		return address.Scheme + "://" + address.Host + address.Path, address.RawQuery
	case name == "conn_str" && isURL:
		return address.Host + address.Path, ""
	case name == "conn_str":
		return strings.TrimSpace(strings.Join(databaseKeyword.FindAllString(text, -1), "")), ""
	}
	return text, ""
}
