// Package lock names the locks that an interrupted apply left behind. OpenTofu
// never prints the ID of its own lock, so a FindLocks run asks the backends.
package lock

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/controllers/internal/optimistic"
	"github.com/mcpenv/mcpenv/internal/kube/statelock"
)

type reconciler struct {
	client.Client
	events events.EventRecorder
}

// Setup adds the controller to mgr.
func Setup(mgr ctrl.Manager) error {
	r := &reconciler{Client: mgr.GetClient(), events: mgr.GetEventRecorder("mcpenv")}
	return ctrl.NewControllerManagedBy(mgr).Named("lock").For(&v1alpha1.McpRun{}).Owns(&v1alpha1.McpRun{}).Complete(optimistic.Reconciler(r.Client, r))
}

func (r *reconciler) Reconcile(ctx context.Context, run *v1alpha1.McpRun) (ctrl.Result, error) {
	before := meta.FindStatusCondition(run.Status.Conditions, v1alpha1.ConditionLocked)
	if run.Status.Phase != v1alpha1.PhaseInterrupted || run.DeletionTimestamp != nil || before != nil && before.Reason != v1alpha1.ReasonSearching {
		return ctrl.Result{}, nil
	}
	search := searchFor(run)
	err := r.Get(ctx, client.ObjectKeyFromObject(search), search)
	if apierrors.IsNotFound(err) {
		err = client.IgnoreAlreadyExists(r.Create(ctx, search))
	}
	if err != nil {
		return ctrl.Result{}, fmt.Errorf("start run %s: %w", search.Name, err)
	}

	locked := verdict(run, search)
	if !meta.SetStatusCondition(&run.Status.Conditions, locked) {
		return ctrl.Result{}, nil
	}
	if locked.Reason != v1alpha1.ReasonSearching {
		// The tools and kubectl show only this message.
		meta.FindStatusCondition(run.Status.Conditions, v1alpha1.ConditionReady).Message += ". " + locked.Message
		run.Status.Locks = search.Status.Locks
	}
	if err := r.Status().Update(ctx, run); err != nil {
		return ctrl.Result{}, err
	}
	if locked.Status == metav1.ConditionTrue {
		r.events.Eventf(run, nil, corev1.EventTypeWarning, locked.Reason, "FindLocks", "%.250s", locked.Message)
	}
	return ctrl.Result{}, nil
}

// searchFor is the run that looks for the locks of an interrupted one. It goes when that one does.
func searchFor(run *v1alpha1.McpRun) *v1alpha1.McpRun {
	return &v1alpha1.McpRun{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: run.Namespace, Name: fmt.Sprintf("%s-locks-%.8s", run.Spec.Environment, run.UID),
			Labels:          map[string]string{v1alpha1.LabelEnvironment: run.Spec.Environment},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(run, v1alpha1.GroupVersion.WithKind("McpRun"))},
		},
		Spec: v1alpha1.McpRunSpec{
			Environment: run.Spec.Environment, Operation: v1alpha1.OperationFindLocks, Requester: v1alpha1.RequesterLocks,
			Ref: run.Spec.Ref, Commit: run.Status.Commit, WorkingDir: run.Spec.WorkingDir, Filter: run.Spec.Filter,
		},
	}
}

func verdict(run, search *v1alpha1.McpRun) metav1.Condition {
	locked := metav1.Condition{Type: v1alpha1.ConditionLocked, Status: metav1.ConditionUnknown, ObservedGeneration: run.Generation}
	switch status := search.Status; {
	case status.CompletionTime == nil:
		locked.Reason, locked.Message = v1alpha1.ReasonSearching, fmt.Sprintf("Run %s is looking for locks", search.Name)
	case status.Phase != v1alpha1.PhaseSucceeded:
		locked.Reason = v1alpha1.ReasonSearchFailed
		locked.Message = fmt.Sprintf("Run %s could not look at every lock; try again with `kubectl mcpenv unlock %s -n %s`", search.Name, run.Spec.Environment, run.Namespace)
	default:
		locked.Status, locked.Reason, locked.Message = metav1.ConditionFalse, v1alpha1.ReasonNoLocks, "No lock was found"
	}
	if locks := search.Status.Locks; len(locks) > 0 && locked.Reason != v1alpha1.ReasonSearching {
		sentences := []string{statelock.Advise(run, locks)}
		if locked.Reason == v1alpha1.ReasonSearchFailed {
			sentences = append(sentences, locked.Message)
		}
		locked.Status, locked.Reason, locked.Message = metav1.ConditionTrue, v1alpha1.ReasonLocksFound, strings.Join(sentences, ". ")
	}
	return locked
}
