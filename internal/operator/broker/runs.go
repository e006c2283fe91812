package broker

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/approval"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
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
