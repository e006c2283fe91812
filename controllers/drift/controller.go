// Package drift plans each environment that asks for it now and then, and keeps its Drifted condition.
package drift

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/controllers/internal/optimistic"
	"github.com/mcpenv/mcpenv/controllers/internal/related"
)

type reconciler struct {
	client.Client
	events events.EventRecorder
}

// Setup adds the controller to mgr.
func Setup(mgr ctrl.Manager) error {
	r := &reconciler{Client: mgr.GetClient(), events: mgr.GetEventRecorder("mcpenv")}
	return ctrl.NewControllerManagedBy(mgr).Named("drift").
		For(&v1alpha1.McpEnvironment{}).
		Watches(&v1alpha1.McpRun{}, related.EnqueueEnvironment()).
		Complete(optimistic.Reconciler(r.Client, r))
}

func (r *reconciler) Reconcile(ctx context.Context, env *v1alpha1.McpEnvironment) (ctrl.Result, error) {
	if env.Spec.Drift == nil || env.DeletionTimestamp != nil {
		if meta.RemoveStatusCondition(&env.Status.Conditions, v1alpha1.ConditionDrifted) {
			return ctrl.Result{}, client.IgnoreNotFound(r.Status().Update(ctx, env))
		}
		return ctrl.Result{}, nil
	}
	runs, err := related.Runs(ctx, r.Client, env.Namespace, env.Name)
	if err != nil {
		return ctrl.Result{}, err
	}
	latest := related.LatestDriftPlan(runs)
	if latest != nil && latest.Status.CompletionTime == nil {
		return ctrl.Result{}, nil
	}
	if latest != nil {
		if err := r.setCondition(ctx, env, verdict(env, latest)); err != nil {
			return ctrl.Result{}, err
		}
	}
	if wait := time.Until(due(env, latest, runs)); wait > 0 || !meta.IsStatusConditionTrue(env.Status.Conditions, v1alpha1.ConditionReady) {
		return ctrl.Result{RequeueAfter: max(wait, 0)}, nil
	}
	return ctrl.Result{}, client.IgnoreAlreadyExists(r.Create(ctx, planAfter(env, latest)))
}

// due is when to plan again. An apply may have ended the drift, so that is looked into at once.
func due(env *v1alpha1.McpEnvironment, latest *v1alpha1.McpRun, runs []v1alpha1.McpRun) time.Time {
	if latest == nil || verdict(env, latest).Status == metav1.ConditionTrue && slices.ContainsFunc(runs, func(r v1alpha1.McpRun) bool {
		return r.Spec.Operation == v1alpha1.OperationApply && r.Status.Phase == v1alpha1.PhaseSucceeded && latest.CreationTimestamp.Before(r.Status.CompletionTime)
	}) {
		return time.Time{}
	}
	return latest.Status.CompletionTime.Add(env.Spec.Drift.Interval.Duration)
}

// planAfter is named after the plan before it, so that a pass on a stale cache makes no second one.
func planAfter(env *v1alpha1.McpEnvironment, latest *v1alpha1.McpRun) *v1alpha1.McpRun {
	before := env.UID
	if latest != nil {
		before = latest.UID
	}
	return &v1alpha1.McpRun{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: env.Namespace, Name: fmt.Sprintf("%s-drift-%.4x", env.Name, sha256.Sum256([]byte(before))),
			Labels: map[string]string{v1alpha1.LabelEnvironment: env.Name},
		},
		Spec: v1alpha1.McpRunSpec{Environment: env.Name, Operation: v1alpha1.OperationPlan, Requester: v1alpha1.RequesterDrift},
	}
}

func verdict(env *v1alpha1.McpEnvironment, run *v1alpha1.McpRun) metav1.Condition {
	drifted := metav1.Condition{Type: v1alpha1.ConditionDrifted, ObservedGeneration: env.Generation}
	switch plan := run.Status.Plan; {
	case run.Status.Phase != v1alpha1.PhaseSucceeded:
		ready := meta.FindStatusCondition(run.Status.Conditions, v1alpha1.ConditionReady)
		drifted.Status, drifted.Reason, drifted.Message = metav1.ConditionUnknown, ready.Reason, fmt.Sprintf("Run %s is %s: %s", run.Name, run.Status.Phase, ready.Message)
	case plan.Units+plan.DeferredUnits == 0:
		drifted.Status, drifted.Reason, drifted.Message = metav1.ConditionFalse, v1alpha1.ReasonNoChanges, fmt.Sprintf("Run %s found no changes", run.Name)
	default:
		drifted.Status, drifted.Reason = metav1.ConditionTrue, v1alpha1.ReasonChangesFound
		drifted.Message = fmt.Sprintf("Units that differ from commit %.7s: %d (%s); see kubectl mcpenv show %s -n %s", run.Status.Commit, plan.Units+plan.DeferredUnits, plan.Summary, run.Name, run.Namespace)
	}
	return drifted
}

func (r *reconciler) setCondition(ctx context.Context, env *v1alpha1.McpEnvironment, drifted metav1.Condition) error {
	turns := !meta.IsStatusConditionPresentAndEqual(env.Status.Conditions, drifted.Type, drifted.Status)
	if !meta.SetStatusCondition(&env.Status.Conditions, drifted) {
		return nil
	}
	if err := r.Status().Update(ctx, env); err != nil || !turns {
		return err
	}
	kind := corev1.EventTypeWarning
	if drifted.Status == metav1.ConditionFalse {
		kind = corev1.EventTypeNormal
	}
	r.events.Eventf(env, nil, kind, drifted.Reason, "CheckDrift", "%.250s", drifted.Message)
	return nil
}
