// Package drain lets an uninstall wait for the applies. While it waits it holds a Lease, under which no other apply begins.
package drain

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

const (
	leaseName = "mcpenv-drain"
	// Lasts is how long the Lease holds after its last renewal: time for Helm to stop the operator.
	Lasts = 20 * time.Second
)

// Wait returns once no run of the namespaces is applying. With none, it looks at all.
func Wait(ctx context.Context, c client.Client, operatorNamespace string, namespaces []string) error {
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	idlePolls := 0
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		err := renewLease(ctx, c, operatorNamespace)
		if err == nil {
			err = checkIdle(ctx, c, namespaces)
		}
		if err != nil {
			log.FromContext(ctx).Info("Waiting", "reason", err.Error())
			idlePolls = 0
			return false, nil
		}
		// One poll is not enough: the operator may have read the Lease just before it was taken.
		idlePolls++
		return idlePolls == 2, nil
	})
}

func renewLease(ctx context.Context, c client.Client, operatorNamespace string) error {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: operatorNamespace, Name: leaseName}}
	_, err := controllerutil.CreateOrUpdate(ctx, c, lease, func() error {
		lease.Spec.RenewTime = new(metav1.NowMicro())
		return nil
	})
	return err
}

// checkIdle returns an error that names a run which is applying, if there is one.
func checkIdle(ctx context.Context, c client.Reader, namespaces []string) error {
	for _, namespace := range namespaces {
		var runs v1alpha1.McpRunList
		if err := c.List(ctx, &runs, client.InNamespace(namespace)); err != nil {
			return err
		}
		for i := range runs.Items {
			if run := &runs.Items[i]; run.Status.Phase == v1alpha1.PhaseApplying {
				return fmt.Errorf("run %s/%s is applying", run.Namespace, run.Name)
			}
		}
	}
	return nil
}

// Underway reports whether an uninstall is waiting for the applies, or was until a moment ago.
func Underway(ctx context.Context, live client.Reader, operatorNamespace string) (bool, error) {
	var lease coordinationv1.Lease
	if err := live.Get(ctx, client.ObjectKey{Namespace: operatorNamespace, Name: leaseName}, &lease); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	renewed := lease.Spec.RenewTime
	return renewed != nil && time.Since(renewed.Time) < Lasts, nil
}
