package run

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// createJob puts a refusal by the API server in the run's status, and the next pass tries again.
func (r *reconciler) createJob(ctx context.Context, run *v1alpha1.McpRun, env *v1alpha1.McpEnvironment) error {
	job := r.workloads.Job(env, run)
	err := client.IgnoreAlreadyExists(r.Create(ctx, job))
	if err == nil {
		return nil
	}
	refused := apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
	// Admission comes before the check for a duplicate, so the Job of an earlier pass may be what fills the quota.
	if refused && r.live.Get(ctx, client.ObjectKeyFromObject(job), job) == nil {
		return nil
	}
	if !refused || run.Status.Job.Refusal == "" {
		r.events.Eventf(run, nil, corev1.EventTypeWarning, v1alpha1.ReasonJobNotStarted, "CreateJob", "%.250s", err)
	}
	if !refused {
		return fmt.Errorf("create Job %s: %w", job.Name, err)
	}
	status := *run.Status.DeepCopy()
	status.Job.Refusal = clipRefusal(err.Error())
	return r.writeStatus(ctx, run, status)
}

// podRefusal returns the API server's latest reason for not admitting a pod of the run's Job.
// The Job controller tells it only in an Event, which the run's requester may not be allowed to read.
func (r *reconciler) podRefusal(ctx context.Context, run *v1alpha1.McpRun, seen facts) string {
	if seen.job == nil || len(seen.pods) > 0 || run.Status.Job.ClaimedBy != "" || time.Since(seen.job.CreationTimestamp.Time) < podDelay {
		return ""
	}
	var events corev1.EventList
	ofJob := client.MatchingFields{"involvedObject.uid": string(seen.job.UID), "reason": "FailedCreate"}
	if err := r.live.List(ctx, &events, client.InNamespace(run.Namespace), ofJob); err != nil {
		// The run can be cancelled or time out without them.
		ctrl.LoggerFrom(ctx).Error(err, "Failed to list the Events of a Job")
		return run.Status.Job.Refusal
	}
	if len(events.Items) == 0 {
		return ""
	}
	latest := slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	message := strings.TrimPrefix(latest.Message, "(combined from similar events): ")
	return clipRefusal(strings.TrimPrefix(message, "Error creating: "))
}

func clipRefusal(message string) string { return fmt.Sprintf("%.1024s", message) }

// updateRefusal keeps what createJob noted only while there is no Job.
func (d *decision) updateRefusal() {
	if job := d.status.Job; d.job != nil || job.ClaimedBy != "" {
		job.Refusal = d.podRefusal
	}
}

// explainRefusal is empty for a Job that was not refused. A Job's pod cannot be changed, so new resources need a new run.
func explainRefusal(job *v1alpha1.RunJob) string {
	if job.Refusal == "" {
		return ""
	}
	return job.Refusal + "; have the namespace's quota, LimitRange or policy admit it, or fit spec.runner.resources of the environment to them and start another run"
}
