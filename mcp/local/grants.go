package local

import "github.com/mcpenv/mcpenv/internal/capability"

// Grants is what a host's callers are allowed: capabilities, and patterns for the
// programs that configurations may name. The zero value allows only reading.
type Grants = capability.Grants

// Capability names one thing that is denied until it is granted, such as "exec" or "apply".
type Capability = capability.Capability
