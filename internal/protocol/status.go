package protocol

import (
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/run/record"
)

// StatusPath is where a server answers the plugin with Status.
const StatusPath = "/status"

// Status is what is deployed, beside what the environment's ref asks for.
type Status struct {
	Commit   string       `json:"commit"`
	Units    []UnitStatus `json:"units"`
	Orphans  []run.Orphan `json:"orphans,omitempty"`
	Degraded []string     `json:"degraded,omitempty"`
}

// UnitStatus is one unit's part of it.
type UnitStatus struct {
	Path string `json:"path"`
	record.Status
}
