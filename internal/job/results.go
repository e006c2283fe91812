package job

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mcpenv/mcpenv/internal/broker"
	"github.com/mcpenv/mcpenv/internal/run"
)

// handIn uploads the files in dir and then calls finish.
func (j *job) handIn(ctx context.Context, dir string, finish func(context.Context) error) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	// Rescued states go first, and are never given up on: all else can be made again.
	for _, entry := range entries {
		if run.IsRescued(entry.Name()) {
			if err := j.deliver(ctx, entry.Name(), j.uploader(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, entry := range entries {
		if !run.IsRescued(entry.Name()) {
			if err := j.deliver(ctx, entry.Name(), j.uploader(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return j.deliver(ctx, "the results", finish)
}

func (j *job) uploader(dir, name string) func(context.Context) error {
	return func(ctx context.Context) error { return j.Broker.Upload(ctx, filepath.Join(dir, name)) }
}

// deliver tries until ctx ends, and meanwhile lets the run's status say what holds it up, such as a full store.
func (j *job) deliver(ctx context.Context, what string, attempt func(context.Context) error) error {
	return broker.Retry(ctx, func(ctx context.Context) error {
		err := attempt(ctx)
		if err == nil {
			return nil
		}
		err = fmt.Errorf("hand in %s: %w", what, err)
		progress, _ := j.progress.Load().(run.Progress)
		progress.Message = "The work is over; trying again to " + err.Error()
		j.progress.Store(progress)
		j.reportProgress(ctx)
		return err
	})
}
