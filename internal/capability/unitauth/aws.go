package unitauth

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability/mask"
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

// HasTokenFile reports whether WebIdentityToken names a file.
func (r AWSRole) HasTokenFile() bool { return filepath.IsAbs(r.WebIdentityToken) }

// WithToken returns the role with the token in place of its file, and conceals the token.
// It reads the file each time, since such files are rotated.
func WithToken(role AWSRole, masker *mask.Masker) (AWSRole, error) {
	if role.HasTokenFile() {
		token, err := os.ReadFile(role.WebIdentityToken)
		if err != nil {
			return role, fmt.Errorf("read the web identity token: %w", err)
		}
		role.WebIdentityToken = strings.TrimSpace(string(token))
	}
	masker.ConcealFrom("the web identity token of a role", role.WebIdentityToken)
	return role, nil
}

// WithKeys returns the variables with those of the keys on top, and conceals the keys.
func WithKeys(variables map[string]string, keys *AWSCredentials, masker *mask.Masker) (map[string]string, error) {
	if keys.AccessKeyID == "" || keys.SecretAccessKey == "" {
		return nil, errors.New(`"awsCredentials" needs both ACCESS_KEY_ID and SECRET_ACCESS_KEY`)
	}
	added := map[string]string{
		"AWS_ACCESS_KEY_ID":     keys.AccessKeyID,
		"AWS_SECRET_ACCESS_KEY": keys.SecretAccessKey,
		// An empty token is set too, so that the server's own is not paired with these keys.
		"AWS_SESSION_TOKEN":  keys.SessionToken,
		"AWS_SECURITY_TOKEN": keys.SessionToken,
	}
	for _, name := range slices.Sorted(maps.Keys(added)) {
		masker.ConcealFrom(name+" of a role or of the auth provider", added[name])
	}
	merged := map[string]string{}
	maps.Copy(merged, variables)
	maps.Copy(merged, added)
	return merged, nil
}
