// Package lock names the locks that an interrupted apply left behind. OpenTofu
// never prints the ID of its own lock, so a FindLocks run asks the backends.
//
// [Setup] adds the controller to a manager.
package lock

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/controllers/internal/optimistic"
	"github.com/mcpenv/mcpenv/controllers/internal/transition"
	"github.com/mcpenv/mcpenv/internal/kube/statelock"
)

type reconciler struct {
	client.Client
	events events.EventRecorder
}

// Setup adds the controller to mgr.
func Setup(mgr ctrl.Manager) error {
	r := &reconciler{Client: mgr.GetClient(), events: mgr.GetEventRecorder("mcpenv")}
	return ctrl.NewControllerManagedBy(mgr).Named("lock").
		For(&v1alpha1.McpRun{}).
		Owns(&v1alpha1.McpRun{}).
		Complete(optimistic.Reconciler(r.Client, r))
}

func (r *reconciler) Reconcile(ctx context.Context, run *v1alpha1.McpRun) (ctrl.Result, error) {
	before := meta.FindStatusCondition(run.Status.Conditions, v1alpha1.ConditionLocked).DeepCopy()
	searched := before != nil && before.Reason != v1alpha1.ReasonSearching
	if run.Status.Phase != v1alpha1.PhaseInterrupted || run.DeletionTimestamp != nil || searched {
		return ctrl.Result{}, nil
	}
	search := searchFor(run)
	if err := r.getOrCreate(ctx, search); err != nil {
		return ctrl.Result{}, fmt.Errorf("start run %s: %w", search.Name, err)
	}

	locked := verdict(run, search)
	if !meta.SetStatusCondition(&run.Status.Conditions, locked) {
		return ctrl.Result{}, nil
	}
	if locked.Reason != v1alpha1.ReasonSearching {
		// The tools and kubectl show only the message of the Ready condition.
		ready := meta.FindStatusCondition(run.Status.Conditions, v1alpha1.ConditionReady)
		ready.Message += ". " + locked.Message
		run.Status.Locks = search.Status.Locks
	}
	if err := r.Status().Update(ctx, run); err != nil {
		return ctrl.Result{}, err
	}
	transition.LogCondition(ctx, before, locked)
	if locked.Status == metav1.ConditionTrue {
		r.events.Eventf(run, nil, corev1.EventTypeWarning, locked.Reason, "FindLocks", "%.250s", locked.Message)
	}
	return ctrl.Result{}, nil
}

// getOrCreate fills search in if it exists, and otherwise creates it.
func (r *reconciler) getOrCreate(ctx context.Context, search *v1alpha1.McpRun) error {
	err := r.Get(ctx, client.ObjectKeyFromObject(search), search)
	if !apierrors.IsNotFound(err) {
		return err
	}
	if err := r.Create(ctx, search); err != nil {
		return client.IgnoreAlreadyExists(err)
	}
	transition.Log(ctx, "Run created", "ApplyInterrupted", "run", search.Name)
	return nil
}

// searchFor is the run that looks for the locks of an interrupted one. It goes when that one does.
func searchFor(run *v1alpha1.McpRun) *v1alpha1.McpRun {
	return &v1alpha1.McpRun{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       run.Namespace,
			Name:            fmt.Sprintf("%s-locks-%.8s", run.Spec.Environment, run.UID),
			Labels:          map[string]string{v1alpha1.LabelEnvironment: run.Spec.Environment},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(run, v1alpha1.GroupVersion.WithKind("McpRun"))},
		},
		Spec: v1alpha1.McpRunSpec{
			Environment: run.Spec.Environment,
			Operation:   v1alpha1.OperationFindLocks,
			Requester:   v1alpha1.RequesterLocks,
			Ref:         run.Spec.Ref,
			Commit:      run.Status.Commit,
			WorkingDir:  run.Spec.WorkingDir,
			Filter:      run.Spec.Filter,
		},
	}
}

// verdict is the Locked condition that follows from the search so far.
func verdict(run, search *v1alpha1.McpRun) metav1.Condition {
	locked := func(status metav1.ConditionStatus, reason, message string) metav1.Condition {
		return metav1.Condition{
			Type:               v1alpha1.ConditionLocked,
			Status:             status,
			Reason:             reason,
			Message:            message,
			ObservedGeneration: run.Generation,
		}
	}
	if search.Status.CompletionTime == nil {
		return locked(metav1.ConditionUnknown, v1alpha1.ReasonSearching, fmt.Sprintf("Run %s is looking for locks", search.Name))
	}
	found := len(search.Status.Locks) > 0
	complete := search.Status.Phase == v1alpha1.PhaseSucceeded
	advice := statelock.Advise(run, search.Status.Locks)
	caveat := fmt.Sprintf("Run %s could not look at every lock; try again with `kubectl mcpenv unlock %s -n %s`",
		search.Name, run.Spec.Environment, run.Namespace)
	switch {
	case found && complete:
		return locked(metav1.ConditionTrue, v1alpha1.ReasonLocksFound, advice)
	case found:
		return locked(metav1.ConditionTrue, v1alpha1.ReasonLocksFound, advice+". "+caveat)
	case complete:
		return locked(metav1.ConditionFalse, v1alpha1.ReasonNoLocks, "No lock was found")
	default:
		return locked(metav1.ConditionUnknown, v1alpha1.ReasonSearchFailed, caveat)
	}
}
