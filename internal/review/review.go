// Package review is what an approver does: read a run's plan, decide on it, or cancel the run.
package review

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/broker"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/mcp/bridge"
)

// Review is a run as it stood when it was read. A decision on it binds to that plan and no later one.
type Review struct {
	cluster *bridge.Cluster
	Run     *v1alpha1.McpRun
}

// Open reads a run.
func Open(ctx context.Context, cluster *bridge.Cluster, name string) (*Review, error) {
	r := &Review{cluster: cluster, Run: &v1alpha1.McpRun{}}
	err := cluster.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: strings.TrimPrefix(name, "mcprun.mcpenv.dev/")}, r.Run)
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("namespace %s has no run %q; find it with `kubectl get mcpruns -A`, and name its namespace with -n", cluster.Namespace, name)
	}
	return r, err
}

// Print writes the run, its latest plan and its patch.
func (r *Review) Print(ctx context.Context, out io.Writer) error {
	spec, status := r.Run.Spec, r.Run.Status
	var text strings.Builder
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%-13s%s\n", name+":", run.Printable(value))
		}
	}
	field("Run", r.Run.Name)
	field("Operation", fmt.Sprintf("%s in %s/%s", spec.Operation, r.Run.Namespace, spec.Environment))
	field("Directory", spec.WorkingDir)
	if len(spec.Filter) > 0 {
		field("Filter", fmt.Sprintf("%q", spec.Filter))
	}
	field("Requester", spec.Requester)
	field("Plans of", spec.PlanRun)
	field("Ref", spec.Ref)
	field("Commit", status.Commit)
	field("Patch", spec.PatchDigest)
	field("Phase", string(status.Phase))
	field("Status", message(r.Run))
	for _, a := range status.Approvals {
		field("Decision", fmt.Sprintf("%s %.19s by %s at %s", a.Decision, a.Digest, a.User, a.Time.UTC().Format(time.RFC3339)))
	}
	if plan := status.Plan; plan != nil {
		field("Digest", plan.Digest)
		if status.Phase == v1alpha1.PhaseAwaitingApproval {
			field("Expires", plan.ExpiresAt.UTC().Format(time.RFC3339))
		}
		report, err := r.report(ctx)
		if err != nil {
			return fmt.Errorf("fetch the plan of run %s: %w", r.Run.Name, err)
		}
		fmt.Fprintf(&text, "\n%sRound %d in all: %s.\n", report.Review(), plan.Round, report.Summary().Counts)
	}
	_, err := io.WriteString(out, text.String()+r.patchText(ctx))
	return err
}

// report fetches the plan's report. The server pod evaluates the repository, so only the hash in the run's status is believed.
func (r *Review) report(ctx context.Context) (*run.Report, error) {
	plan := r.Run.Status.Plan
	data, err := r.fetch(ctx, broker.ArtifactPath(r.Run.Name, run.Step{Round: int(plan.Round), Stage: run.StagePlan}, run.ReportArtifact))
	if err != nil {
		return nil, err
	}
	if run.Hash(data) != plan.ReviewHash {
		return nil, errors.New("it does not match status.plan.reviewHash, so it was altered; reject the run")
	}
	return run.ParseReport(data)
}

// fetch gets an artifact through the server pod.
func (r *Review) fetch(ctx context.Context, path string) ([]byte, error) {
	conn, err := r.cluster.Connect(ctx, r.Run.Spec.Environment, v1alpha1.VerbApprove)
	if err != nil {
		// A requester may read the plan too.
		var useErr error
		if conn, useErr = r.cluster.Connect(ctx, r.Run.Spec.Environment, v1alpha1.VerbUse); useErr != nil {
			return nil, err
		}
	}
	defer conn.Close()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, bridge.ServerURL+path, nil)
	if err != nil {
		return nil, err
	}
	resp, err := conn.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(io.LimitReader(resp.Body, broker.MaxReportBytes))
}

func message(r *v1alpha1.McpRun) string {
	if ready := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		return ready.Message
	}
	return ""
}
