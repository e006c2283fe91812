package runner

import (
	"context"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/loader"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
)

// OutputReader reads dependencies' outputs for an evaluation that is no run. It reads each state once.
func (r *Runner) OutputReader(command string) terragrunt.OutputReader {
	host := r.newHost(command)
	return &outputReader{host: host, loader: r.newDetachedLoader(host, command)}
}

// outputReader has a scratch directory only while it reads, so it needs no
// closing. What its loader has read, it answers without the disk.
type outputReader struct {
	host   *workdir.Host
	loader *loader.Loader

	mu sync.Mutex
	// readers counts the calls that are under way.
	readers int
}

func (r *outputReader) Outputs(ctx context.Context, configPath string) (map[string]cty.Value, error) {
	if err := r.enter(); err != nil {
		return nil, err
	}
	defer r.leave()
	return r.loader.Outputs(ctx, configPath)
}

func (r *outputReader) enter() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.host.OpenScratch(); err != nil {
		return err
	}
	r.readers++
	return nil
}

func (r *outputReader) leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.readers--
	if r.readers == 0 {
		r.host.CloseScratch()
	}
}
