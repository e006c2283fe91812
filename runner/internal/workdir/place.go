package workdir

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/internal/plandiff"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// locatingSettings are those of all backends that say where a state is. The
// others hold credentials, or can change while the state stays where it is.
var locatingSettings = []string{
	"hostname", "organization", "workspaces", "address", "storage_account_name", "container_name", "bucket",
	"namespace", "secret_suffix", "schema_name", "table_name", "prefix", "key", "path",
}

// Place says where the state is that the workdir has planned or read.
func (w *Workdir) Place() run.Place {
	workspace := cmp.Or(w.Workspace, tofu.DefaultWorkspace)
	parts := []string{w.backend.Type}
	add := func(name string) {
		if value := w.backend.Config[name]; len(plandiff.Leaves(value)) > 0 && value != "" {
			parts = append(parts, name+"="+spellLocation(name, value))
		}
	}
	for _, name := range locatingSettings {
		add(name)
	}
	if workspace != tofu.DefaultWorkspace {
		add("workspace_key_prefix")
		parts = append(parts, "workspace="+workspace)
	}
	description := strings.Join(parts, " ")
	return run.Place{Fingerprint: run.Hash([]byte(description)), Description: w.host.Gate.Mask(description)}
}

// spellLocation leaves out the login that an address may hold.
func spellLocation(name string, value any) string {
	text, isText := value.(string)
	if !isText {
		data, _ := json.Marshal(value) // It was decoded from JSON.
		return string(data)
	}
	if address, err := url.Parse(text); name == "address" && err == nil && address.Host != "" {
		return fmt.Sprintf("%s://%s%s", address.Scheme, address.Host, address.Path)
	}
	return text
}
