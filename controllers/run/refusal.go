package run

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// podRefusal returns the API server's latest reason for not admitting a pod of the run's Job.
// The Job controller tells it only in an Event, which the run's requester may not be allowed to read.
func (r *reconciler) podRefusal(ctx context.Context, run *v1alpha1.McpRun, seen facts) string {
	awaitsPod := seen.job != nil && len(seen.pods) == 0 && run.Status.Job.ClaimedBy == ""
	if !awaitsPod || time.Since(seen.job.CreationTimestamp.Time) < podDelay {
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
	newest := slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	message := strings.TrimPrefix(newest.Message, "(combined from similar events): ")
	return clipRefusal(strings.TrimPrefix(message, "Error creating: "))
}

func clipRefusal(message string) string { return fmt.Sprintf("%.1024s", message) }

// updateRefusal keeps what createJob noted only while there is no Job.
func (d *decision) updateRefusal() {
	jobWasMade := d.job != nil || d.status.Job.ClaimedBy != ""
	if jobWasMade {
		d.status.Job.Refusal = d.podRefusal
	}
}

// explainRefusal is empty for a Job that was not refused. A Job's pod cannot be changed, so new resources need a new run.
func explainRefusal(job *v1alpha1.RunJob) string {
	if job.Refusal == "" {
		return ""
	}
	return job.Refusal + "; have the namespace's quota, LimitRange or policy admit it, " +
		"or fit spec.runner.resources of the environment to them and start another run"
}
