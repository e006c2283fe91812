package protocol

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/mcpenv/mcpenv/internal/run"
)

// Claim takes the work of the Job that the pod belongs to. Only one pod ever gets it.
func (c *Client) Claim(ctx context.Context) (Assignment, error) {
	return send[Assignment](ctx, c, http.MethodPost, "/job/claim", nil)
}

// ReportProgress says how far the Job has come, and learns whether it is to go on.
func (c *Client) ReportProgress(ctx context.Context, progress run.Progress) (Instruction, error) {
	return send[Instruction](ctx, c, http.MethodPut, "/job/progress", progress)
}

// NextShard takes a part of a split plan.
func (c *Client) NextShard(ctx context.Context) (NextShard, error) {
	return send[NextShard](ctx, c, http.MethodPost, "/job/shards", nil)
}

// FinishShard says that all artifacts of the shard are uploaded.
func (c *Client) FinishShard(ctx context.Context, shard run.Shard) error {
	return c.do(ctx, http.MethodPost, fmt.Sprintf("/job/shards/%d/finish", shard.Index), nil, io.Discard)
}

// DownloadPlan gives an apply Job an artifact of the approved plan, and a plan Job one of its shards.
func (c *Client) DownloadPlan(ctx context.Context, artifact string, to io.Writer) error {
	return c.do(ctx, http.MethodGet, "/job/plan/"+artifact, nil, to)
}

// Upload stores a file as the artifact of the same name of the Job's step.
func (c *Client) Upload(ctx context.Context, file string) error {
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	info, err := content.Stat()
	if err != nil {
		return err
	}
	return c.Put(ctx, filepath.Base(file), io.NewSectionReader(content, 0, info.Size()))
}

// Put stores an artifact of the Job's step.
func (c *Client) Put(ctx context.Context, artifact string, content io.Reader) error {
	req, err := c.request(ctx, http.MethodPut, "/job/artifacts/"+artifact, content)
	if err != nil {
		return err
	}
	if sized, ok := content.(interface{ Size() int64 }); ok {
		req.ContentLength = sized.Size()
		if sized.Size() == 0 {
			req.Body = http.NoBody
		}
	}
	// A refusal that came while the body was being sent could look like a broken connection, which is retried.
	req.Header.Set("Expect", "100-continue")
	return c.exchange(req, io.Discard)
}

// Finish says that all artifacts are uploaded. After it, nothing of the step can change.
func (c *Client) Finish(ctx context.Context) error {
	return c.do(ctx, http.MethodPost, "/job/finish", nil, io.Discard)
}
