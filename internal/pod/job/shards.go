package job

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner"
)

// shardPoll is how often the first pod asks whether the others are done.
const shardPoll = 500 * time.Millisecond

// help is all that a later pod of a split plan does.
func (j *job) help(ctx context.Context) error {
	working, stop := j.startHeartbeat(ctx)
	defer stop()
	r, err := j.checkOut(working)
	if err != nil {
		// It has taken no shard, and a failed pod would end the others.
		j.log.WarnContext(ctx, "leaving the plan to the other pods", "error", err)
		return nil
	}
	// There is one interim report, and it is the first pod's.
	r.OnUnit = nil
	_, err = j.planShards(working, r)
	if working.Err() != nil || planHasEnded(err) {
		return nil
	}
	return err
}

// isOfSplitPlan reports whether this pod is one of several. Kubernetes gives each pod of such a Job an index.
func isOfSplitPlan() bool {
	_, indexed := os.LookupEnv("JOB_COMPLETION_INDEX")
	return indexed
}

// planHasEnded reports whether err is the refusal that a pod gets when the plan has ended without it.
func planHasEnded(err error) bool {
	return protocol.HasStatus(err, http.StatusConflict, http.StatusForbidden)
}

// planShards takes shards until none is left, so a pod that never starts holds nothing up.
// It returns how many the other pods are still planning.
func (j *job) planShards(ctx context.Context, r *runner.Runner) (busy int, err error) {
	for ctx.Err() == nil {
		var next protocol.NextShard
		err := retry(ctx, func(ctx context.Context) (err error) {
			next, err = j.Broker.NextShard(ctx)
			return err
		})
		if err != nil || next.Shard == nil {
			return next.Busy, err
		}
		if err := j.planShard(ctx, r, *next.Shard); err != nil {
			return 0, err
		}
	}
	return 0, ctx.Err()
}

func (j *job) planShard(ctx context.Context, r *runner.Runner, shard run.Shard) error {
	out, err := os.MkdirTemp(j.WorkDir, "shard-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(out)
	j.log.InfoContext(ctx, "planning a part", "part", shard.Index+1, "of", shard.Count)
	if err := r.PlanShard(ctx, j.Request, j.Only, shard, out); err != nil {
		return err
	}
	finish := func(ctx context.Context) error { return j.Broker.FinishShard(ctx, shard) }
	return j.uploadResults(context.WithoutCancel(ctx), out, finish)
}

// planAndJoin is the first pod's work.
func (j *job) planAndJoin(ctx context.Context, r *runner.Runner, out string) (*run.Report, error) {
	if err := j.planUntilAllReport(ctx, r); err != nil {
		return nil, fmt.Errorf("plan in %d parts: %w", j.Shards, err)
	}
	from := filepath.Join(j.WorkDir, "shards")
	if err := os.MkdirAll(from, 0o700); err != nil {
		return nil, err
	}
	for i := range j.Shards {
		if err := j.downloadShard(ctx, from, run.Shard{Index: i}); err != nil {
			return nil, fmt.Errorf("read part %d of the plan: %w", i+1, err)
		}
	}
	return r.JoinShards(ctx, j.Request, j.Only, j.Shards, from, out)
}

// planUntilAllReport plans the shards that it can take, and waits for those of the other pods.
func (j *job) planUntilAllReport(ctx context.Context, r *runner.Runner) error {
	for {
		busy, err := j.planShards(ctx, r)
		if err != nil || busy == 0 {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(shardPoll):
		}
	}
}

func (j *job) downloadShard(ctx context.Context, dir string, shard run.Shard) error {
	for _, name := range shard.Artifacts() {
		err := j.download(ctx, dir, name)
		// A shard may have no plans, and its result then says why.
		hasNoPlans := name == shard.PlansArtifact() && protocol.HasStatus(err, http.StatusNotFound)
		if err != nil && !hasNoPlans {
			return err
		}
	}
	return nil
}
