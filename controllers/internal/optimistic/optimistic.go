// Package optimistic serves controllers whose every write is conditional on the version that they read.
package optimistic

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// Reconciler takes a conflict for no failure: the newer version is on its way through the watch.
func Reconciler[T client.Object](c client.Client, r reconcile.ObjectReconciler[T]) reconcile.Reconciler {
	inner := reconcile.AsReconciler(c, r)
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		result, err := inner.Reconcile(ctx, request)
		if apierrors.IsConflict(err) {
			return reconcile.Result{}, nil
		}
		return result, err
	})
}

// PatchFinalizer adds or removes our finalizer and sends nothing else: an update would rewrite the spec in Go's spelling.
func PatchFinalizer(ctx context.Context, c client.Writer, object client.Object, change func(client.Object, string) bool) error {
	patch := client.MergeFromWithOptions(object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
	if !change(object, v1alpha1.Finalizer) {
		return nil
	}
	return c.Patch(ctx, object, patch)
}
