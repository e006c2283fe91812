package protocol

import (
	"context"
	"net/http"

	"github.com/mcpenv/mcpenv/internal/run/record"
)

// Records returns the environment's unit records, for a server's caller.
func (c *Client) Records(ctx context.Context) (record.Set, error) { return c.records(ctx, "/records") }

// JobRecords returns them for a Job.
func (c *Client) JobRecords(ctx context.Context) (record.Set, error) {
	return c.records(ctx, "/job/records")
}

func (c *Client) records(ctx context.Context, path string) (record.Set, error) {
	data, err := c.read(ctx, http.MethodGet, path)
	if err != nil {
		return nil, err
	}
	return record.Parse(data)
}
