package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// SchemasArtifact holds a Schema run's Schemas, of at most MaxSchemasBytes.
const (
	SchemasArtifact = "schemas.json"
	MaxSchemasBytes = 128 << 20
)

// Provider is one that an estate requires.
type Provider struct {
	// Source leaves out the default registry, as in hashicorp/aws.
	Source string `json:"source"`
	// Version and Lock are set if a lock file has the provider. Lock is its block there, with the checksums.
	Version string `json:"version,omitempty"`
	Lock    string `json:"lock,omitempty"`
	// Constraint is what the modules ask for otherwise.
	Constraint string `json:"constraint,omitempty"`
}

// String names the provider and its version. Two with one name have one schema.
func (p Provider) String() string {
	return strings.TrimSpace(p.Source + " " + cmp.Or(p.Version, p.Constraint))
}

// Schemas are those of providers.
type Schemas struct {
	Format    int              `json:"format"`
	Providers []ProviderSchema `json:"providers"`
}

// ProviderSchema is a provider's part of `providers schema -json`, or why it could not be read.
type ProviderSchema struct {
	// Required is the Provider as a string, and Version the one that was installed for it.
	Required string          `json:"required"`
	Version  string          `json:"version,omitempty"`
	Schema   json.RawMessage `json:"schema,omitempty"`
	Error    string          `json:"error,omitempty"`
}

// ParseSchemas decodes stored schemas.
func ParseSchemas(data []byte) (*Schemas, error) {
	var s Schemas
	if err := json.Unmarshal(data, &s); err != nil {
		return nil, fmt.Errorf("decode the schemas: %w", err)
	}
	if s.Format != Format {
		return nil, fmt.Errorf("the schemas have format %d and this program reads format %d; upgrade it", s.Format, Format)
	}
	return &s, nil
}
