package controllers_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/plugin/granter"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
	"github.com/mcpenv/mcpenv/mcp/bridge"
)

func granterAs(s *operatortest.Site, user string, out io.Writer) granter.Granter {
	cluster, err := bridge.NewCluster(s.ConfigOf(user), s.Namespace)
	s.Must(err)
	return granter.Granter{Cluster: cluster, Environment: "staging", Out: out}
}

func TestAGrantIsInTheNameOfWhoeverGaveOrWidenedIt(t *testing.T) {
	s := operatortest.NewSite(t)
	const refusal = "must have your own username"
	mcptest.Eventually(t, func() error {
		return operatortest.Says(s.Create("admin", operatortest.Environment("new", "grants: [{name: a, grantedBy: granter}]"), client.DryRunAll), refusal)
	})
	const admins = `grants: [{name: a, grantedBy: admin, capabilities: [sops], allowedCommands: [jq], expiresAt: "2100-01-01T12:00:00Z"}]`
	edited := strings.NewReplacer
	for _, c := range []struct{ claim, user, spec, words string }{
		{"a grant without a name", "granter", "grants: [{name: a}]", ""},
		{"which stays when names become required", "admin", "requireGrantedBy: true", ""},
		{"another then", "granter", "grants: [{name: b}]", refusal},
		{"lifting that", "granter", "requireGrantedBy: false", `needs the verb "update"`},
		{"in another's name", "granter", admins, refusal},
		{"in one's own", "admin", admins, ""},
		{"more capabilities", "granter", edited("sops", "sops, env").Replace(admins), refusal},
		{"other commands", "granter", edited("jq", "sh").Replace(admins), refusal},
		{"for longer", "granter", edited("12:00:00Z", "12:00:00-01:00").Replace(admins), refusal},
		{"forever", "granter", edited(`"2100-01-01T12:00:00Z"`, "null").Replace(admins), refusal},
		{"under another name", "granter", edited("name: a", "name: b").Replace(admins), refusal},
		{"narrower", "granter", edited("sops", "", "12:00:00Z", "12:30:00+01:00").Replace(admins), ""},
		{"wider, as one's own", "granter", edited("admin", "granter").Replace(admins), ""},
	} {
		s.Refuses(c.claim, s.Patch(c.user, &v1alpha1.McpEnvironment{}, "staging", "spec: {"+c.spec+"}"), c.words)
	}
}

func TestGrantersAtTheSameTimeLoseNoGrant(t *testing.T) {
	s, ctx := operatortest.NewSite(t), t.Context()
	var granters sync.WaitGroup
	for i, c := range []v1alpha1.Capability{"sops", "env", "http", "docs"} {
		g := granterAs(s, []string{"granter", "admin"}[i%2], io.Discard)
		granters.Go(func() {
			s.Refuses(string(c), g.Grant(ctx, v1alpha1.Grant{Capabilities: []v1alpha1.Capability{c}}), "")
		})
	}
	granters.Wait()
	s.Refuses("without the role", granterAs(s, "user", io.Discard).Revoke(ctx, grant.Revocation{All: true}), "mcpenv-granter")

	var out strings.Builder
	err := granterAs(s, "granter", &out).Revoke(ctx, grant.Revocation{Capabilities: []v1alpha1.Capability{"env", "exec"}})
	s.Refuses("what the spec allows", err, `"exec" stays allowed by spec.capabilities`)
	mcptest.Says(t, strings.Join(strings.Fields(out.String()), " "), "sops sops <none> never granter", "docs docs <none> never admin")

	var env v1alpha1.McpEnvironment
	s.Must(s.Admin.Get(ctx, s.Key("staging"), &env))
	if len(env.Spec.Grants) != 3 {
		t.Errorf("the grants are %+v", env.Spec.Grants)
	}
	owner := slices.IndexFunc(env.ManagedFields, func(m metav1.ManagedFieldsEntry) bool { return m.Manager == "mcpenv-grant" })
	if owner < 0 {
		t.Fatalf("the managers are %v", env.ManagedFields)
	}
	mcptest.Omits(t, fmt.Sprint(env.ManagedFields[owner].FieldsV1), "f:source", "f:approval")
}
