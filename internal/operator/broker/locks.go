package broker

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/statelock"
	"github.com/mcpenv/mcpenv/internal/run"
)

// noteLocks puts what a report says of locks into the run's status.
func (s *Server) noteLocks(ctx context.Context, r *v1alpha1.McpRun, report *run.Report) error {
	r.Status.Job.Killed = slices.ContainsFunc(report.Units, func(u run.Unit) bool { return u.Killed })
	var runs v1alpha1.McpRunList
	if err := s.Client.List(ctx, &runs, client.InNamespace(r.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	r.Status.Locks = statelock.Reported(r, report, runs.Items)
	return nil
}

// unitsAtStake lists the units that the owner of a FindLocks run was applying.
// Without an owner it returns nil, which stands for all units.
func (s *Server) unitsAtStake(ctx context.Context, search *v1alpha1.McpRun) (units []string, err error) {
	owner := metav1.GetControllerOf(search)
	if owner == nil || owner.Kind != "McpRun" {
		return nil, nil
	}
	var interrupted v1alpha1.McpRun
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: search.Namespace, Name: owner.Name}, &interrupted); err != nil {
		return nil, err
	}
	plan := run.Step{Round: int(interrupted.Status.Round), Stage: run.StagePlan}
	report, _, err := s.report(ctx, &interrupted, plan)
	if err != nil {
		return nil, err
	}
	for _, u := range report.Units {
		if u.Pending() {
			units = append(units, u.Path)
		}
	}
	return units, nil
}
