// Package session deletes expired McpSessions. The broker refuses their tokens whether or not it has.
//
// [Setup] adds the controller to a manager.
package session

import (
	"context"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/controllers/internal/transition"
	"github.com/mcpenv/mcpenv/internal/kube/session"
)

// +kubebuilder:rbac:groups=mcpenv.dev,resources=mcpsessions,verbs=get;list;watch;delete

type reconciler struct{ client.Client }

// Setup adds the controller to mgr.
func Setup(mgr ctrl.Manager) error {
	c := mgr.GetClient()
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.McpSession{}).
		Complete(reconcile.AsReconciler(c, reconciler{c}))
}

func (r reconciler) Reconcile(ctx context.Context, s *v1alpha1.McpSession) (ctrl.Result, error) {
	if left := time.Until(session.Expiry(s)); left > 0 {
		return ctrl.Result{RequeueAfter: left}, nil
	}
	if err := r.Delete(ctx, s, client.Preconditions{UID: &s.UID}); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	transition.Log(ctx, "Session deleted", "Expired", "environment", s.Spec.Environment)
	return ctrl.Result{}, nil
}
