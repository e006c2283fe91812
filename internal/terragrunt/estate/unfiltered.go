package estate

import (
	"context"
	"slices"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// Where is Discover for the units that keep admits. No filter or hidden directory leaves one out.
func Where(ctx context.Context, ev *terragrunt.Evaluator, q Query, keep func(*Unit) bool) (*Estate, error) {
	idx := &index{ev: ev, query: q, units: map[string]*Unit{}}
	found, err := idx.walk(ctx, q.WorkingDir)
	if err != nil {
		return nil, err
	}
	e := &Estate{known: idx.units, ev: ev, root: q.Root, BrokenStacks: brokenStacks(found)}
	for _, u := range found {
		if !u.stack && keep(u) {
			e.Units = append(e.Units, u)
		}
	}
	slices.SortFunc(e.Units, byPath)
	idx.withDependencies(ctx, e.Units, unlimited)
	e.markExcluded(q.Command)
	return e, ctx.Err()
}
