package broker

import (
	"context"
	"errors"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/run/record"
)

// getRecords gives a caller the environment's unit records.
func (s *Server) getRecords(r *http.Request, c caller) (any, error) {
	return s.streamRecords(r.Context(), c.env)
}

// getJobRecords gives them to any pod of a run's current Job, also to one that has no part of a split plan yet.
func (s *Server) getJobRecords(r *http.Request, j job) (any, error) {
	if err := j.checkOpen(); err != nil {
		return nil, err
	}
	env, err := s.environmentOf(r.Context(), j.run)
	if err != nil {
		return nil, err
	}
	return s.streamRecords(r.Context(), env)
}

func (s *Server) streamRecords(ctx context.Context, env *v1alpha1.McpEnvironment) (stored, error) {
	set, err := s.records.Read(ctx, env)
	if err != nil {
		return nil, err
	}
	data, err := set.Encode()
	return func(w http.ResponseWriter) error {
		_, err := w.Write(data)
		return err
	}, err
}

// recordClaim marks the units of an apply as unfinished, before its pod is given the work.
func (s *Server) recordClaim(ctx context.Context, r *v1alpha1.McpRun) error {
	if r.Status.Job.Stage != v1alpha1.StageApply {
		return nil
	}
	return s.updateRecords(ctx, r, func(set record.Set, step record.Step) bool {
		set.NoteApplyBegun(step)
		return true
	})
}

// recordReport enters the units that a plan has found clean, or that an apply has applied.
func (s *Server) recordReport(ctx context.Context, r *v1alpha1.McpRun, report *run.Report) error {
	return s.updateRecords(ctx, r, func(set record.Set, step record.Step) bool {
		if r.Status.Job.Stage == v1alpha1.StagePlan {
			return set.NotePlan(step)
		}
		set.NoteApplied(step, report)
		return true
	})
}

// updateRecords lets the run's current Job change the records, if it may.
func (s *Server) updateRecords(ctx context.Context, r *v1alpha1.McpRun, change func(record.Set, record.Step) bool) error {
	env, err := s.environmentOf(ctx, r)
	if err != nil || !s.writesRecords(r, env) {
		return client.IgnoreNotFound(err)
	}
	plan, _, err := s.report(ctx, r, run.Step{Round: int(r.Status.Job.Round), Stage: run.StagePlan})
	if isUnreadable(err) {
		// The apply finds the same, applies nothing, and says why.
		return nil
	}
	if err != nil {
		return err
	}
	step := record.Step{
		Event:   record.Event{Run: r.Name, Commit: r.Status.Commit, Time: time.Now().UTC().Truncate(time.Second), Approvers: approversOf(r)},
		Request: grant.RequestOf(r),
		Began:   r.Status.Job.StartTime.UTC(),
		Plan:    plan,
	}
	return s.records.Update(ctx, env, func(set record.Set) bool { return change(set, step) })
}

// writesRecords admits only code that could be applied. Under another setup the records may be of another source.
func (s *Server) writesRecords(r *v1alpha1.McpRun, env *v1alpha1.McpEnvironment) bool {
	request := grant.RequestOf(r)
	isApprovedCode := grant.RefsOf(env).CheckApply(request) == nil
	return request.Operation.PlansResources() && isApprovedCode && s.Builder.SetupHash(env) == r.Status.Job.SetupHash
}

// approversOf names those whose approval the run's apply rests on, which may be an earlier round's.
func approversOf(r *v1alpha1.McpRun) []string {
	if r.Status.Job.Stage != v1alpha1.StageApply {
		return nil
	}
	var users []string
	for _, a := range r.Status.Approvals {
		covers := a.Digest == r.Status.Plan.Digest || a.Digest == r.Status.Plan.CoveredBy
		if covers && a.Decision == v1alpha1.DecisionApprove {
			users = append(users, a.User)
		}
	}
	return users
}

func isUnreadable(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrAltered) || protocol.HasStatus(err, http.StatusUnprocessableEntity)
}
