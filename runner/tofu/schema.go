package tofu

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// Schemas are as much of the providers' schemas as tells how to show a resource, by the provider's namespace and name.
type Schemas map[string]struct {
	Resources   map[string]Schema `json:"resource_schemas"`
	DataSources map[string]Schema `json:"data_source_schemas"`
}

// Schema describes a resource or a nested block.
type Schema struct {
	// Nesting is "map", or says that the value is an object or a list of them.
	Nesting string `json:"nesting_mode"`
	Block   Block
}

// Block describes the members of an object.
type Block struct {
	Attributes map[string]Attribute
	Blocks     map[string]Schema `json:"block_types"`
}

// Attribute describes a member that is no block.
type Attribute struct {
	Sensitive bool
	Type      json.RawMessage
	Nested    *struct {
		Nesting    string `json:"nesting_mode"`
		Attributes map[string]Attribute
	} `json:"nested_type"`
}

// IsDynamic reports whether a state pairs the attribute's value with its type.
func (a Attribute) IsDynamic() bool { return string(a.Type) == `"dynamic"` }

// Schemas starts the providers of the module and of its state.
func (c CLI) Schemas(ctx context.Context) (Schemas, error) {
	out, err := c.reading("var", "var-file").output(ctx, "providers", "schema", "-json")
	if err != nil {
		return nil, err
	}
	var document struct {
		Providers Schemas `json:"provider_schemas"`
	}
	if err := json.Unmarshal(out, &document); err != nil {
		return nil, fmt.Errorf("decode the schemas: %w", err)
	}
	schemas := Schemas{}
	for source, provider := range document.Providers {
		schemas[providerName(source)] = provider
	}
	return schemas, nil
}

// Of returns the resource's schema, which is empty if it is not known.
func (s Schemas) Of(r Resource) Block {
	provider := s[r.ProviderName()]
	if r.Mode == "data" {
		return provider.DataSources[r.Type].Block
	}
	return provider.Resources[r.Type].Block
}

// ProviderName is the namespace and name of the resource's provider.
func (r Resource) ProviderName() string { return providerName(r.Provider) }

var providerSource = regexp.MustCompile(`[^/"]+/([^/"]+/[^/"]+)`)

// providerName leaves the host out, since OpenTofu has another than Terraform for the same provider.
func providerName(text string) string {
	if match := providerSource.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return text
}

// InstalledProviders lists the source and version of each provider that Init has installed.
func (c CLI) InstalledProviders() ([]string, error) {
	return fs.Glob(os.DirFS(filepath.Join(c.Dir, DataDir)), "providers/*/*/*/*")
}
