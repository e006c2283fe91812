package job

import (
	"context"
	"errors"

	"github.com/mcpenv/mcpenv/internal/deployed"
	"github.com/mcpenv/mcpenv/internal/pod"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/run/record"
	"github.com/mcpenv/mcpenv/runner"
)

// compareWithRecords returns nil for a Job that makes no plans.
func (j *job) compareWithRecords(ctx context.Context, checkout *pod.Checkout) (*deployed.Comparison, error) {
	if j.Step.Stage != run.StagePlan || !j.Request.Operation.PlansResources() {
		return nil, nil
	}
	var records record.Set
	err := retry(ctx, func(ctx context.Context) (err error) {
		records, err = j.Broker.JobRecords(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	comparison, err := checkout.Beside(ctx, records)
	if err != nil {
		return nil, err
	}
	comparison.Source, err = comparison.Source.At(j.Request.Ref)
	return comparison, err
}

// surveyTip looks at the ref's tip before orphans are planned from their own commit.
// The two are checked out in turn at one path, since the place of a state can hold that path.
func (j *job) surveyTip(ctx context.Context) (*runner.Owners, error) {
	if len(j.Request.Orphans) == 0 || j.Step.Stage != run.StagePlan {
		return nil, nil
	}
	checkout, err := j.checkOutTip(ctx)
	if err != nil {
		return nil, err
	}
	r, err := j.newRunner(ctx, checkout)
	if err != nil {
		return nil, err
	}
	owners, err := r.SurveyTip(ctx, j.Request, j.Commit)
	return owners, errors.Join(err, checkout.Remove(j.WorkDir))
}

func (j *job) checkOutTip(ctx context.Context) (*pod.Checkout, error) {
	source, err := j.fetch(ctx)
	if err != nil {
		return nil, err
	}
	_, tip, err := j.fetchTip(ctx)
	if err != nil {
		return nil, err
	}
	return j.workspaceAt(ctx, source, tip)
}
