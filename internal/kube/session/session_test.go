package session_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/session"
	"github.com/mcpenv/mcpenv/internal/run"
)

func TestASessionHoldsItsUserAndOnlyTheHashOfItsToken(t *testing.T) {
	user := authenticationv1.UserInfo{
		Username: "user", UID: "1", Groups: []string{"team"}, Extra: map[string]authenticationv1.ExtraValue{"scope": {"all"}},
	}
	token, s := session.New("ns", "staging", v1alpha1.VerbUse, user, time.Minute)
	if diff := cmp.Diff(user, session.User(s)); diff != "" {
		t.Errorf("the user differs (-want +got):\n%s", diff)
	}
	hash := run.Hash([]byte(token))
	if s.Spec.TokenHash != hash || s.Name != session.Name(hash) || strings.Contains(fmt.Sprint(s), token) {
		t.Errorf("the session of token %s is %+v", token, s)
	}
	if other, _ := session.New("ns", "staging", v1alpha1.VerbUse, user, time.Minute); other == token {
		t.Error("two sessions have one token")
	}
}
