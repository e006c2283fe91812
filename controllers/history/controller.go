// Package history deletes the ended runs that spec.history has no room for. The run controller then empties their part of the store.
package history

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/controllers/internal/optimistic"
	"github.com/mcpenv/mcpenv/controllers/internal/related"
	"github.com/mcpenv/mcpenv/internal/run"
)

const (
	// minAge lets the call that waits for a run read its result.
	minAge = 10 * time.Second
	// outputAge is how long an Output run stays. The call that made it reads it at once.
	outputAge = 5 * time.Minute
)

type reconciler struct{ client.Client }

// Setup adds the controller to mgr.
func Setup(mgr ctrl.Manager) error {
	r := &reconciler{mgr.GetClient()}
	return ctrl.NewControllerManagedBy(mgr).Named("history").
		For(&v1alpha1.McpEnvironment{}).
		Watches(&v1alpha1.McpRun{}, related.EnqueueEnvironment()).
		Complete(optimistic.Reconciler(r.Client, r))
}

func (r *reconciler) Reconcile(ctx context.Context, env *v1alpha1.McpEnvironment) (ctrl.Result, error) {
	runs, err := related.Runs(ctx, r.Client, env.Namespace, env.Name)
	if err != nil {
		return ctrl.Result{}, err
	}
	surplus, wake := decide(env, runs, time.Now())
	for _, old := range surplus {
		err := r.Delete(ctx, old, client.Preconditions{UID: &old.UID}, client.PropagationPolicy(metav1.DeletePropagationBackground))
		if client.IgnoreNotFound(err) != nil {
			return ctrl.Result{}, fmt.Errorf("delete run %s: %w", old.Name, err)
		}
	}
	return ctrl.Result{RequeueAfter: wake}, nil
}

// decide returns the runs to delete now, and when the next is due, or zero.
func decide(env *v1alpha1.McpEnvironment, runs []v1alpha1.McpRun, now time.Time) (surplus []*v1alpha1.McpRun, wake time.Duration) {
	var ended []*v1alpha1.McpRun
	// The Drifted condition and the time of the next plan rest on the latest one.
	drift := related.LatestDriftPlan(runs)
	for i := range runs {
		if r := &runs[i]; r.Status.CompletionTime != nil && r.DeletionTimestamp == nil && (r != drift || env.Spec.Drift == nil) {
			ended = append(ended, r)
		}
	}
	slices.SortFunc(ended, func(a, b *v1alpha1.McpRun) int {
		if order := b.Status.CompletionTime.Compare(a.Status.CompletionTime.Time); order != 0 {
			return order
		}
		return strings.Compare(a.Name, b.Name)
	})
	counts := map[bool]int32{}
	for _, r := range ended {
		age := outputAge
		if !run.Operation(r.Spec.Operation).ServesCall() {
			changes := run.Operation(r.Spec.Operation).NeedsApproval()
			age = max(minAge, env.Spec.History.MaxAge.Duration)
			if counts[changes]++; counts[changes] > env.Spec.History.Limit {
				age = minAge
			}
		}
		if left := r.Status.CompletionTime.Add(age).Sub(now); left <= 0 {
			surplus = append(surplus, r)
		} else if wake == 0 || left < wake {
			wake = left
		}
	}
	return surplus, wake
}
