package runner

import (
	"context"
	"os"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// OutputReader reads dependencies' outputs for an evaluation that is no run. It reads each state once.
func (r *Runner) OutputReader(command string) terragrunt.OutputReader {
	return &outputReader{loader: detachedLoader(&step{Runner: r}, command)}
}

func detachedLoader(s *step, command string) *loader {
	l := newLoader(s, command)
	l.detached = true
	return l
}

// outputReader has a scratch directory only while it reads, so it needs no
// closing. What its loader has read, it answers without the disk.
type outputReader struct {
	loader *loader

	mu      sync.Mutex
	reading int
}

func (r *outputReader) Outputs(ctx context.Context, configPath string) (map[string]cty.Value, error) {
	err := r.enter()
	defer r.leave()
	if err != nil {
		return nil, err
	}
	return r.loader.Outputs(ctx, configPath)
}

func (r *outputReader) enter() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reading++; r.loader.scratch == "" {
		r.loader.scratch, err = os.MkdirTemp("", "mcpenv-step-")
	}
	return err
}

func (r *outputReader) leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reading--; r.reading == 0 {
		r.loader.close()
		r.loader.scratch = ""
	}
}
