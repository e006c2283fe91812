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

// uploadResults uploads the files in dir and then calls finish.
func (j *job) uploadResults(ctx context.Context, dir string, finish func(context.Context) error) error {
	files, err := listResults(dir)
	if err != nil {
		return err
	}
	// Rescued states go first, and are never given up on: all else can be made again.
	for _, name := range files.rescued {
		if err := j.uploadFile(ctx, dir, name); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, operatorTimeout)
	defer cancel()
	// The broker puts a refusal in the run's status, so the Job goes on to its report.
	refused := map[string]error{}
	for _, name := range files.others {
		err := j.uploadFile(ctx, dir, name)
		if protocol.IsOverLimit(err) {
			refused[name] = err
		} else if err != nil {
			return err
		}
	}
	if files.hasReport {
		if err := j.uploadReport(ctx, dir, refused); err != nil {
			return err
		}
	}
	return j.deliver(ctx, "the results", finish)
}

// resultFiles are a step's files, in the order in which they are uploaded.
type resultFiles struct {
	rescued []string
	others  []string
	// hasReport is false for a shard.
	hasReport bool
}

func listResults(dir string) (files resultFiles, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return files, err
	}
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case run.IsRescued(name):
			files.rescued = append(files.rescued, name)
		case name == run.ReportArtifact:
			files.hasReport = true
		default:
			files.others = append(files.others, name)
		}
	}
	return files, nil
}

// uploadReport first takes the refused artifacts out of the report, so that it promises none of them.
func (j *job) uploadReport(ctx context.Context, dir string, refused map[string]error) error {
	data, err := os.ReadFile(filepath.Join(dir, run.ReportArtifact))
	if err != nil {
		return err
	}
	if len(refused) > 0 {
		data, err = reportWithout(data, refused)
		if err != nil {
			return err
		}
	}
	return j.upload(ctx, run.ReportArtifact, data)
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
	note := fmt.Sprintf("logs or other files that were not stored: %d; %v", len(refused), refused[first])
	report.Degraded = append(report.Degraded, note)
	return json.Marshal(report)
}

func (j *job) upload(ctx context.Context, name string, content []byte) error {
	return j.deliver(ctx, name, func(ctx context.Context) error {
		return j.Broker.Put(ctx, name, bytes.NewReader(content))
	})
}

func (j *job) uploadFile(ctx context.Context, dir, name string) error {
	return j.deliver(ctx, name, func(ctx context.Context) error {
		return j.Broker.Upload(ctx, filepath.Join(dir, name))
	})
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
