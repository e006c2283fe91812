// Package deployed compares a checkout with its environment's unit records. It reads no state, and starts nothing but git.
package deployed

import (
	"errors"

	"github.com/mcpenv/mcpenv/internal/footprint"
	"github.com/mcpenv/mcpenv/internal/git/repository"
	"github.com/mcpenv/mcpenv/internal/run/record"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
)

// ErrNoRecords is the answer of a server outside a cluster.
var ErrNoRecords = errors.New("only an environment in a cluster keeps records of what is deployed; " +
	"here, select what an edit touches with a git range such as the filter ...[main], and see what exists with get_state")

// Comparison is a checkout beside the records.
type Comparison struct {
	// Top is the checkout's, and Root the server root in it. Both are absolute and free of symlinks.
	Top, Root string
	Records   record.Set
	// Source is the repository at the checkout's ref, and Commit the checkout's.
	Source *repository.Repository
	Commit string
	// Tree lists the checkout as git has it, so nothing that a run writes there counts as a change.
	Tree *footprint.Tree
}

// Changes serves as estate.Query.Changed.
func (c *Comparison) Changes(u *estate.Unit) []string {
	return c.Records.Changes(c.Path(u.Dir), c.Tree)
}

// Status says what is known of the unit.
func (c *Comparison) Status(u *estate.Unit) record.Status {
	return c.Records.Status(c.Path(u.Dir), c.Tree)
}

// Path is the name that the unit in dir has in the records.
func (c *Comparison) Path(dir string) string { return estate.Relative(c.Root, dir) }
