package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
)

// Output does the work of an Output or Schema run, and writes its artifacts to the directory
// out. Outputs hold no sensitive value unless the request includes those.
func (r *Runner) Output(ctx context.Context, request run.Request, out string) (*run.Report, error) {
	return r.perform(out, func(*step) ([]run.Unit, error) {
		if err := request.Authorize(r.Gate); err != nil {
			return nil, err
		}
		read, err := r.read(ctx, request)
		if err != nil {
			return nil, err
		}
		data, err := json.Marshal(read)
		switch {
		case err != nil:
			return nil, err
		case request.Operation == run.Schema && len(data) > run.MaxSchemasBytes:
			return nil, fmt.Errorf("the providers' schemas have %d bytes, and the limit is %d MiB; serve a narrower path", len(data), run.MaxSchemasBytes>>20)
		case request.Operation == run.Output && len(data) > run.MaxOutputsBytes:
			return nil, fmt.Errorf("the outputs have %d bytes, and the limit is %d MiB; keep large values out of outputs", len(data), run.MaxOutputsBytes>>20)
		}
		return nil, os.WriteFile(filepath.Join(out, request.OutputsArtifact()), data, 0o600)
	})
}

func (r *Runner) read(ctx context.Context, request run.Request) (any, error) {
	if request.Operation == run.Schema {
		return r.readRequiredSchemas(ctx)
	}
	if request.OutputsOf == run.OfValues {
		return r.readValues(ctx, request)
	}
	read, err := r.ReadOutputs(ctx, request)
	if err == nil && !request.IncludeSensitive {
		// Only now are the secrets of all the states known.
		err = read.Redact(r.Gate.Mask)
	}
	return read, err
}

// readValues evaluates every unit, since only that tells what they decrypt and ask for.
func (r *Runner) readValues(ctx context.Context, request run.Request) (*run.Values, error) {
	evaluator := r.newEvaluator("validate", nil)
	dir, err := estate.ResolveGeneratedDir(ctx, evaluator, r.Root, request.WorkingDir)
	if err != nil {
		return nil, err
	}
	found, err := estate.Discover(ctx, evaluator, estate.Query{Root: r.Root, WorkingDir: dir, Hidden: true})
	if err != nil {
		return nil, err
	}
	estate.OnEveryCore(slices.Concat(found.Units, found.Stacks), func(_ int, u *estate.Unit) {
		_ = evaluator.Validate(ctx, u.ConfigPath) // whoever evaluates with the values meets the same mistakes
	})
	return &run.Values{Format: run.Format, Answers: r.Gate.Answers()}, ctx.Err()
}
