// Package environment runs a server for each McpEnvironment.
package environment

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/controllers/internal/optimistic"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/kube/workload"
	"github.com/mcpenv/mcpenv/internal/operator/audit"
)

type reconciler struct {
	client.Client
	live      client.Reader
	events    events.EventRecorder
	workloads workload.Builder
	audit     *audit.Log
	// applied holds an []applied by the environment's UID.
	applied sync.Map
}

func (r *reconciler) Reconcile(ctx context.Context, env *v1alpha1.McpEnvironment) (ctrl.Result, error) {
	if env.DeletionTimestamp != nil {
		return ctrl.Result{}, r.finalize(ctx, env)
	}
	if err := r.adopt(ctx, env); err != nil {
		return ctrl.Result{}, err
	}

	var seen facts
	seen.deployment, seen.applyErr = r.applyChildren(ctx, env)
	if apierrors.HasStatusCause(seen.applyErr, corev1.NamespaceTerminatingCause) {
		// The environment is about to be deleted too.
		return ctrl.Result{}, nil
	}
	if err := r.observe(ctx, env, &seen); err != nil {
		return ctrl.Result{}, err
	}
	now := time.Now()
	if err := errors.Join(r.writeStatus(ctx, env, decide(env, seen, now), now), seen.applyErr); err != nil {
		return ctrl.Result{}, err
	}
	_, untilExpiry := grant.InForce(env, now)
	return ctrl.Result{RequeueAfter: untilExpiry}, nil
}

func (r *reconciler) observe(ctx context.Context, env *v1alpha1.McpEnvironment, seen *facts) error {
	for _, c := range workload.Components {
		name := workload.ServiceAccountName(env, c)
		if name == workload.Name(env.Name, c) {
			continue
		}
		account := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}}
		err := r.Get(ctx, client.ObjectKey{Namespace: env.Namespace, Name: name}, account)
		if apierrors.IsNotFound(err) {
			seen.withoutAccount = append(seen.withoutAccount, c)
		} else if err != nil {
			return err
		}
	}
	var pods corev1.PodList
	err := r.List(ctx, &pods, client.InNamespace(env.Namespace), client.MatchingLabels(workload.Labels(env.Name, workload.Server)))
	seen.pods = pods.Items
	return err
}

// finalize deletes the environment's runs, and lets go once they are gone. A
// run that is applying stays until it ends, and so do the ServiceAccounts.
func (r *reconciler) finalize(ctx context.Context, env *v1alpha1.McpEnvironment) error {
	var runs v1alpha1.McpRunList
	if err := r.live.List(ctx, &runs, client.InNamespace(env.Namespace), client.MatchingFields{v1alpha1.FieldEnvironment: env.Name}); err != nil {
		return err
	}
	for i := range runs.Items {
		if run := &runs.Items[i]; run.DeletionTimestamp == nil {
			if err := r.Delete(ctx, run, client.PropagationPolicy(metav1.DeletePropagationBackground)); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("delete run %s: %w", run.Name, err)
			}
		}
	}
	now := time.Now()
	if err := r.writeStatus(ctx, env, statusWith(env, deleting(runs.Items), now), now); err != nil || len(runs.Items) > 0 {
		return client.IgnoreNotFound(err)
	}
	r.applied.Delete(env.UID)
	for _, c := range workload.Components {
		if err := r.Delete(ctx, workload.ServiceAccount(env, c)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete the %s ServiceAccount: %w", c, err)
		}
	}
	return client.IgnoreNotFound(optimistic.PatchFinalizer(ctx, r, env, controllerutil.RemoveFinalizer))
}

func (r *reconciler) writeStatus(ctx context.Context, env *v1alpha1.McpEnvironment, status v1alpha1.McpEnvironmentStatus, now time.Time) error {
	granted, unrecorded := r.recordGrants(ctx, env, &status, now)
	if equality.Semantic.DeepEqual(env.Status, status) {
		return unrecorded
	}
	before := meta.FindStatusCondition(env.Status.Conditions, v1alpha1.ConditionReady)
	ready := *meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	changed, kind := before == nil || before.Reason != ready.Reason, corev1.EventTypeNormal
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled) {
		kind = corev1.EventTypeWarning
	}
	env.Status = status
	if err := r.Status().Update(ctx, env); err != nil {
		return err
	}
	if changed {
		r.events.Eventf(env, nil, kind, ready.Reason, "Reconcile", "%.250s", ready.Message)
	}
	r.announceGrants(env, granted)
	return unrecorded
}
