package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mcpenv/mcpenv/internal/run"
)

// Output does the work of an Output run, and writes its artifacts to the directory
// out. They hold no sensitive value unless the request includes those.
func (r *Runner) Output(ctx context.Context, request run.Request, out string) (*run.Report, error) {
	return r.perform(out, func(*step) ([]run.Unit, error) {
		if err := request.Authorize(r.Gate); err != nil {
			return nil, err
		}
		read, err := r.ReadOutputs(ctx, request)
		if err == nil && !request.IncludeSensitive {
			// Only now are the secrets of all the states known.
			err = read.Redact(r.Gate.Mask)
		}
		if err != nil {
			return nil, err
		}
		data, err := json.Marshal(read)
		switch {
		case err != nil:
			return nil, err
		case len(data) > run.MaxOutputsBytes:
			return nil, fmt.Errorf("the outputs have %d bytes, and the limit is %d MiB; keep large values out of outputs", len(data), run.MaxOutputsBytes>>20)
		}
		return nil, os.WriteFile(filepath.Join(out, run.OutputsArtifact(request.IncludeSensitive)), data, 0o600)
	})
}
