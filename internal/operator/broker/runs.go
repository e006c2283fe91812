package broker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/kube/approval"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
)

func (s *Server) startRun(r *http.Request, c caller) (any, error) {
	var start protocol.StartRun
	if err := decode(r, &start); err != nil {
		return nil, err
	}
	request := start.Request
	if err := c.checkUse("starting a run"); err != nil {
		return nil, err
	}
	if err := grant.Check(c.env, request, time.Now()); err != nil {
		return nil, refuse(http.StatusForbidden, "%v", err)
	}
	if err := checkPatch(start); err != nil {
		return nil, err
	}
	if c.env.DeletionTimestamp != nil {
		return nil, refuse(http.StatusConflict, "McpEnvironment %q is being deleted", c.env.Name)
	}

	created := &v1alpha1.McpRun{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:    c.env.Namespace,
			GenerateName: c.env.Name + "-" + request.Operation.Command() + "-",
			Labels:       map[string]string{v1alpha1.LabelEnvironment: c.env.Name},
			Finalizers:   []string{v1alpha1.Finalizer},
		},
		Spec: v1alpha1.McpRunSpec{
			Environment:      c.env.Name,
			Operation:        v1alpha1.Operation(request.Operation),
			Requester:        c.user.Username,
			Commit:           start.Commit,
			Ref:              request.Ref,
			PatchDigest:      request.PatchDigest,
			WorkingDir:       request.WorkingDir,
			Filter:           request.Filter,
			Parallelism:      count(request.Parallelism),
			IncludeSensitive: request.IncludeSensitive,
			OutputsOf:        v1alpha1.OutputSubject(request.OutputsOf),
			PlanRun:          request.PlanRun,
			LockID:           request.LockID,
			ExpectedUnits:    count(start.ExpectedUnits),
		},
	}
	if err := s.enqueue(r.Context(), created); err != nil {
		return nil, err
	}
	return created.Name, s.storePatch(r.Context(), created, start.Patch)
}

// cancelRun serves the requester alone. Approvers and admins set spec.cancel themselves.
func (s *Server) cancelRun(r *http.Request, c caller) (any, error) {
	found, err := s.runOf(r, c.env)
	switch {
	case err != nil:
		return nil, err
	case !c.mayUse():
		return nil, c.checkUse("cancelling a run")
	case found.Spec.Requester != c.user.Username:
		return nil, refuse(http.StatusForbidden, "run %s was requested by %s; ask them or an approver to cancel it", found.Name, found.Spec.Requester)
	case stateOf(found).Phase.Ended():
		return struct{}{}, nil
	}
	// The UID keeps this from a later run of the same name.
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"cancel":true}}`, found.UID)
	return struct{}{}, s.Client.Patch(r.Context(), found, client.RawPatch(types.MergePatchType, patch))
}

func (s *Server) listRuns(r *http.Request, c caller) (any, error) {
	return s.runsOf(r.Context(), c.env)
}

func (s *Server) getRun(r *http.Request, c caller) (any, error) {
	found, err := s.runOf(r, c.env)
	if err != nil {
		return nil, err
	}
	state := stateOf(found)
	if err := grant.RefsOf(c.env).CheckApply(state.Request); err != nil {
		state.Barred = err.Error()
	} else if objection := approval.Objection(found.Status.Plan); objection != nil {
		state.Barred = approval.Describe(*objection)
	}
	return state, nil
}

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

// stream reads the artifact once first, so that damage is an answer and not a broken connection.
func (s *Server) stream(ctx context.Context, key string) (stored, error) {
	return func(w http.ResponseWriter) error { return s.Store.Get(ctx, key, w) }, s.Store.Get(ctx, key, io.Discard)
}

// runOf returns the run that the request names, if it is the environment's.
func (s *Server) runOf(r *http.Request, env *v1alpha1.McpEnvironment) (*v1alpha1.McpRun, error) {
	var found v1alpha1.McpRun
	key := client.ObjectKey{Namespace: env.Namespace, Name: r.PathValue("run")}
	err := s.Client.Get(r.Context(), key, &found)
	// A reviewer reads status from the API server, so the cache may not be behind for artifacts.
	if len(validation.IsDNS1123Subdomain(key.Name)) == 0 && (apierrors.IsNotFound(err) || r.PathValue("artifact") != "") {
		err = s.Live.Get(r.Context(), key, &found)
	}
	if apierrors.IsNotFound(err) || err == nil && found.Spec.Environment != env.Name {
		return nil, refuse(http.StatusNotFound, "environment %s has no run %q; get_run without arguments lists the runs", env.Name, key.Name)
	}
	return &found, err
}

// runsOf lists the environment's runs but those that serve calls, newest first.
func (s *Server) runsOf(ctx context.Context, env *v1alpha1.McpEnvironment) ([]run.State, error) {
	var list v1alpha1.McpRunList
	if err := s.Client.List(ctx, &list, client.InNamespace(env.Namespace), client.MatchingFields{v1alpha1.FieldEnvironment: env.Name}); err != nil {
		return nil, err
	}
	states := make([]run.State, len(list.Items))
	for i := range list.Items {
		states[i] = stateOf(&list.Items[i])
	}
	states = slices.DeleteFunc(states, func(s run.State) bool { return s.Operation.ServesCall() })
	slices.SortFunc(states, func(a, b run.State) int {
		if order := b.Created.Compare(a.Created); order != 0 {
			return order
		}
		return strings.Compare(a.Name, b.Name)
	})
	return states, nil
}

func stateOf(r *v1alpha1.McpRun) run.State {
	state := run.State{
		Name: r.Name, Request: grant.RequestOf(r), Requester: r.Spec.Requester, Created: r.CreationTimestamp.Time,
		Commit: r.Status.Commit, Phase: run.Phase(r.Status.Phase), Round: int(r.Status.Round),
	}
	if state.Phase == "" {
		state.Phase = run.Queued
	}
	if ready := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		state.Message = ready.Message
	}
	if plan := r.Status.Plan; plan != nil {
		state.Digest, state.Rules = plan.Digest, approval.Verdict(plan)
		if r.Spec.Operation == v1alpha1.OperationPlan && plan.ExpiresAt != nil {
			state.Saved = run.SavedPlans{Expires: plan.ExpiresAt.Time, UsedBy: plan.UsedBy}
		}
	}
	if job := r.Status.Job; job != nil {
		for round := 1; round <= int(job.Round); round++ {
			state.Steps = append(state.Steps, run.Step{Round: round, Stage: run.StagePlan}, run.Step{Round: round, Stage: run.StageApply})
		}
		// All steps before the current Job's have reported.
		current := slices.Index(state.Steps, stepOf(job))
		if job.Reported {
			current++
		}
		state.Steps = state.Steps[:current]
		if p := job.Progress; p != nil {
			state.Progress = run.Progress{Done: int(p.Done), Total: int(p.Total), Message: p.Message}
		}
	}
	return state
}

func stepOf(job *v1alpha1.RunJob) run.Step {
	return run.Step{Round: int(job.Round), Stage: run.Stage(job.Stage)}
}

func count(n int) int32 {
	return int32(max(0, min(n, math.MaxInt32))) //nolint:gosec // Clamped.
}
