package capability

import (
	"cmp"
	"context"

	"github.com/mcpenv/mcpenv/internal/capability/question"
	"github.com/mcpenv/mcpenv/internal/capability/unitauth"
)

// AssumeRole returns g with the keys of a unit's role, which it gets when something first needs them.
func (g *Gate) AssumeRole(role AWSRole) *Gate {
	role = g.effectiveRole(role)
	if role.ARN == "" {
		return g
	}
	return g.withCredentials(unitauth.Lazy(func(ctx context.Context) (map[string]string, error) {
		if err := g.Authenticate(ctx); err != nil {
			return nil, err
		}
		if err := g.checkRole(role); err != nil {
			return nil, err
		}
		keys, err := g.sessionOf(ctx, role)
		if err != nil {
			return nil, err
		}
		return unitauth.WithKeys(g.credentials.Variables(), keys, g.Masker)
	}))
}

// checkRole refuses a role whose own credentials the configuration may not reach.
func (g *Gate) checkRole(role AWSRole) error {
	switch {
	case role.HasTokenFile():
		return g.CheckRead(role.WebIdentityToken)
	case role.WebIdentityToken == "" && !g.hasCredentials():
		return g.Require(Env, "finding credentials to assume the role "+role.ARN)
	}
	return nil
}

// OverridesRoles reports whether the server's own role replaces every unit's.
func (g *Gate) OverridesRoles() bool { return g.opts.RoleARN != "" }

func (g *Gate) effectiveRole(role AWSRole) AWSRole {
	role.ARN = cmp.Or(g.opts.RoleARN, role.ARN)
	return role
}

func (g *Gate) sessionOf(ctx context.Context, role AWSRole) (*unitauth.AWSCredentials, error) {
	answer, err := g.askAWS(ctx, "assuming the role "+role.ARN, question.Credentials, role)
	return answer.Credentials, err
}
