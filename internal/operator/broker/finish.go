package broker

import (
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/run"
)

// finish records the Job's report in status, where the controller acts on it.
func (s *Server) finish(r *http.Request, j job) (any, error) {
	ctx, status := r.Context(), &j.run.Status
	if status.Job.Reported {
		return struct{}{}, nil
	}
	if err := j.checkOpen(); err != nil {
		return nil, err
	}
	step := stepOf(status.Job)
	report, reportHash, err := s.report(ctx, j.run, step)
	if err != nil {
		return nil, err
	}
	if err := s.Store.DeleteShards(ctx, store.RunOf(j.run), step, len(status.Job.Shards)); err != nil {
		return nil, err
	}
	summary := report.Summary()
	status.Job.Reported, status.Job.Failure, status.Job.Progress = true, statusText(summary.Failure), nil
	if planOverLimit(status.Job) {
		status.Job.Failure = status.Job.OverLimit
	}
	if step.Stage == run.StageApply {
		status.Applied = plus(status.Applied, appliedCounts(report)...)
	}
	if err := s.noteLocks(ctx, j.run, report); err != nil {
		return nil, err
	}
	if operation := run.Operation(j.run.Spec.Operation); step.Stage == run.StagePlan && (operation == run.Plan || operation.NeedsApproval()) {
		digest, saved, err := s.seal(ctx, j.run, reportHash)
		if err != nil {
			return nil, err
		}
		n := plus(nil, summary.Counts)
		status.Totals = plus(plannedSoFar(status), summary.Counts)
		status.Plan = &v1alpha1.RunPlan{
			Digest: digest, ReviewHash: reportHash, Round: status.Job.Round,
			Summary: n.Summary, Add: n.Add, Change: n.Change, Destroy: n.Destroy,
			Units: count(summary.Pending), DeferredUnits: count(summary.Deferred), Destructive: report.Destructive(),
			Appliable: saved && !planOverLimit(status.Job),
		}
		if summary.Deferred > 0 {
			var env v1alpha1.McpEnvironment
			if err := s.Client.Get(ctx, client.ObjectKey{Namespace: j.run.Namespace, Name: j.run.Spec.Environment}, &env); client.IgnoreNotFound(err) != nil {
				return nil, err
			}
			status.Plan.DeferredPolicy = env.Spec.Approval.DeferredUnits
		}
	}
	return struct{}{}, s.Client.Status().Update(ctx, j.run)
}
