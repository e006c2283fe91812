package grant

import (
	"slices"
	"time"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// maxRevocations is the bound of spec.revocations.
const maxRevocations = 64

// Unrecorded returns the entries of spec.revocations that the audit log has yet to take, oldest first.
// Any other is of an earlier change, and says nothing of who removes a grant now.
func Unrecorded(env *v1alpha1.McpEnvironment) []v1alpha1.Revocation {
	return slices.DeleteFunc(slices.Clone(env.Spec.Revocations), func(r v1alpha1.Revocation) bool {
		return r.EnvironmentUID != env.UID || r.Generation <= env.Status.RecordedGeneration
	})
}

// Revocations returns spec.revocations for the change by which user makes left of spec.grants.
func Revocations(env *v1alpha1.McpEnvironment, left []v1alpha1.Grant, user string, now time.Time) []v1alpha1.Revocation {
	revocations := Unrecorded(env)
	for _, old := range Live(env, now) {
		kept, _ := Named(left, old.Name)
		if lost := Without(old, kept); !IsEmpty(lost) {
			revocations = append(revocations, v1alpha1.Revocation{
				Grant:           old.Name,
				Capabilities:    lost.Capabilities,
				AllowedCommands: lost.AllowedCommands,
				RevokedBy:       user,
				Generation:      env.Generation + 1,
				EnvironmentUID:  env.UID,
			})
		}
	}
	// An operator that is away must not keep anybody from revoking, so the oldest names give way.
	return revocations[max(0, len(revocations)-maxRevocations):]
}

// Named finds the grant of that name.
func Named(grants []v1alpha1.Grant, name string) (v1alpha1.Grant, bool) {
	if i := slices.IndexFunc(grants, func(g v1alpha1.Grant) bool { return g.Name == name }); i >= 0 {
		return grants[i], true
	}
	return v1alpha1.Grant{}, false
}

// Without returns what g allows and other does not.
func Without(g, other v1alpha1.Grant) v1alpha1.Grant {
	g.Capabilities = without(g.Capabilities, other.Capabilities)
	g.AllowedCommands = without(g.AllowedCommands, other.AllowedCommands)
	return g
}

// IsEmpty reports whether g allows nothing.
func IsEmpty(g v1alpha1.Grant) bool { return len(g.Capabilities)+len(g.AllowedCommands) == 0 }
