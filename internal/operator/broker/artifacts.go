package broker

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/run"
)

// getArtifact gives a caller what a run has stored, as far as they may see it.
func (s *Server) getArtifact(r *http.Request, c caller) (any, error) {
	found, err := s.runOf(r, c.env)
	if err != nil {
		return nil, err
	}
	name := r.PathValue("artifact")
	if name == run.PatchArtifact {
		return s.getPatch(r.Context(), c, found)
	}
	round, _ := strconv.Atoi(r.PathValue("round")) // No run has a round 0.
	step := run.Step{Round: round, Stage: run.Stage(r.PathValue("stage"))}
	if !mayHaveArtifact(found, step, name) {
		return nil, refuse(http.StatusNotFound, "run %s has no such artifact", found.Name)
	}
	if !c.mayRead(name) {
		return nil, refuse(http.StatusForbidden,
			"%s holds secrets; only a plan's JSON and outputs are given out, and only with the %q capability",
			name, capability.Sensitive)
	}
	return s.stream(r.Context(), store.RunOf(found).Key(step, name))
}

func mayHaveArtifact(r *v1alpha1.McpRun, step run.Step, name string) bool {
	job := r.Status.Job
	if job == nil {
		return false
	}
	// A Job that has not reported, or never will, may have sent logs.
	if run.IsInterim(name) && step == stepOf(job) {
		return true
	}
	return run.IsStepArtifact(name) && slices.Contains(reportedSteps(job), step)
}

// mayRead admits no caller to saved plans or to a rescued state.
func (c caller) mayRead(artifact string) bool {
	if run.IsRedacted(artifact) {
		return true
	}
	grants, _ := grant.InForce(c.env, time.Now())
	return run.IsSensitive(artifact) && c.mayUse() && grants.Has(capability.Sensitive)
}

// getValues is for the server's own use. It is a POST so that no path which a server relays for a caller leads here.
func (s *Server) getValues(r *http.Request, c caller) (any, error) {
	found, err := s.runOf(r, c.env)
	if err != nil {
		return nil, err
	}
	if err := c.checkUse("reading values"); err != nil {
		return nil, err
	}
	if !c.requested(found) {
		return nil, refuse(http.StatusForbidden, "run %s was requested by another user", found.Name)
	}
	return s.stream(r.Context(), store.RunOf(found).Key(run.FirstPlan, run.ValuesArtifact))
}

// getPlan gives a Job what the plan of its round has stored.
func (s *Server) getPlan(r *http.Request, j job) (any, error) {
	name := r.PathValue("artifact")
	if !j.mayRead(name) {
		return nil, refuse(http.StatusForbidden, "Job %s may not read %q", j.run.Status.Job.Name, name)
	}
	plan := run.Step{Round: int(j.run.Status.Job.Round), Stage: run.StagePlan}
	return s.stream(r.Context(), store.RunOf(j.run).Key(plan, name))
}

// mayRead admits an apply to what was approved, and a plan to the shards that it joins.
func (j job) mayRead(artifact string) bool {
	if j.run.Status.Job.Stage == v1alpha1.StageApply {
		return slices.Contains(run.ApprovedArtifacts, artifact)
	}
	return run.IsShardArtifact(artifact)
}

// report reads a step's report, and returns its hash too.
func (s *Server) report(ctx context.Context, r *v1alpha1.McpRun, step run.Step) (*run.Report, string, error) {
	var data bytes.Buffer
	if err := s.Store.Get(ctx, store.RunOf(r).Key(step, run.ReportArtifact), &data); err != nil {
		return nil, "", err
	}
	report, err := run.ParseReport(data.Bytes())
	if err != nil {
		return nil, "", refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	return report, run.Hash(data.Bytes()), nil
}

// stream reads the artifact once first, so that damage is an answer and not a broken connection.
func (s *Server) stream(ctx context.Context, key string) (stored, error) {
	if err := s.Store.Get(ctx, key, io.Discard); err != nil {
		return nil, err
	}
	return func(w http.ResponseWriter) error { return s.Store.Get(ctx, key, w) }, nil
}
