// Package drift plans each environment that asks for it now and then, and keeps its Drifted condition.
//
// [Setup] adds the controller to a manager.
package drift

import (
	"context"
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
	"github.com/mcpenv/mcpenv/controllers/internal/transition"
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
		return ctrl.Result{}, r.removeCondition(ctx, env)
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
	if wait := time.Until(due(env, latest, runs)); wait > 0 {
		return ctrl.Result{RequeueAfter: wait}, nil
	}
	if !meta.IsStatusConditionTrue(env.Status.Conditions, v1alpha1.ConditionReady) {
		return ctrl.Result{}, nil
	}
	plan := planAfter(env, latest)
	if err := r.Create(ctx, plan); err != nil {
		return ctrl.Result{}, client.IgnoreAlreadyExists(err)
	}
	transition.Log(ctx, "Run created", "DriftCheckDue", "run", plan.Name)
	return ctrl.Result{}, nil
}

// setCondition makes an Event only when the condition's status changes, and not for every plan.
func (r *reconciler) setCondition(ctx context.Context, env *v1alpha1.McpEnvironment, drifted metav1.Condition) error {
	before := meta.FindStatusCondition(env.Status.Conditions, drifted.Type).DeepCopy()
	if !meta.SetStatusCondition(&env.Status.Conditions, drifted) {
		return nil
	}
	if err := r.Status().Update(ctx, env); err != nil {
		return err
	}
	transition.LogCondition(ctx, before, drifted)
	if before != nil && before.Status == drifted.Status {
		return nil
	}
	eventType := corev1.EventTypeWarning
	if drifted.Status == metav1.ConditionFalse {
		eventType = corev1.EventTypeNormal
	}
	r.events.Eventf(env, nil, eventType, drifted.Reason, "CheckDrift", "%.250s", drifted.Message)
	return nil
}

func (r *reconciler) removeCondition(ctx context.Context, env *v1alpha1.McpEnvironment) error {
	if !meta.RemoveStatusCondition(&env.Status.Conditions, v1alpha1.ConditionDrifted) {
		return nil
	}
	if err := r.Status().Update(ctx, env); err != nil {
		return client.IgnoreNotFound(err)
	}
	transition.Log(ctx, "Condition removed", "DriftNotChecked", "type", v1alpha1.ConditionDrifted)
	return nil
}
