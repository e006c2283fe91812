package broker

import (
	"bytes"
	"cmp"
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

func (s *Server) getArtifact(r *http.Request, c caller) (any, error) {
	found, err := s.runOf(r, c.env)
	if err != nil {
		return nil, err
	}
	name := r.PathValue("artifact")
	if name == run.PatchArtifact {
		return s.getPatch(r.Context(), c, found)
	}
	round, _ := strconv.Atoi(r.PathValue("round"))
	step := run.Step{Round: round, Stage: run.Stage(r.PathValue("stage"))}
	// A Job that has not reported, or never will, may have sent logs.
	interim := run.IsInterim(name) && found.Status.Job != nil && stepOf(found.Status.Job) == step
	if !interim && (!run.IsStepArtifact(name) || !slices.Contains(stateOf(found).Steps, step)) {
		return nil, refuse(http.StatusNotFound, "run %s has no such artifact", found.Name)
	}
	grants, _ := grant.InForce(c.env, time.Now())
	if !run.IsRedacted(name) && (!run.IsSensitive(name) || !c.mayUse() || !grants.Has(capability.Sensitive)) {
		return nil, refuse(http.StatusForbidden, "%s holds secrets; only a plan's JSON and outputs are given out, and only with the %q capability", name, capability.Sensitive)
	}
	return s.stream(r.Context(), store.RunOf(found).Key(step, name))
}

// getValues is for the server's own use. It is a POST so that no path which a server relays for a caller leads here.
func (s *Server) getValues(r *http.Request, c caller) (any, error) {
	found, err := s.runOf(r, c.env)
	if err = cmp.Or(err, c.checkUse("reading values")); err != nil {
		return nil, err
	}
	if found.Spec.Requester != c.user.Username {
		return nil, refuse(http.StatusForbidden, "run %s was requested by another user", found.Name)
	}
	return s.stream(r.Context(), store.RunOf(found).Key(run.FirstPlan, run.ValuesArtifact))
}

func (s *Server) getPlan(r *http.Request, j job) (any, error) {
	step, name := stepOf(j.run.Status.Job), r.PathValue("artifact")
	if step.Stage == run.StageApply && !slices.Contains(run.ApprovedArtifacts, name) || step.Stage == run.StagePlan && !run.IsShardArtifact(name) {
		return nil, refuse(http.StatusForbidden, "Job %s may not read %q", j.run.Status.Job.Name, name)
	}
	step.Stage = run.StagePlan
	return s.stream(r.Context(), store.RunOf(j.run).Key(step, name))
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
	return func(w http.ResponseWriter) error { return s.Store.Get(ctx, key, w) }, s.Store.Get(ctx, key, io.Discard)
}
