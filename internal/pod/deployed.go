package pod

import (
	"context"
	"fmt"

	"github.com/mcpenv/mcpenv/internal/deployed"
	"github.com/mcpenv/mcpenv/internal/footprint"
	"github.com/mcpenv/mcpenv/internal/git"
	"github.com/mcpenv/mcpenv/internal/run/record"
)

// Beside compares the checkout with the records. A Job calls it before the repository's code has run.
func (c *Checkout) Beside(ctx context.Context, records record.Set) (*deployed.Comparison, error) {
	tree, err := c.listing(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the files of commit %.12s: %w", c.Commit, err)
	}
	return &deployed.Comparison{Top: c.Top, Root: c.Root, Records: records, Source: c.repository, Commit: c.Commit, Tree: tree}, nil
}

// listing is kept for as long as the checkout, with the hashes that it has worked out.
func (c *Checkout) listing(ctx context.Context) (*footprint.Tree, error) {
	if tree := c.listed.Load(); tree != nil {
		return tree, nil
	}
	listing, err := git.Isolated(c.Top).Offline().Output(ctx, "ls-tree", "-r", "-z", "--full-tree", c.Tree)
	if err != nil {
		return nil, err
	}
	tree, err := footprint.NewTree(listing)
	c.listed.Store(tree)
	return tree, err
}
