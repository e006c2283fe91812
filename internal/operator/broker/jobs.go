package broker

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"net/http"
	"path"
	"slices"
	"time"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/kube/workload"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
)

// claim gives the Job's work to one pod, ever. The write is conditional on the
// run's version, so of two pods, or of a pod and the controller, only one wins.
func (s *Server) claim(r *http.Request, j job) (any, error) {
	ctx, status := r.Context(), &j.run.Status
	if err := j.checkOpen(); err != nil {
		return nil, err
	}
	if claimant := status.Job.ClaimedBy; claimant != "" && claimant != j.pod.UID && !j.helps() {
		return nil, refuse(http.StatusConflict, "another pod has claimed Job %s", status.Job.Name)
	}
	if status.Job.ClaimedBy == "" && j.run.Spec.Cancel {
		return nil, refuse(http.StatusConflict, "run %s was cancelled", j.run.Name)
	}
	var env v1alpha1.McpEnvironment
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: j.run.Namespace, Name: j.run.Spec.Environment}, &env); err != nil {
		return nil, err
	}
	if s.Builder.SetupHash(&env) != status.Job.SetupHash {
		return nil, refuse(http.StatusConflict, "McpEnvironment %q has changed since Job %s was made", env.Name, status.Job.Name)
	}

	work := protocol.Assignment{
		Run: j.run.Name, Step: stepOf(status.Job), Request: grant.RequestOf(j.run),
		Environment: describeEnvironment(&env, workload.Component(status.Job.Stage)), Commit: status.Commit,
		Shards: len(status.Job.Shards), Helps: j.helps(),
	}
	var err error
	if work.Patch, err = s.patchFor(ctx, j.run); err != nil {
		return nil, err
	}
	work.Grants, _ = grant.InForce(&env, time.Now())
	switch {
	case work.Step.Stage == run.StageApply:
		work.Digest = status.Plan.Digest
	case work.Step.Round > 1:
		previous, _, err := s.report(ctx, j.run, run.Step{Round: work.Step.Round - 1, Stage: run.StagePlan})
		if err != nil {
			return nil, err
		}
		work.Only = previous.DeferredUnits()
	case work.Request.Operation == run.FindLocks:
		if work.Only, err = s.unitsAtStake(ctx, j.run); err != nil {
			return nil, err
		}
	}
	if work.Helps {
		return work, nil
	}
	status.Job.ClaimedBy, status.Job.Pod = j.pod.UID, j.pod.Name
	return work, s.Client.Status().Update(ctx, j.run)
}

// checkOpen refuses once the Job has reported or its run has moved on.
func (j job) checkOpen() error {
	status := j.run.Status
	if status.Job.Reported || status.Phase != v1alpha1.PhasePlanning && status.Phase != v1alpha1.PhaseApplying {
		return refuse(http.StatusConflict, "run %s no longer waits for Job %s", j.run.Name, status.Job.Name)
	}
	return nil
}

// noteProgress writes status at a bounded rate, whatever the Job sends: it runs the repository's code.
func (s *Server) noteProgress(r *http.Request, j job) (any, error) {
	var progress run.Progress
	if err := cmp.Or(j.checkOpen(), decode(r, &progress)); err != nil {
		return nil, err
	}
	status := j.run.Status.Job
	instruction := protocol.Instruction{Cancel: j.run.Spec.Cancel || planOverLimit(status)}
	latest := j.wholeProgress(v1alpha1.RunProgress{Done: count(progress.Done), Total: count(progress.Total), Message: statusText(progress.Message)})
	if _, recently := s.progressed.Get(j.run.UID); recently || latest == ptr.Deref(status.Progress, v1alpha1.RunProgress{}) {
		return instruction, nil
	}
	s.progressed.Set(j.run.UID, true, protocol.ProgressInterval/2)
	status.Progress = &latest
	return instruction, s.Client.Status().Update(r.Context(), j.run)
}

func (s *Server) getPlan(r *http.Request, j job) (any, error) {
	step, name := stepOf(j.run.Status.Job), r.PathValue("artifact")
	if step.Stage == run.StageApply && !slices.Contains(run.ApprovedArtifacts, name) || step.Stage == run.StagePlan && !run.IsShardArtifact(name) {
		return nil, refuse(http.StatusForbidden, "Job %s may not read %q", j.run.Status.Job.Name, name)
	}
	step.Stage = run.StagePlan
	return s.stream(r.Context(), store.RunOf(j.run).Key(step, name))
}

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

// seal stores the manifest of the plan as it now lies in the store. It returns
// the digest, and whether that covers saved plans.
func (s *Server) seal(ctx context.Context, r *v1alpha1.McpRun, reportHash string) (digest string, saved bool, err error) {
	step := stepOf(r.Status.Job)
	manifest := run.Manifest{
		Run: string(r.UID), Round: step.Round, Operation: run.Operation(r.Spec.Operation),
		LockID: r.Spec.LockID, Commit: r.Status.Commit, Ref: r.Spec.Ref, PatchDigest: r.Spec.PatchDigest, Setup: r.Status.Job.SetupHash,
		// The report is not read again: the digest must cover the very one that status sums up.
		Artifacts: map[string]string{run.ReportArtifact: reportHash},
	}
	keys, err := s.Store.Keys(ctx, store.RunOf(r), step)
	if err != nil {
		return "", false, err
	}
	for _, key := range keys {
		if name := path.Base(key); run.IsStepArtifact(name) && name != run.ReportArtifact {
			sum := sha256.New()
			if err := s.Store.Get(ctx, key, sum); err != nil {
				return "", false, err
			}
			manifest.Artifacts[name] = run.FormatHash(sum.Sum(nil))
		}
	}
	data, digest, err := manifest.Encode()
	if err != nil {
		return "", false, err
	}
	return digest, manifest.Artifacts[run.PlansArtifact] != "", s.Store.Put(ctx, store.RunOf(r).Key(step, run.ManifestArtifact), bytes.NewReader(data))
}

// report reads a step's report, and returns its hash too.
func (s *Server) report(ctx context.Context, r *v1alpha1.McpRun, step run.Step) (*run.Report, string, error) {
	var data bytes.Buffer
	if err := s.Store.Get(ctx, store.RunOf(r).Key(step, run.ReportArtifact), &data); err != nil {
		return nil, "", err
	}
	report, err := run.ParseReport(data.Bytes())
	if err != nil {
		return nil, "", refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	return report, run.Hash(data.Bytes()), nil
}
