package broker

import (
	"net/http"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/approval"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
)

// The operator reads no repository, so the server compares the waiting plans with the tips of their refs.

func (s *Server) listWaiting(r *http.Request, env *v1alpha1.McpEnvironment) (any, error) {
	runs, err := runsOf(r.Context(), s.Client, env.Namespace, env.Name, client.UnsafeDisableDeepCopy)
	waiting := []protocol.WaitingPlan{}
	for i := range runs {
		if found := &runs[i]; waitsWithPlans(found) {
			plan := protocol.WaitingPlan{Run: found.Name, Digest: found.Status.Plan.Digest, Ref: found.Spec.Ref, Commit: found.Status.Commit}
			if move := found.Status.Plan.RefMove; move != nil {
				plan.ComparedWith = move.Tip
			}
			waiting = append(waiting, plan)
		}
	}
	return waiting, err
}

func waitsWithPlans(r *v1alpha1.McpRun) bool {
	return r.Status.Phase == v1alpha1.PhaseAwaitingApproval && run.Operation(r.Spec.Operation).PlansResources()
}

// waitingRunOf returns the run that the request names, if it still waits with that digest.
func (s *Server) waitingRunOf(r *http.Request, env *v1alpha1.McpEnvironment) (*v1alpha1.McpRun, error) {
	found, err := s.runOf(r, env)
	if err != nil {
		return nil, err
	}
	if !waitsWithPlans(found) || found.Status.Plan.Digest != r.PathValue("digest") {
		return nil, refuse(http.StatusConflict, "run %s no longer waits with that plan", found.Name)
	}
	return found, nil
}

func (s *Server) getReads(r *http.Request, env *v1alpha1.McpEnvironment) (any, error) {
	found, err := s.waitingRunOf(r, env)
	if err != nil {
		return nil, err
	}
	report, _, err := s.report(r.Context(), found, run.Step{Round: int(found.Status.Plan.Round), Stage: run.StagePlan})
	if err != nil {
		return nil, err
	}
	return report.Reads(), nil
}

func (s *Server) noteRefMove(r *http.Request, env *v1alpha1.McpEnvironment) (any, error) {
	var move run.RefMove
	if err := decode(r, &move); err != nil {
		return nil, err
	}
	found, err := s.waitingRunOf(r, env)
	if err != nil {
		return nil, err
	}
	noted := refMoveOf(move)
	if equality.Semantic.DeepEqual(found.Status.Plan.RefMove, noted) {
		return struct{}{}, nil
	}
	found.Status.Plan.RefMove = noted
	return struct{}{}, s.Client.Status().Update(r.Context(), found)
}

func refMoveOf(move run.RefMove) *v1alpha1.RefMove {
	return &v1alpha1.RefMove{Tip: move.Tip, Touches: unitList(move.Units), Commits: approval.DescribeCommits(move.Commits)}
}
