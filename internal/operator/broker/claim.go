package broker

import (
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/kube/workload"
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
