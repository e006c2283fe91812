// Package run takes each McpRun through its rounds of plan, approval and apply.
//
// A pass writes its decision to status before it acts on it, and a Job does
// nothing that status does not say. So a restart at any point repeats no apply.
package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/controllers/internal/optimistic"
	"github.com/mcpenv/mcpenv/internal/kube/workload"
	"github.com/mcpenv/mcpenv/internal/operator/audit"
	"github.com/mcpenv/mcpenv/internal/operator/drain"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	runs "github.com/mcpenv/mcpenv/internal/run"
)

const (
	// storeTimeout bounds a pass's reading or deleting in the store, and takeOverTimeout its copying of saved plans.
	// What is deleted or copied by then stays so for the next pass.
	storeTimeout    = 30 * time.Second
	takeOverTimeout = 5 * time.Minute
)

type reconciler struct {
	client.Client
	live      client.Reader
	events    events.EventRecorder
	workloads workload.Builder
	store     *store.Store
	audit     *audit.Log
	queue     *turnQueue
}

func (r *reconciler) Reconcile(ctx context.Context, run *v1alpha1.McpRun) (ctrl.Result, error) {
	if !r.queue.hasTurn(run) {
		// The cache did not hold this run yet when it left the queue.
		return ctrl.Result{RequeueAfter: time.Millisecond}, nil
	}
	if run.DeletionTimestamp == nil {
		if err := optimistic.PatchFinalizer(ctx, r, run, controllerutil.AddFinalizer); err != nil {
			return ctrl.Result{}, err
		}
	}
	if left := plansKeptFor(run, time.Now()); left > 0 {
		return ctrl.Result{RequeueAfter: left}, r.record(ctx, run)
	}
	if ended(run.Status.Phase) {
		return ctrl.Result{}, r.cleanUp(ctx, run)
	}

	seen, err := r.observe(ctx, run)
	if err != nil {
		return ctrl.Result{}, err
	}
	now := time.Now()
	status, wake := decide(run, seen, now)
	if hasWorkingJob(status.Phase) && run.Status.Phase != status.Phase {
		// The cache may not yet show a plan or an apply that the pass before this one began.
		if err := seen.countSiblings(ctx, r.live, run); err != nil {
			return ctrl.Result{}, err
		}
		if seen.draining, err = drain.Underway(ctx, r.live, r.workloads.Namespace); err != nil {
			return ctrl.Result{}, err
		}
		status, wake = decide(run, seen, now)
	}
	if status.Plan != nil && run.Status.Plan == nil {
		// No Job made this plan. Its digest comes from taking it over, which may be done twice.
		status.Plan.Digest, err = r.takeOver(ctx, run, seen.planRun)
		if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrAltered) {
			seen.unreadable = err
			status, wake = decide(run, seen, now)
		} else if err != nil {
			return ctrl.Result{}, fmt.Errorf("take over the plans of run %s: %w", run.Spec.PlanRun, err)
		}
	}
	if err := r.writeStatus(ctx, run, status); err != nil {
		return ctrl.Result{}, err
	}
	if err := r.record(ctx, run); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: wake}, r.act(ctx, run, seen)
}

// record comes before act, so no apply begins whose approval is not in the audit log.
func (r *reconciler) record(ctx context.Context, run *v1alpha1.McpRun) error {
	if run.Status.Recorded {
		return nil
	}
	if err := r.audit.Write(ctx, audit.OfRun(run)...); err != nil {
		r.events.Eventf(run, nil, corev1.EventTypeWarning, "AuditFailed", "Record", "%.250s", err)
		return err
	}
	if !ended(run.Status.Phase) || servesCall(run) || run.DeletionTimestamp != nil {
		return nil
	}
	// Past days are merged, so after a restart the store could not say that it has them.
	return r.Status().Patch(ctx, run, client.RawPatch(types.MergePatchType, []byte(`{"status":{"recorded":true}}`)))
}

