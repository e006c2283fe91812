package job

import (
	"context"
	"errors"

	"github.com/mcpenv/mcpenv/internal/pod"
	"github.com/mcpenv/mcpenv/internal/run"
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
