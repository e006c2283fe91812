package grant

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func environment(t *testing.T, spec string) *v1alpha1.McpEnvironment {
	return &v1alpha1.McpEnvironment{Spec: parse[v1alpha1.McpEnvironmentSpec](t, "{"+spec+"}")}
}

func TestAdd(t *testing.T) {
	for claim, c := range map[string]struct{ spec, grant, want, refusal string }{
		"a grant is named after what it grants": {"", "capabilities: [sops, env, sops]", "[{name: env-sops, capabilities: [env, sops]}]", ""},
		"giving it again renews it": {
			"grants: [{name: sops, capabilities: [sops], grantedBy: ann}, {name: other}]", "{capabilities: [sops], grantedBy: bob}",
			"[{name: other}, {name: sops, capabilities: [sops], grantedBy: bob}]", "",
		},
		"expired grants make room":        {`grants: [{name: old, expiresAt: "2027-01-01T12:00:00Z"}]`, "name: new", "[{name: new}]", ""},
		"a command may rest on a grant":   {"grants: [{name: a, capabilities: [exec]}]", "{name: b, allowedCommands: [jq]}", "[{name: a, capabilities: [exec]}, {name: b, allowedCommands: [jq]}]", ""},
		"but not on the one it replaces":  {"grants: [{name: a, capabilities: [exec]}]", "{name: a, allowedCommands: [jq]}", "", `need the "exec"`},
		"a capability must exist":         {"", "capabilities: [root]", "", "unknown capability"},
		"a pattern must be a single call": {"capabilities: [exec]", `allowedCommands: ["jq . | sh"]`, "", "jq . | sh"},
	} {
		got, err := Add(environment(t, c.spec), parse[v1alpha1.Grant](t, c.grant), noon)
		if c.refusal != "" || err != nil {
			if c.refusal == "" || !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Errorf("%s: got the error %v", claim, err)
			}
		} else if diff := cmp.Diff(parse[[]v1alpha1.Grant](t, c.want), got); diff != "" {
			t.Errorf("%s: %s", claim, diff)
		}
	}
}

func TestGrantsOfOtherCommandsDoNotReplaceEachOther(t *testing.T) {
	if a, b := nameOf(v1alpha1.Grant{AllowedCommands: []string{"jq", "yq"}}), nameOf(v1alpha1.Grant{AllowedCommands: []string{"jq yq"}}); a == b {
		t.Errorf("both are named %s", a)
	}
}

func TestRevoke(t *testing.T) {
	const a, b, c = "{name: a, capabilities: [sops], allowedCommands: [jq]}", "{name: b, capabilities: [sops, env]}", "{name: c, allowedCommands: [jq]}"
	env := environment(t, "capabilities: [exec, env], grants: ["+a+","+b+","+c+"]")
	for claim, test := range map[string]struct{ revocation, left, missed string }{
		"a capability leaves every grant": {"capabilities: [sops]", "{name: b, capabilities: [env]}," + c, ""},
		"so does a command":               {"commands: [jq]", "{name: a, capabilities: [sops]}," + b, ""},
		"a grant goes by its name":        {"names: [a, c]", b, ""},
		"all go at once":                  {"all: true", "", ""},
		"a typing error is told":          {"capabilities: [spos]", a + "," + b + "," + c, `no grant has "spos"`},
		"what stays allowed is told":      {"capabilities: [env]", a + ",{name: b, capabilities: [sops]}," + c, "stays allowed by spec.capabilities"},
	} {
		r := parse[Revocation](t, test.revocation)
		if diff := cmp.Diff(parse[[]v1alpha1.Grant](t, "["+test.left+"]"), r.Apply(env, noon), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: %s", claim, diff)
		}
		if missed := strings.Join(r.Missed(env), ";"); !strings.Contains(missed, test.missed) || (missed == "") != (test.missed == "") {
			t.Errorf("%s: missed %q", claim, missed)
		}
	}
}

func TestTheEndOfExecLeavesTheOtherGrantsValid(t *testing.T) {
	env := environment(t, `grants: [{name: brief, capabilities: [exec], expiresAt: "2027-01-01T13:00:00Z"}, {name: long, capabilities: [apply, sops], allowedCommands: [jq]}]`)
	for later, want := range map[time.Duration]string{0: "{[exec apply sops] [jq]} 1h0m0s", time.Hour: "{[sops] []} 0s"} {
		grants, holds := InForce(env, noon.Add(later))
		if got := fmt.Sprint(grants, holds); got != want || grants.Validate() != nil {
			t.Errorf("after %v: got %s, want %s", later, got, want)
		}
	}
}
