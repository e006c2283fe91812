package protocol

import (
	"fmt"
	"slices"
)

// auditedArguments say what a call is about. Others, such as a scaffold's variables, may hold secrets.
var auditedArguments = []string{"working_dir", "unit", "filter", "ref", "patch", "run", "view", "include_sensitive", "uri"}

// Call is what the audit log keeps of a tool call.
type Call struct {
	Tool string `json:"tool"`
	// Arguments holds a string as it is, a patch's digest, and anything else as JSON.
	Arguments map[string]string `json:"arguments,omitempty"`
}

// Clipped returns the call with only the audited arguments, and of bounded size.
func (c Call) Clipped() Call {
	clipped := Call{Tool: fmt.Sprintf("%.128s", c.Tool), Arguments: map[string]string{}}
	for name, value := range c.Arguments {
		if slices.Contains(auditedArguments, name) {
			clipped.Arguments[name] = fmt.Sprintf("%.512s", value)
		}
	}
	return clipped
}
