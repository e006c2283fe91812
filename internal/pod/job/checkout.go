package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mcpenv/mcpenv/internal/git/patch"
	"github.com/mcpenv/mcpenv/internal/pod"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// workspace makes the run's checkout, if the environment allows its ref and the
// commit is on that ref. Only a pod can see the latter, and nothing of the repository has run yet.
func (j *job) workspace(ctx context.Context) (*pod.Checkout, error) {
	if err := j.Environment.Refs().Check(j.Request); err != nil {
		return nil, err
	}
	if run.PatchDigest(j.Patch) != j.Request.PatchDigest {
		return nil, errors.New("the run's patch is not in the store, or was altered there; start another run through the tools")
	}
	repository, err := j.Repository(j.Environment)
	if err != nil {
		return nil, err
	}
	ref, err := repository.At(j.Request.Ref)
	if err != nil {
		return nil, err
	}
	if err := ref.FetchCommit(ctx, j.Commit); err != nil {
		return nil, err
	}
	checkout, err := pod.CheckOut(ctx, repository, j.Environment, j.Commit, string(j.Patch), j.WorkDir)
	if err != nil {
		return nil, err
	}
	return checkout, checkout.LinkFixedPath(j.WorkDir)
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
	if err := os.MkdirAll(providers, 0o700); err != nil {
		return nil, err
	}
	return &runner.Runner{
		Root:           checkout.Root,
		Gate:           gate.WithHistory(checkout.History(j.Request.Ref)),
		Program:        cmp.Or(j.Environment.Program, tofu.DefaultProgram()),
		EphemeralDisk:  true,
		ProviderCache:  providers,
		ProviderMirror: j.Environment.ProviderMirror,
		Propose: func(ctx context.Context, files map[string]patch.File) (string, error) {
			return patch.Propose(ctx, checkout.Top, files)
		},
		MaxArchiveBytes: protocol.MaxArtifactBytes,
		Log:             j.log,
		OnUnit:          j.interim.note,
		OnProgress:      func(p run.Progress) { j.progress.Store(p) },
		CheckExternal:   func(dir string) error { return checkExternal(j.Environment, checkout.Top, dir) },
		Rescue: func(artifact string, state []byte) error {
			// A state must reach the store even if the run is cancelled.
			return j.upload(context.WithoutCancel(ctx), artifact, state)
		},
	}, nil
}

// checkExternal admits the units outside the environment's path that it lists.
func checkExternal(env protocol.Environment, checkout, dir string) error {
	unit, err := filepath.Rel(checkout, dir)
	if err != nil {
		return err
	}
	for _, glob := range env.ExternalDependencies {
		if doublestar.MatchUnvalidated(glob, unit) {
			return nil
		}
	}
	return fmt.Errorf("%s lies outside the environment's path; to read its outputs, "+
		"add %[1]q to spec.source.externalDependencies of McpEnvironment %q", unit, env.Name)
}
