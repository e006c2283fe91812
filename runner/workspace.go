package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// enteringHooks are those that w.Entering names.
func (s *step) enteringHooks(w *workdir) []boundHook {
	return slices.DeleteFunc(s.hooksBefore(w, "plan"), func(h boundHook) bool { return !slices.Contains(w.Entering, h.Name) })
}

// hasOtherStates returns a workspace that holds something, if the default one is in use only because nothing has chosen one.
func hasOtherStates(ctx context.Context, cli tofu.CLI) (string, error) {
	name, fixed, err := cli.Workspace(ctx)
	if err != nil || fixed || name != tofu.DefaultWorkspace {
		return "", err
	}
	others, err := cli.OtherWorkspaces(ctx)
	overrides := cli.Overrides
	for _, other := range others {
		cli.Overrides = slices.Concat(overrides, []string{tofu.WorkspaceVariable + "=" + other})
		// A state that cannot be read may hold anything.
		if empty, _ := cli.StateIsEmpty(ctx); !empty {
			return other, nil
		}
	}
	return "", err
}

// checkOtherWorkspaces refuses a state that one of the hooks, which have not run, could pass over for another.
func checkOtherWorkspaces(ctx context.Context, cli tofu.CLI, hooks []boundHook) error {
	if len(hooks) == 0 {
		return nil
	}
	other, err := hasOtherStates(ctx, cli)
	if err != nil || other == "" {
		return err
	}
	return fmt.Errorf("%w; or, since the backend also has the workspace %q, name the right one with %s in env_vars", errWorkspaceHook(hooks[0], "plan"), other, tofu.WorkspaceVariable)
}

// findWorkspace leads a workdir to the state that its apply would use, with the hooks that plan and apply share.
func (s *step) findWorkspace(ctx context.Context, cli tofu.CLI, w *workdir) (err error) {
	unplanned := s.hooksBefore(w, "apply", "plan", "output")
	if i := slices.IndexFunc(unplanned, s.steersState); i >= 0 {
		return errWorkspaceHook(unplanned[i], "plan")
	}
	if w.planned {
		return nil
	}
	steering, others := s.sharedHooks(w)
	if err := s.runHooks(ctx, cli, w, steering); err != nil {
		return err
	}
	if cli.StateOptions, err = s.stateOptions(ctx, cli, w); err != nil {
		return err
	}
	if err := s.runIfInDoubt(ctx, cli, w, others); err != nil {
		return err
	}
	if err := checkOtherWorkspaces(ctx, cli, unplanned); err != nil {
		return err
	}
	return s.notePlace(ctx, cli, w)
}

// sharedHooks lists the before hooks that plan and apply have and output lacks: those whose text shows that they lead to the state, and the others.
func (s *step) sharedHooks(w *workdir) (steering, others []boundHook) {
	planOnly := s.hooksBefore(w, "plan", "apply")
	for _, h := range s.hooksBefore(w, "plan", "output") {
		switch {
		case slices.ContainsFunc(planOnly, func(other boundHook) bool { return other.Name == h.Name }):
		case s.steersState(h):
			steering = append(steering, h)
		default:
			others = append(others, h)
		}
	}
	return steering, others
}

// runIfInDoubt runs hooks that are most likely builds and checks, but only if the state that was found without them may be the wrong one.
func (s *step) runIfInDoubt(ctx context.Context, cli tofu.CLI, w *workdir, hooks []boundHook) error {
	if len(hooks) == 0 {
		return nil
	}
	// A hook may also be what makes the state readable.
	if empty, err := cli.StateIsEmpty(ctx); err == nil && !empty {
		if other, err := hasOtherStates(ctx, cli); err != nil || other == "" {
			return err
		}
	}
	return s.runHooks(ctx, cli, w, hooks)
}

// runHooks runs hooks that lead to the state. While planning, it then takes the variables that they may have written.
func (s *step) runHooks(ctx context.Context, cli tofu.CLI, w *workdir, hooks []boundHook) error {
	for _, h := range hooks {
		if err := s.runHook(ctx, cli, w, h); err != nil {
			return err
		}
	}
	if s.applying {
		return nil
	}
	return s.takeStateOptions(ctx, cli, w)
}

// notePlace records where the state is now that the hooks have run, and how the apply stage gets there to read it.
func (s *step) notePlace(ctx context.Context, cli tofu.CLI, w *workdir) (err error) {
	if w.Workspace, _, err = cli.Workspace(ctx); err != nil {
		return err
	}
	if w.backend, err = cli.Backend(); err != nil {
		return err
	}
	w.Placement = hashBackend(w.backend)
	entering, others := s.sharedHooks(w)
	// That stage selects the workspace by itself, but needs whichever hook connected another backend.
	if w.Placement != w.initialized {
		entering = append(entering, others...)
	}
	w.Entering = nil
	for _, h := range entering {
		w.Entering = append(w.Entering, h.Name)
	}
	return nil
}

func hashBackend(backend tofu.Backend) string {
	data, _ := json.Marshal(backend) // It was decoded from JSON.
	return run.Hash(data)
}

// enterAsPlanned leads a restored workdir to the state that was read while planning.
func (s *step) enterAsPlanned(ctx context.Context, cli tofu.CLI, w *workdir) error {
	if err := s.runHooks(ctx, cli, w, s.enteringHooks(w)); err != nil {
		return err
	}
	return checkPlace(ctx, cli, w)
}

// checkPlace refuses a restored workdir whose environment or hooks have led it away from the state of its plan.
func checkPlace(ctx context.Context, cli tofu.CLI, w *workdir) error {
	if w.Workspace == "" {
		return nil
	}
	workspace, _, err := cli.Workspace(ctx)
	if err != nil {
		return err
	}
	if workspace != w.Workspace {
		return fmt.Errorf("it was planned in the workspace %q, and the apply's hooks or %s select %q; it was not applied, give plan and apply the same", w.Workspace, tofu.WorkspaceVariable, workspace)
	}
	backend, err := cli.Backend()
	if now := hashBackend(backend); err == nil && now != w.Placement && now != w.initialized {
		return errors.New("a hook has connected another backend than the plan had; it was not applied, give plan the same hook")
	}
	return err
}
