package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
	"github.com/mcpenv/mcpenv/runner/internal/loader"
	"github.com/mcpenv/mcpenv/runner/internal/schedule"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// SelectedOrphans returns the orphans that a Destroy names, unless it selects any unit that is still there.
func (r *Runner) SelectedOrphans(ctx context.Context, request run.Request) ([]run.Orphan, error) {
	if r.CountUnits(ctx, request) > 0 {
		return nil, nil
	}
	defer r.Gate.Close()
	return r.Deployed.Selected(ctx, r.newEvaluator(request.Operation.Command(), nil), request)
}

// CheckOrphans refuses to destroy from that commit a unit which is no orphan. The runner's own checkout
// is the tip of the ref. It returns what the approver should know.
//
// A unit that was moved and has kept its state looks like an orphan until a run records it under its new
// path. So the state of every unit that has changed since its record is located.
func (r *Runner) CheckOrphans(ctx context.Context, request run.Request, commit string) (warnings []string, err error) {
	defer r.Gate.Close()
	if err := request.Authorize(r.Gate); err != nil {
		return nil, err
	}
	host := r.newHost(run.Output.Command())
	if err := host.OpenScratch(); err != nil {
		return nil, err
	}
	defer host.CloseScratch()
	l := loader.New(r.loaderOptions(host, run.Output.Command()))

	orphans := r.Deployed.Orphans(ctx, l.Evaluator, r.Root)
	for _, path := range request.Orphans {
		if !slices.ContainsFunc(orphans, func(o run.Orphan) bool { return o.Path == path && o.Commit == commit }) {
			return nil, fmt.Errorf("%s is no orphan that was recorded at commit %.12s; discover lists the orphans", path, commit)
		}
	}
	owners, warnings, err := r.locateStates(ctx, l, request.Parallelism)
	if err != nil {
		return nil, errors.New(r.Gate.Mask(err.Error()))
	}
	for _, path := range request.Orphans {
		if owner, taken := owners[r.Deployed.Records[path].State.Fingerprint]; taken {
			return nil, fmt.Errorf("unit %s has the state that %s had, so nothing is orphaned; "+
				"apply %[1]s, which takes over the record", owner, path)
		}
		consumers := slices.DeleteFunc(r.Deployed.Records.Consumers(path), func(unit string) bool { return slices.Contains(request.Orphans, unit) })
		if len(consumers) > 0 {
			warnings = append(warnings, fmt.Sprintf("the outputs of %s were still in use at the last apply of %s", path, run.NameSome(consumers)))
		}
	}
	return warnings, nil
}

// locateStates returns the path of each unit under the root, by the fingerprint of its state's place.
func (r *Runner) locateStates(ctx context.Context, l *loader.Loader, parallelism int) (owners map[string]string, warnings []string, err error) {
	found, err := estate.Where(ctx, l.Evaluator, estate.Query{Root: r.Root, WorkingDir: r.Root}, func(*estate.Unit) bool { return true })
	if err != nil {
		return nil, nil, err
	}
	if err := found.WriteStacks(ctx); err != nil {
		return nil, nil, err
	}
	owners = map[string]string{}
	var changed []*schedule.Node
	for _, u := range found.Units {
		if len(r.Deployed.Changes(u)) == 0 {
			owners[r.Deployed.Records[u.Path].State.Fingerprint] = u.Path
		} else {
			changed = append(changed, &schedule.Node{Unit: run.Unit{Path: u.Path}, Dir: u.Dir, ConfigPath: u.ConfigPath})
		}
	}
	var mu sync.Mutex
	schedule.Run(ctx, changed, parallelism, func(n *schedule.Node) {
		place, err := locateState(ctx, l, n.ConfigPath)
		n.Result = run.ResultSucceeded
		mu.Lock()
		defer mu.Unlock()
		switch {
		case err == nil:
			owners[place.Fingerprint] = n.Path
		case !errors.Is(err, terragrunt.ErrUnplaced):
			warnings = append(warnings, fmt.Sprintf("make sure that unit %s is not this one under a new name; its state could not be located: %.300s",
				n.Path, r.Gate.Mask(err.Error())))
		}
	})
	return owners, warnings, ctx.Err()
}

func locateState(ctx context.Context, l *loader.Loader, configPath string) (place run.Place, err error) {
	err = l.WithState(ctx, configPath, func(w *workdir.Workdir) error {
		return w.InState(ctx, func(tofu.CLI) error {
			place = w.Place()
			return nil
		})
	})
	return place, err
}
