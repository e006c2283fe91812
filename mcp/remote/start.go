package remote

import (
	"context"
	"errors"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner"
)

// prepareRun checks a request on the workspace, and returns what the broker is asked to start.
func (w *workspace) prepareRun(ctx context.Context, request run.Request) (start protocol.StartRun, err error) {
	// Without a delegate, the check starts no Job to read values.
	r := &runner.Runner{Root: w.Root, Gate: w.Gate.WithDelegate(nil)}
	if request.Changed || request.Operation == run.Destroy {
		if r.Deployed, err = w.Deployed(ctx); err != nil {
			return start, err
		}
	}
	start = w.runOf(request)
	if request.Operation == run.Destroy {
		// An orphan's directory is gone, so this comes before the check of the working directory.
		orphans, err := r.SelectedOrphans(ctx, request)
		if err != nil || len(orphans) > 0 {
			return destroying(orphans, start), errors.Join(err, request.CheckRepair())
		}
	}
	if err := r.Check(ctx, request); err != nil {
		return start, err
	}
	start.ExpectedUnits = r.CountUnits(ctx, request)
	return start, nil
}

// destroying turns a Destroy of the workspace into one of the orphans' recorded commit.
func destroying(orphans []run.Orphan, start protocol.StartRun) protocol.StartRun {
	for _, orphan := range orphans {
		start.Commit = orphan.Commit
		start.Request.Orphans = append(start.Request.Orphans, orphan.Path)
	}
	return start
}
