package job

import (
	"context"
	"sync"
	"time"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
)

// progressTimeout keeps an operator that hangs from delaying the next report for long.
const progressTimeout = 10 * time.Second

// startHeartbeat reports the Job's progress until stop is called. The context
// that it returns ends when the broker answers that the run is cancelled.
func (j *job) startHeartbeat(ctx context.Context) (work context.Context, stop func()) {
	work, interrupt := context.WithCancel(ctx)
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for !j.reportProgress(work).Cancel {
			select {
			case <-work.Done():
				return
			case <-time.After(protocol.ProgressInterval):
			}
		}
		j.log.InfoContext(ctx, "the run was cancelled")
		interrupt()
	})
	// Logs go on while OpenTofu is being interrupted.
	stopped := make(chan struct{})
	reporting.Go(func() { j.sendInterimUntil(context.WithoutCancel(ctx), stopped) })
	return work, func() {
		interrupt()
		close(stopped)
		reporting.Wait()
	}
}

// reportProgress ignores a failure: a Job outlives the operator.
func (j *job) reportProgress(ctx context.Context) protocol.Instruction {
	ctx, cancel := context.WithTimeout(ctx, progressTimeout)
	defer cancel()
	progress, _ := j.progress.Load().(run.Progress)
	instruction, err := j.Broker.ReportProgress(ctx, progress)
	if j.Helps && planHasEnded(err) {
		instruction.Cancel = true
	}
	return instruction
}