// act does what the run's status says.
func (r *reconciler) act(ctx context.Context, run *v1alpha1.McpRun, seen facts) error {
	switch phase, job := run.Status.Phase, run.Status.Job; {
	case phase == v1alpha1.PhaseQueued:
		return r.deletePlans(ctx, run)
	case !hasWorkingJob(phase):
	case job.ClaimedBy == "" && (seen.job == nil || seen.job.Name != job.Name):
		return r.createJob(ctx, run, seen.env)
	}
	return nil
}

// cleanUp removes what an ended run no longer needs.
func (r *reconciler) cleanUp(ctx context.Context, run *v1alpha1.McpRun) error {
	job, err := r.jobOf(ctx, run)
	if err != nil {
		return err
	}
	// A Job that has stopped stays for its pod's log.
	ready := meta.FindStatusCondition(run.Status.Conditions, v1alpha1.ConditionReady)
	lost := ready != nil && ready.Reason == v1alpha1.ReasonJobLost
	if job != nil && !run.Status.Job.Reported && !lost && job.DeletionTimestamp == nil {
		if err := r.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete Job %s: %w", job.Name, err)
		}
	}
	if run.DeletionTimestamp == nil {
		return errors.Join(r.deletePlans(ctx, run), r.record(ctx, run))
	}
	// In this order a full store gets room for the record.
	deleting, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if err := r.store.DeleteRun(deleting, store.RunOf(run)); err != nil {
		return fmt.Errorf("delete the run's artifacts: %w", err)
	}
	if err := r.record(ctx, run); err != nil {
		return err
	}
	return client.IgnoreNotFound(optimistic.PatchFinalizer(ctx, r, run, controllerutil.RemoveFinalizer))
}

// deletePlans deletes the saved plans of the latest Job's round. They hold secrets, and cannot be used again.
func (r *reconciler) deletePlans(ctx context.Context, run *v1alpha1.McpRun) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	step := runs.FirstPlan
	if job := run.Status.Job; job != nil {
		step.Round = int(job.Round)
	} else if !ended(run.Status.Phase) {
		return nil // it may be taking them over
	}
	if err := r.store.Delete(ctx, store.RunOf(run).Key(step, runs.PlansArtifact)); err != nil {
		return fmt.Errorf("delete the saved plans: %w", err)
	}
	if job := run.Status.Job; job != nil && !job.Reported {
		return r.store.DeleteShards(ctx, store.RunOf(run), step, len(job.Shards))
	}
	return nil
}

// jobOf returns the Job that the run's status names, or nil.
func (r *reconciler) jobOf(ctx context.Context, run *v1alpha1.McpRun) (*batchv1.Job, error) {
	var job batchv1.Job
	var err error
	if run.Status.Job != nil {
		err = r.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: run.Status.Job.Name}, &job)
	}
	if !metav1.IsControlledBy(&job, run) {
		return nil, client.IgnoreNotFound(err)
	}
	return &job, nil
}

// writeStatus fails if the run has changed since it was read, so a decision on stale facts has no effect.
func (r *reconciler) writeStatus(ctx context.Context, run *v1alpha1.McpRun, status v1alpha1.McpRunStatus) error {
	if equality.Semantic.DeepEqual(run.Status, status) {
		return nil
	}
	before := run.Status.Phase
	run.Status = status
	if err := r.Status().Update(ctx, run); err != nil {
		return err
	}
	if before != status.Phase {
		kind := corev1.EventTypeNormal
		if status.Phase == v1alpha1.PhaseFailed || status.Phase == v1alpha1.PhaseInterrupted {
			kind = corev1.EventTypeWarning
		}
		ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
		r.events.Eventf(run, nil, kind, ready.Reason, string(status.Phase), "%.250s", ready.Message)
	}
	return nil
}

func ended(phase v1alpha1.RunPhase) bool { return phase != "" && runs.Phase(phase).Ended() }

func hasWorkingJob(phase v1alpha1.RunPhase) bool {
	return phase == v1alpha1.PhasePlanning || phase == v1alpha1.PhaseApplying
}
