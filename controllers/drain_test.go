package controllers_test

import (
	"context"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

// It is not parallel, since the Lease holds back every namespace.
func TestNoApplyBeginsWhileAnUninstallWaits(t *testing.T) {
	s := operatortest.NewLoneSite(t)
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: operatortest.OperatorNamespace, Name: "mcpenv-drain"},
		Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(time.Now().Add(time.Hour)))},
	}
	s.Must(s.Admin.Create(t.Context(), lease))
	t.Cleanup(func() { _ = s.Admin.Delete(context.WithoutCancel(t.Context()), lease) })
	s.Approve(s.PlannedRun("r", "staging"))
	s.AwaitRun("r", v1alpha1.PhaseAwaitingApproval, "being uninstalled")

	s.Must(s.Admin.Delete(t.Context(), lease))
	s.AwaitRun("r", v1alpha1.PhaseApplying, "")
}
