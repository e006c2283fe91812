package run

import (
	"cmp"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// capabilityOf holds what each operation needs. All need exec as well, to start OpenTofu.
var capabilityOf = map[Operation]capability.Capability{
	Plan:      capability.Exec,
	Output:    capability.Exec,
	Schema:    capability.Exec,
	FindLocks: capability.Exec,
	Apply:     capability.Apply,
	Unlock:    capability.Apply,
	Destroy:   capability.Destroy,
}

// Authorize returns a refusal unless the gate grants all that the request needs.
func (r Request) Authorize(gate *capability.Gate) error {
	if err := r.authorizeOperation(gate); err != nil {
		return err
	}
	if r.IncludeSensitive {
		if err := gate.Require(capability.Sensitive, "include_sensitive"); err != nil {
			return err
		}
	}
	if r.PatchDigest != "" {
		return gate.Require(capability.Patch, "a patch")
	}
	return nil
}

func (r Request) authorizeOperation(gate *capability.Gate) error {
	if r.readsDirectly() && gate.Has(capability.HTTP) {
		return nil
	}
	command := r.Operation.Command()
	return cmp.Or(gate.Require(capabilityOf[r.Operation], command), gate.Require(capability.Exec, command))
}

// readsDirectly reports whether the request can do without OpenTofu. A caller's
// own ref or patch cannot: only exec lets those be evaluated under the plan identity.
func (r Request) readsDirectly() bool {
	readsOwnOutputs := r.Operation == Output && (r.OutputsOf == "" || r.OutputsOf == OfUnit)
	runsCallersCode := r.Ref != "" || r.PatchDigest != ""
	return readsOwnOutputs && !runsCallersCode
}
