// Package job is what a plan or apply Job does: claim the work, run it, hand in the results.
package job

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mcpenv/mcpenv/internal/pod"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// patience is how long a Job waits for an operator that is away.
const patience = time.Hour

type job struct {
	*pod.Pod
	protocol.Assignment
	log *slog.Logger
	// progress holds the latest run.Progress.
	progress atomic.Value
	interim  interim
}

// Run does the Job's work. A plan or apply that fails is reported and is no
// error here. When ctx ends or the run is cancelled, OpenTofu is interrupted,
// and the results are still handed in.
func Run(ctx context.Context, p *pod.Pod, log *slog.Logger) error {
	j := &job{Pod: p, log: log}
	err := j.claim(ctx)
	switch _, indexed := os.LookupEnv("JOB_COMPLETION_INDEX"); {
	case err != nil && indexed && unlessOver(err) == nil:
		log.InfoContext(ctx, "the plan has ended without this pod", "reason", err)
		return nil
	case err != nil:
		return fmt.Errorf("claim the work: %w", err)
	case j.Helps:
		return j.help(ctx)
	}
	log.InfoContext(ctx, "claimed", "run", j.Run, "round", j.Step.Round, "stage", j.Step.Stage, "commit", j.Commit, "parallelism", j.Request.Parallelism)

	out := filepath.Join(p.WorkDir, "results")
	if err := os.MkdirAll(out, 0o700); err != nil {
		return err
	}
	working, stop := j.keepInTouch(ctx)
	report, err := j.work(working, out)
	stop()
	if err != nil {
		report = &run.Report{Format: run.Format, Error: err.Error()}
		if err := runner.WriteReport(out, report); err != nil {
			return err
		}
	}
	log.InfoContext(ctx, "finished", "failure", report.Summary().Failure)
	return j.handIn(context.WithoutCancel(ctx), out, j.Broker.Finish)
}

// claim takes the work, and fits its parallelism to the pod.
func (j *job) claim(ctx context.Context) error {
	err := retry(ctx, func(ctx context.Context) (err error) {
		j.Assignment, err = j.Broker.Claim(ctx)
		return err
	})
	j.Request.Parallelism = runner.ParallelismWithin(memoryRequest(), j.Request.Parallelism)
	return err
}

// memoryRequest is the memory that the node keeps for this pod, in bytes.
// A pod that asked for none is treated like one with the default request.
func memoryRequest() int64 {
	request, _ := strconv.ParseInt(os.Getenv(protocol.MemoryRequestVariable), 10, 64) // An older operator sets no variable.
	return cmp.Or(request, protocol.DefaultJobMemory)
}

func (j *job) work(ctx context.Context, out string) (*run.Report, error) {
	r, err := j.checkOut(ctx)
	if err != nil {
		return nil, err
	}
	if j.Request.Operation.ServesCall() {
		return r.Output(ctx, j.Request, out)
	}
	if j.Shards > 0 {
		return j.planAndJoin(ctx, r, out)
	}
	if j.Step.Stage == run.StagePlan {
		return r.Plan(ctx, j.Request, j.Only, out)
	}
	approved := runner.Approved{Request: j.Request, Digest: j.Digest, Dir: filepath.Join(j.WorkDir, "approved")}
	if err := os.MkdirAll(approved.Dir, 0o700); err != nil {
		return nil, err
	}
	for _, name := range run.ApprovedArtifacts {
		if err := retry(ctx, func(ctx context.Context) error { return j.download(ctx, approved.Dir, name) }); err != nil {
			return nil, fmt.Errorf("the saved plan cannot be read (%w); nothing was applied, plan again", err)
		}
	}
	return r.Apply(ctx, approved, out)
}

// checkOut returns a runner for the run's workspace.
func (j *job) checkOut(ctx context.Context) (*runner.Runner, error) {
	checkout, err := j.workspace(ctx)
	if err != nil {
		return nil, err
	}
	if err := j.UseMirror(j.Environment); err != nil {
		return nil, err
	}
	gate, err := j.Gate(j.Environment, j.Grants, checkout.Root)
	if err != nil {
		return nil, err
	}
	providers := filepath.Join(j.WorkDir, "providers")
	return &runner.Runner{
		Root: checkout.Root, Gate: gate.WithHistory(checkout.History(j.Request.Ref)), Program: cmp.Or(j.Environment.Program, tofu.DefaultProgram()), EphemeralDisk: true, ProviderCache: providers, Log: j.log,
		CheckExternal: func(dir string) error { return checkExternal(j.Environment, checkout.Top, dir) },
		Rescue: func(artifact string, state []byte) error {
			return j.deliver(context.WithoutCancel(ctx), artifact, func(ctx context.Context) error { return j.Broker.Put(ctx, artifact, bytes.NewReader(state)) })
		},
		OnProgress: func(p run.Progress) { j.progress.Store(p) }, OnUnit: j.interim.note, MaxArchiveBytes: protocol.MaxArtifactBytes,
	}, os.MkdirAll(providers, 0o700)
}

// checkExternal admits the units outside the environment's path that it lists.
func checkExternal(env protocol.Environment, checkout, dir string) error {
	unit, err := filepath.Rel(checkout, dir)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(env.ExternalDependencies, func(glob string) bool { return doublestar.MatchUnvalidated(glob, unit) }) {
		return nil
	}
	return fmt.Errorf("%s lies outside the environment's path; to read its outputs, add %[1]q to spec.source.externalDependencies of McpEnvironment %q", unit, env.Name)
}

func (j *job) download(ctx context.Context, dir, name string) error {
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	return errors.Join(j.Broker.DownloadPlan(ctx, name, file), file.Close())
}

func retry(ctx context.Context, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return protocol.Retry(ctx, attempt)
}
