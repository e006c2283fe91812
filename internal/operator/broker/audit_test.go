package broker_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/protocol/auditlog"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

func recordedCalls(s *operatortest.Site, environment string) []auditlog.Record {
	var stream strings.Builder
	s.Must(s.Audit.Copy(s.T.Context(), &stream, s.Namespace, environment, time.Time{}))
	records, err := auditlog.Collect(strings.NewReader(stream.String()), time.Time{})
	s.Must(err)
	return auditlog.Filter{Kinds: []auditlog.Kind{auditlog.Call}}.Select(records)
}

func outcomes(s *operatortest.Site, environment string) string {
	var lines strings.Builder
	for _, r := range recordedCalls(s, environment) {
		if r.Outcome != nil {
			fmt.Fprintf(&lines, "%s;", strings.TrimSpace(fmt.Sprintln(r.Tool, r.Outcome.Status, r.Outcome.Run)))
		}
	}
	return lines.String()
}

func TestEachCallIsRecordedWithItsOutcome(t *testing.T) {
	s := operatortest.NewSite(t)
	origin := mcptest.Write(t, t.TempDir(), mcptest.Files{"vpc/terragrunt.hcl": "", "vpc/main.tf": ""})
	mcptest.Git(t, origin, "init", "--initial-branch=main")
	mcptest.Commit(t, origin)
	spec := fmt.Sprintf("source: {url: %q}, capabilities: [exec], tools: [config, runs]", mcptest.ServeGit(t, origin))
	s.Must(s.Create("", operatortest.Environment("dev", spec)))
	agent := s.Serve("dev")
	mcptest.Omits(t, agent.ToolNames(), "fmt")

	mcptest.EventuallySays(t, func() string { return agent.Call("discover", nil).Text }, "vpc")
	agent.Refused("render_config", mcptest.Args{"working_dir": "absent"}, "absent")
	agent.Refused("render_config", mcptest.Args{"working_dir": "vpc", "include_sensitive": true}, `"sensitive" capability`)
	agent.Refused("apply", nil, `"apply" capability`)
	agent.Refused("fmt", nil, `add "authoring" to spec.tools of McpEnvironment "dev"`)

	ctx, giveUp := context.WithCancel(t.Context())
	go func() { _, _ = agent.CallTool(ctx, &sdk.CallToolParams{Name: "plan"}) }()
	var runs v1alpha1.McpRunList
	mcptest.EventuallySays(t, func() string {
		s.Must(s.Admin.List(t.Context(), &runs, client.InNamespace(s.Namespace)))
		return fmt.Sprint(len(runs.Items) == 1 && runs.Items[0].Status.Job != nil)
	}, "true")
	giveUp()
	want := "discover succeeded;render_config failed;render_config refused;apply refused;fmt refused;plan cancelled " + runs.Items[0].Name
	mcptest.EventuallySays(t, func() string { return outcomes(s, "dev") }, want)

	s.Must(s.Patch("admin", &v1alpha1.McpEnvironment{}, "dev", "spec: {suspend: true}"))
	s.AwaitReason("dev", v1alpha1.ReasonSuspended)
	agent.Refused("get_run", nil, "is suspended")
	mcptest.Says(t, outcomes(s, "dev"), "get_run refused")
}

func TestOnlyItsTicketEndsACallAndOnlyInItsEnvironment(t *testing.T) {
	s, ctx := operatortest.NewSite(t), t.Context()
	server := s.ServerPod("staging")
	call := protocol.Call{Tool: "plan", Arguments: map[string]string{"target": `["a.b"]`, "vars": "secret"}}
	admission, err := server.AdmitCall(s.OpenSession("user", "staging", v1alpha1.VerbUse, time.Hour), call)
	s.Must(err)
	recorded := recordedCalls(s, "staging")[0]
	if got := fmt.Sprint(recorded.Arguments); got != `map[target:["a.b"]]` {
		t.Errorf("the arguments are %s", got)
	}
	end := func(pod operatortest.Pod, ticket string, outcome auditlog.Outcome) error {
		return pod.EndCall(ctx, protocol.CallEnd{Ticket: ticket, Outcome: outcome})
	}
	failed := auditlog.Outcome{Status: auditlog.Failed}
	s.Must(end(server, recorded.ID, failed))
	s.Must(end(s.ServerPod("prod"), admission.Ticket, failed))
	s.Refuses("text for a status", end(server, admission.Ticket, auditlog.Outcome{Status: "text"}), "no status")
	s.Refuses("a negative time", end(server, admission.Ticket, auditlog.Outcome{Status: auditlog.Failed, DurationMS: -1}), "cannot take")
	s.Refuses("text for a run", end(server, admission.Ticket, auditlog.Outcome{Status: auditlog.Failed, Run: strings.Repeat("x", 254)}), "at most")
	s.Must(s.Create("admin", operatortest.RunOf("r", "staging", "Plan", "admin")))
	s.Refuses("a Job", end(s.JobPod("r-plan-1"), admission.Ticket, failed), "not a server")

	s.Must(end(server, admission.Ticket, auditlog.Outcome{Status: auditlog.Succeeded}))
	s.Must(end(server, admission.Ticket, failed))
	if got := outcomes(s, "staging"); got != "plan succeeded;" {
		t.Errorf("got %q", got)
	}
}
