package job

import (
	"context"
	"errors"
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
	working, stop := j.keepInTouch(ctx)
	defer stop()
	r, err := j.checkOut(working)
	if err != nil {
		// It has taken no shard, and a failed pod would end the others.
		j.log.WarnContext(ctx, "leaving the plan to the other pods", "error", err)
		return nil
	}
	r.OnUnit = nil // there is one interim report, and it is the first pod's
	if _, err = j.planShards(working, r); working.Err() != nil {
		return nil
	}
	return unlessOver(err)
}

// unlessOver drops the refusal that a pod gets when the plan has ended without it.
func unlessOver(err error) error {
	if refusal, ok := errors.AsType[*protocol.Error](err); ok && (refusal.Status == http.StatusConflict || refusal.Status == http.StatusForbidden) {
		return nil
	}
	return err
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
	return j.handIn(context.WithoutCancel(ctx), out, func(ctx context.Context) error { return j.Broker.FinishShard(ctx, shard) })
}

// planAndJoin is the first pod's work.
func (j *job) planAndJoin(ctx context.Context, r *runner.Runner, out string) (*run.Report, error) {
	for {
		busy, err := j.planShards(ctx, r)
		if err != nil {
			return nil, fmt.Errorf("plan in %d parts: %w", j.Shards, err)
		}
		if busy == 0 {
			break
		}
		select {
		case <-ctx.Done():
		case <-time.After(shardPoll):
		}
	}
	from := filepath.Join(j.WorkDir, "shards")
	if err := os.MkdirAll(from, 0o700); err != nil {
		return nil, err
	}
	for i := range j.Shards {
		shard := run.Shard{Index: i}
		for _, name := range shard.Artifacts() {
			err := retry(ctx, func(ctx context.Context) error { return j.download(ctx, from, name) })
			// A shard's result says why it has no plans.
			if refusal, ok := errors.AsType[*protocol.Error](err); err != nil && (!ok || refusal.Status != http.StatusNotFound || name != shard.PlansArtifact()) {
				return nil, fmt.Errorf("read part %d of the plan: %w", i+1, err)
			}
		}
	}
	return r.JoinShards(ctx, j.Request, j.Only, j.Shards, from, out)
}
