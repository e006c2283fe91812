package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
)

// Output does the work of an Output or Schema run, and writes its artifacts to the directory
// out. Outputs hold no sensitive value unless the request includes those.
func (r *Runner) Output(ctx context.Context, request run.Request, out string) (*run.Report, error) {
	return r.perform(request.Operation.Command(), out, func(s *step, _ *run.Report) error {
		if err := request.Authorize(r.Gate); err != nil {
			return err
		}
		read, err := r.read(ctx, request)
		if err != nil {
			return err
		}
		data, err := json.Marshal(read)
		if err != nil {
			return err
		}
		if err := checkArtifactSize(request.Operation, len(data)); err != nil {
			return err
		}
		return os.WriteFile(s.artifact(request.OutputsArtifact()), data, 0o600)
	})
}

func checkArtifactSize(operation run.Operation, size int) error {
	switch {
	case operation == run.Schema && size > run.MaxSchemasBytes:
		return fmt.Errorf("the providers' schemas have %d bytes, and the limit is %d MiB; "+
			"serve a narrower path", size, run.MaxSchemasBytes>>20)
	case operation == run.Output && size > run.MaxOutputsBytes:
		return fmt.Errorf("what was read has %d bytes, and the limit is %d MiB; "+
			"select fewer units or resources, or keep large values out of outputs", size, run.MaxOutputsBytes>>20)
	}
	return nil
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
		_ = evaluator.Validate(ctx, u.ConfigPath) // Whoever evaluates with the values meets the same mistakes.
	})
	return &run.Values{Format: run.Format, Answers: r.Gate.Answers()}, ctx.Err()
}
