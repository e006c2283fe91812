package secrets

import (
	"fmt"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/internal/plandiff"
)

func newGate(t *testing.T, known ...capability.Secret) *capability.Gate {
	t.Helper()
	gate, err := capability.NewGate(capability.Options{Root: t.TempDir(), NamedSecrets: known})
	if err != nil {
		t.Fatal(err)
	}
	return gate
}

func TestAWholeResourceInASensitiveOutputIsMaskedByItsOwnMarks(t *testing.T) {
	resource := map[string]any{"id": "db-primary", "engine": "postgres", "password": "marked-password"}
	plan := &tfjson.Plan{
		ResourceChanges: []*tfjson.ResourceChange{{Address: "db.main", Change: &tfjson.Change{After: resource, AfterSensitive: map[string]any{"password": true}}}},
		OutputChanges:   map[string]*tfjson.Change{"all": {After: map[string]any{"db": resource, "token": "marked-token"}, AfterSensitive: true}},
	}
	gate := newGate(t)
	ConcealPlan(gate, "db", plan)
	if got, want := gate.Mask("postgres marked-password marked-token"), "postgres (sensitive) (sensitive)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSecretsInsideJSONAreKnownOneByOne(t *testing.T) {
	gate := newGate(t, capability.Secret{Value: "new&token"})
	ConcealPlan(gate, "unit", &tfjson.Plan{
		ResourceChanges: []*tfjson.ResourceChange{
			{Change: &tfjson.Change{After: `{"pw":"in-a-login"}`, AfterSensitive: true}},
			{Change: &tfjson.Change{After: `{"Statement":[{"Action":"s3:GetObject"}]}`, AfterSensitive: true}},
			{Change: &tfjson.Change{Before: `{"t":"old\u0026token"}`, After: `{"t":"new\u0026token"}`}},
		},
		OutputChanges: map[string]*tfjson.Change{"o": {After: `{"db":{"pw":"in-an-output"}}`, AfterSensitive: true}},
	})
	if got, want := gate.Mask("in-a-login s3:GetObject old&token in-an-output"), "(sensitive) s3:GetObject (sensitive) (sensitive)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func BenchmarkReviewWithSecrets(b *testing.B) {
	plan := &tfjson.Plan{}
	for i := range 3000 {
		after := map[string]any{"name": fmt.Sprint("resource-", i), "policy": strings.Repeat(`{"Action":"s3:GetObject"}`, 20), "tags": map[string]any{"team": "platform"}}
		plan.ResourceChanges = append(plan.ResourceChanges, &tfjson.ResourceChange{
			Address: fmt.Sprintf("a.b[%d]", i), Change: &tfjson.Change{Actions: tfjson.Actions{tfjson.ActionCreate}, After: after},
		})
	}
	for _, count := range []int{0, 1000, 4000} {
		b.Run(fmt.Sprint(count, " secrets"), func(b *testing.B) {
			for b.Loop() {
				gate, err := capability.NewGate(capability.Options{Root: b.TempDir()})
				if err != nil {
					b.Fatal(err)
				}
				for i := range count {
					gate.Conceal(run.Hash(fmt.Append(nil, i))[7:31])
				}
				ConcealPlan(gate, "unit", plan)
				plandiff.Of(plan, gate)
			}
		})
	}
}
