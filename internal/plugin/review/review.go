// Package review is what an approver does: read a run's plan, its logs or the audit log, decide, cancel and unlock.
package review

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/approval"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/kube/statelock"
	"github.com/mcpenv/mcpenv/internal/protocol"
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
	key := client.ObjectKey{Namespace: cluster.Namespace, Name: strings.TrimPrefix(name, "mcprun.mcpenv.dev/")}
	err := cluster.Get(ctx, key, r.Run)
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("namespace %s has no run %q; find it with `kubectl get mcpruns -A`, and name its namespace with -n", cluster.Namespace, name)
	}
	return r, err
}

// Print writes the run, its latest plan and its patch.
func (r *Review) Print(ctx context.Context, out io.Writer, colour bool) error {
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
	if spec.Changed {
		field("Units", "those that have changed since their last apply, and their dependents")
	}
	field("Orphans", strings.Join(spec.Orphans, ", "))
	// The report has these too, and adds what extra_arguments give. These are the API server's word.
	field("Options", strings.Join(grant.RequestOf(r.Run).Options(), " "))
	field("Requester", spec.Requester)
	field("Lock", spec.LockID)
	field("Plans of", spec.PlanRun)
	field("Ref", spec.Ref)
	field("Commit", status.Commit)
	field("Patch", spec.PatchDigest)
	field("Phase", string(status.Phase))
	field("Status", message(r.Run))
	for _, a := range status.Approvals {
		field("Decision", fmt.Sprintf("%s %.19s by %s at %s", a.Decision, a.Digest, a.User, a.Time.UTC().Format(time.RFC3339)))
	}
	for _, lock := range status.Locks {
		field("Locked", statelock.Describe(lock))
	}
	if plan := status.Plan; plan != nil {
		for _, verdict := range approval.Verdict(plan) {
			field("Rule", verdict)
		}
		field("Digest", plan.Digest)
		if status.Phase == v1alpha1.PhaseAwaitingApproval {
			field("Expires", plan.ExpiresAt.UTC().Format(time.RFC3339))
		}
		report, err := r.report(ctx)
		if err != nil {
			return fmt.Errorf("fetch the plan of run %s: %w", r.Run.Name, err)
		}
		fmt.Fprintf(&text, "\n%sRound %d in all: %s.\n", report.Review(), plan.Round, report.Summary().Counts)
		if plan.DeferredPolicy == v1alpha1.ApplyUnlessDestructive && spec.Operation != v1alpha1.OperationPlan {
			text.WriteString("Warning: an approval also covers the deferred units. They are planned again and applied unseen, unless they delete or replace anything.\n")
		}
	}
	review := text.String()
	if colour {
		review = paint(review)
	}
	_, err := io.WriteString(out, review+r.patchText(ctx))
	return err
}

// report fetches the plan's report. The server pod evaluates the repository, so only the hash in the run's status is believed.
func (r *Review) report(ctx context.Context) (*run.Report, error) {
	plan := r.Run.Status.Plan
	step := run.Step{Round: int(plan.Round), Stage: run.StagePlan}
	data, err := r.fetch(ctx, protocol.ArtifactPath(r.Run.Name, step, run.ReportArtifact))
	if err != nil {
		return nil, err
	}
	if run.Hash(data) != plan.ReviewHash {
		return nil, errors.New("it does not match status.plan.reviewHash, so it was altered; reject the run")
	}
	return run.ParseReport(data)
}

func message(r *v1alpha1.McpRun) string {
	if ready := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		return ready.Message
	}
	return ""
}
