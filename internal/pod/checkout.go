package pod

import (
	"context"
	"fmt"

	"github.com/mcpenv/mcpenv/internal/broker"
	"github.com/mcpenv/mcpenv/internal/patch"
	"github.com/mcpenv/mcpenv/internal/source"
)

// Checkout is a commit and its patch, if it has one, on disk.
type Checkout struct {
	Commit string
	// Tree is the git tree of the files, the patch's changes included.
	Tree string
	// Top is the repository's top, and Root the environment's path in it.
	Top, Root string

	repository *source.Repository
	env        broker.Environment
}

// CheckOut writes a commit that the environment's repository has fetched to top, and applies the patch.
func CheckOut(ctx context.Context, repository *source.Repository, env broker.Environment, commit, diff, top string) (c *Checkout, err error) {
	if err := repository.Checkout(ctx, commit, top); err != nil {
		return nil, err
	}
	c = &Checkout{Commit: commit, Top: top, repository: repository, env: env}
	if diff == "" {
		c.Tree, err = repository.Tree(ctx, commit)
	} else {
		c.Tree, err = patch.Apply(ctx, top, diff)
	}
	if err != nil {
		return nil, fmt.Errorf("at commit %.12s: %w", commit, err)
	}
	c.Root, err = source.Root(top, env.Path)
	return c, err
}
