package capability

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// AWSRole is a role to assume. The zero value is none.
type AWSRole struct {
	ARN             string `json:"roleARN"`
	SessionName     string `json:"roleSessionName"`
	DurationSeconds int64  `json:"duration"`
	// WebIdentityToken is the token, or the absolute path of a file that holds it.
	// With it, no other credentials are needed.
	WebIdentityToken string `json:"webIdentityToken"`
}

// AWSCredentials are the keys of a user or of a role's session.
type AWSCredentials struct {
	AccessKeyID     string `json:"ACCESS_KEY_ID"`
	SecretAccessKey string `json:"SECRET_ACCESS_KEY"`
	SessionToken    string `json:"SESSION_TOKEN"`
}

// AssumeRole returns g with the keys of a unit's role, which it gets when something first needs them.
func (g *Gate) AssumeRole(role AWSRole) *Gate {
	if role = g.effective(role); role.ARN == "" {
		return g
	}
	return g.with(&unitCredentials{obtain: func(ctx context.Context) (map[string]string, error) {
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
		return g.withKeys(g.provided(), keys)
	}})
}

// checkRole refuses a role whose own credentials the configuration may not reach.
func (g *Gate) checkRole(role AWSRole) error {
	switch {
	case filepath.IsAbs(role.WebIdentityToken):
		return g.CheckRead(role.WebIdentityToken)
	case role.WebIdentityToken == "" && len(g.provided()) == 0:
		return g.Require(Env, "finding credentials to assume the role "+role.ARN)
	}
	return nil
}

// OverridesRoles reports whether the server's own role replaces every unit's.
func (g *Gate) OverridesRoles() bool { return g.opts.RoleARN != "" }

func (g *Gate) effective(role AWSRole) AWSRole {
	role.ARN = cmp.Or(g.opts.RoleARN, role.ARN)
	return role
}

func (g *Gate) sessionOf(ctx context.Context, role AWSRole) (*AWSCredentials, error) {
	answer, err := g.askAWS(ctx, "assuming the role "+role.ARN, HelperRequest{Ask: AskCredentials, Role: role})
	return answer.Credentials, err
}

// withToken reads the role's token each time, since such files are rotated.
func (g *Gate) withToken(role AWSRole) (AWSRole, error) {
	if filepath.IsAbs(role.WebIdentityToken) {
		token, err := os.ReadFile(role.WebIdentityToken)
		if err != nil {
			return role, fmt.Errorf("read the web identity token: %w", err)
		}
		role.WebIdentityToken = strings.TrimSpace(string(token))
	}
	g.ConcealFrom("the web identity token of a role", role.WebIdentityToken)
	return role, nil
}

// withKeys returns the variables with those of the keys on top.
func (g *Gate) withKeys(variables map[string]string, keys *AWSCredentials) (map[string]string, error) {
	if keys.AccessKeyID == "" || keys.SecretAccessKey == "" {
		return nil, errors.New(`"awsCredentials" needs both ACCESS_KEY_ID and SECRET_ACCESS_KEY`)
	}
	// An empty token is set too, so that the server's own is not paired with these keys.
	added := map[string]string{
		"AWS_ACCESS_KEY_ID": keys.AccessKeyID, "AWS_SECRET_ACCESS_KEY": keys.SecretAccessKey,
		"AWS_SESSION_TOKEN": keys.SessionToken, "AWS_SECURITY_TOKEN": keys.SessionToken,
	}
	for _, name := range slices.Sorted(maps.Keys(added)) {
		g.ConcealFrom(name+" of a role or of the auth provider", added[name])
	}
	merged := map[string]string{}
	maps.Copy(merged, variables)
	maps.Copy(merged, added)
	return merged, nil
}
