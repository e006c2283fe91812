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
func Wait(ctx context.Context, c client.Client, own string, namespaces []string) error {
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	// One look is not enough: the operator may have read the Lease just before it was taken.
	quietLooks := 0
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		if err := look(ctx, c, own, namespaces); err != nil {
			log.FromContext(ctx).Info("Waiting", "reason", err.Error())
			quietLooks = -1
		}
		quietLooks++
		return quietLooks == 2, nil
	})
}

func look(ctx context.Context, c client.Client, own string, namespaces []string) error {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: own, Name: leaseName}}
	_, err := controllerutil.CreateOrUpdate(ctx, c, lease, func() error {
		lease.Spec.RenewTime = new(metav1.NowMicro())
		return nil
	})
	if err != nil {
		return err
	}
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

// Underway reports whether an uninstall is waiting, or has just stopped to.
func Underway(ctx context.Context, live client.Reader, own string) (bool, error) {
	var lease coordinationv1.Lease
	err := live.Get(ctx, client.ObjectKey{Namespace: own, Name: leaseName}, &lease)
	return lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) < Lasts, client.IgnoreNotFound(err)
}
