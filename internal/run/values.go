package run

import (
	"encoding/json"
	"fmt"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// ValuesArtifact holds Values. A server reads it, and no caller.
const ValuesArtifact = "values.json"

// Values are what configurations decrypt and ask AWS for, secrets and all.
type Values struct {
	Format  int                                `json:"format"`
	Answers map[string]capability.HelperAnswer `json:"answers"`
}

// ParseValues decodes stored values.
func ParseValues(data []byte) (*Values, error) {
	var v Values
	if err := json.Unmarshal(data, &v); err != nil {
		return nil, fmt.Errorf("decode the values: %w", err)
	}
	if v.Format != Format {
		return nil, fmt.Errorf("the values have format %d and this program reads format %d; upgrade it", v.Format, Format)
	}
	return &v, nil
}
