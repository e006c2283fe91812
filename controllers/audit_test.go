package controllers_test

import (
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/plugin/review"
	"github.com/mcpenv/mcpenv/internal/protocol/auditlog"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
	"github.com/mcpenv/mcpenv/mcp"
)

// auditTable prints the records of the kinds as the plugin does, with single spaces.
func auditTable(s *operatortest.Site, kinds ...auditlog.Kind) string {
	var stream, table strings.Builder
	s.Must(s.Audit.Copy(s.T.Context(), &stream, s.Namespace, "staging", time.Time{}))
	records, err := auditlog.Collect(strings.NewReader(stream.String()), time.Time{})
	s.Must(err)
	s.Must(review.PrintAudit(&table, auditlog.Filter{Kinds: kinds}.Select(records)))
	return strings.Join(strings.Fields(table.String()), " ")
}

// recordedEnvironment waits until the audit log has the latest change.
func recordedEnvironment(s *operatortest.Site) *v1alpha1.McpEnvironment {
	var env v1alpha1.McpEnvironment
	mcptest.EventuallySays(s.T, func() string {
		s.Must(s.Admin.Get(s.T.Context(), s.Key("staging"), &env))
		return fmt.Sprint(env.Status.RecordedGeneration == env.Generation)
	}, "true")
	return &env
}

func TestARevocationHasItsRevokersNameAndALaterRemovalHasNone(t *testing.T) {
	s := operatortest.NewSite(t)
	patch := func(spec string) {
		s.Must(s.Patch("granter", &v1alpha1.McpEnvironment{}, "staging", "spec: "+spec))
		recordedEnvironment(s)
	}
	const granted = "{grants: [{name: a, capabilities: [sops]}]}"
	patch(granted)
	s.Must(granterAs(s, "granter", io.Discard).Revoke(t.Context(), grant.Revocation{All: true}))
	recordedEnvironment(s)
	// These leave spec.revocations as it is, as kubectl and a plugin of an earlier release do.
	patch(granted)
	patch("{grants: null}")
	mcptest.Says(t, auditTable(s, auditlog.Revoke), "revoke granter a capabilities=[sops]", "revoke - a capabilities=[sops]")
}

func TestARevocationIsAdmittedOnlyIfItIsTrue(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Must(s.Patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {grants: [{name: a, capabilities: [sops, env], allowedCommands: [jq, yq]}]}"))
	env := recordedEnvironment(s)
	honest := fmt.Sprintf(`spec: {grants: [{name: a, capabilities: [env], allowedCommands: [yq]}],
  revocations: [{grant: a, capabilities: [sops], allowedCommands: [jq], revokedBy: granter, generation: %d, environmentUID: %q}]}`, env.Generation+1, env.UID)
	edited := func(from, to string) string { return strings.Replace(honest, from, to, 1) }
	const untrue = "what this very change takes"
	for _, c := range []struct{ claim, user, patch, words string }{
		{"in another's name", "admin", honest, "as its revokedBy"},
		{"for a later change", "granter", edited("generation: ", "generation: 1"), untrue},
		{"of another grant", "granter", edited("grant: a", "grant: b"), untrue},
		{"of a capability that was not granted", "granter", edited("[sops]", "[http]"), untrue},
		{"of a capability that stays", "granter", edited("[sops]", "[env]"), untrue},
		{"of a command that was not granted", "granter", edited("[jq]", "[sh]"), untrue},
		{"of a command that stays", "granter", edited("[jq]", "[yq]"), untrue},
		{"a true one", "granter", honest, ""},
		{"which another's change may keep", "admin", "spec: {grants: null}", ""},
		{"but not edit", "admin", edited("[sops]", "[sops, env]"), "as its revokedBy"},
	} {
		s.Refuses(c.claim, s.Patch(c.user, &v1alpha1.McpEnvironment{}, "staging", c.patch), c.words)
	}
}

func TestAnApplysRecordsNameItsUnitsAndAddresses(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Approve(s.PlannedRun("r", "staging"))
	applier := s.JobPod("r-apply-1")
	mcptest.Says(t, auditTable(s, auditlog.Apply), "[vpc: create a.b]")
	s.Must(applier.ClaimWork())
	s.Must(applier.UploadText("report.json", `{"format": 1, "units": [{"path": "vpc", "result": "succeeded", "applied": true}]}`))
	s.Must(applier.Retry(applier.Finish))
	mcptest.EventuallySays(t, func() string { return auditTable(s, auditlog.Result) }, "[vpc succeeded: create a.b]")
}

func TestAChangeOfToolsRestartsTheServerAndEndsNoRun(t *testing.T) {
	s := operatortest.NewSite(t)
	waiting := s.PlannedRun("r", "staging")
	setTools := func(groups string, options ...client.PatchOption) error {
		return s.Patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {tools: ["+groups+"]}", options...)
	}
	s.Refuses("every group of the server", setTools(strings.Join(mcp.ToolGroups(), ", "), client.DryRunAll), "")
	s.Refuses("a tool for a group", setTools("plan"), "supported values")
	s.Refuses("no group", setTools(""), "at least 1")

	before := s.ServerTemplate("staging").Annotations
	s.Must(setTools("config"))
	mcptest.EventuallySays(t, func() string { return fmt.Sprint(maps.Equal(before, s.ServerTemplate("staging").Annotations)) }, "false")
	s.Approve(waiting)
	s.AwaitRun("r", v1alpha1.PhaseApplying, "")
}
