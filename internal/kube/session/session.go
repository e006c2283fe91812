// Package session holds what the bridge, the broker and the controller must agree on about a McpSession.
package session

import (
	"crypto/rand"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
)

// New makes a token, and the session that holds its hash.
func New(namespace, environment, verb string, user authenticationv1.UserInfo, lifetime time.Duration) (token string, s *v1alpha1.McpSession) {
	token = rand.Text() + rand.Text()
	tokenHash := run.Hash([]byte(token))
	s = &v1alpha1.McpSession{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: Name(tokenHash)},
		Spec: v1alpha1.McpSessionSpec{
			Environment: environment,
			Verb:        verb,
			TokenHash:   tokenHash,
			Lifetime:    metav1.Duration{Duration: lifetime},
			User:        v1alpha1.SessionUser{Username: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string][]string{}},
		},
	}
	for key, values := range user.Extra {
		s.Spec.User.Extra[key] = values
	}
	return token, s
}

// Name lets the broker find a token's session without listing any.
func Name(tokenHash string) string {
	return "session-" + strings.TrimPrefix(tokenHash, "sha256:")[:32]
}

// Expiry is when the session's token stops working.
func Expiry(s *v1alpha1.McpSession) time.Time {
	return s.CreationTimestamp.Add(s.Spec.Lifetime.Duration)
}

// User is whom the session's token stands for.
func User(s *v1alpha1.McpSession) authenticationv1.UserInfo {
	user := authenticationv1.UserInfo{
		Username: s.Spec.User.Username,
		UID:      s.Spec.User.UID,
		Groups:   s.Spec.User.Groups,
		Extra:    map[string]authenticationv1.ExtraValue{},
	}
	for key, values := range s.Spec.User.Extra {
		user.Extra[key] = values
	}
	return user
}
