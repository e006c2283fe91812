package job

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpenv/mcpenv/internal/protocol"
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
	// The broker puts a refusal in the run's status, so the Job goes on to its report.
	refused := map[string]error{}
	hasReport := false
	for _, entry := range entries {
		name := entry.Name()
		hasReport = hasReport || name == run.ReportArtifact
		if run.IsRescued(name) || name == run.ReportArtifact {
			continue
		}
		if err := j.deliver(ctx, name, j.uploader(dir, name)); protocol.IsOverLimit(err) {
			refused[name] = err
		} else if err != nil {
			return err
		}
	}
	// A shard has no report.
	if hasReport {
		if err := j.uploadReport(ctx, dir, refused); err != nil {
			return err
		}
	}
	return j.deliver(ctx, "the results", finish)
}

// uploadReport first takes the refused artifacts out of the report, so that it promises none of them.
func (j *job) uploadReport(ctx context.Context, dir string, refused map[string]error) error {
	data, err := os.ReadFile(filepath.Join(dir, run.ReportArtifact))
	if err == nil && len(refused) > 0 {
		data, err = reportWithout(data, refused)
	}
	if err != nil {
		return err
	}
	return j.deliver(ctx, run.ReportArtifact, func(ctx context.Context) error {
		return j.Broker.Put(ctx, run.ReportArtifact, bytes.NewReader(data))
	})
}

func reportWithout(data []byte, refused map[string]error) ([]byte, error) {
	report, err := run.ParseReport(data)
	if err != nil {
		return nil, err
	}
	for i := range report.Units {
		unit := &report.Units[i]
		unit.HasLog = unit.HasLog && refused[run.LogArtifact(unit.Path)] == nil
		unit.HasPlanJSON = unit.HasPlanJSON && refused[run.PlanJSONArtifact(unit.Path)] == nil
	}
	first := slices.Min(slices.Collect(maps.Keys(refused)))
	report.Degraded = append(report.Degraded, fmt.Sprintf("logs or other files that were not stored: %d; %v", len(refused), refused[first]))
	return json.Marshal(report)
}

func (j *job) uploader(dir, name string) func(context.Context) error {
	return func(ctx context.Context) error { return j.Broker.Upload(ctx, filepath.Join(dir, name)) }
}

// deliver tries until ctx ends, and meanwhile lets the run's status say what holds it up, such as a full store.
func (j *job) deliver(ctx context.Context, what string, attempt func(context.Context) error) error {
	return protocol.Retry(ctx, func(ctx context.Context) error {
		err := attempt(ctx)
		if err == nil || protocol.IsOverLimit(err) {
			return err
		}
		err = fmt.Errorf("hand in %s: %w", what, err)
		progress, _ := j.progress.Load().(run.Progress)
		progress.Message = "The work is over; trying again to " + err.Error()
		j.progress.Store(progress)
		j.reportProgress(ctx)
		return err
	})
}
