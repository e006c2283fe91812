package estate

import (
	"context"
	"slices"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// SelectsAbsent reports whether the query's own filters would select a unit in dir, where there is none any more.
// Only paths and names can tell, so it is false if any filter needs more.
func SelectsAbsent(ctx context.Context, ev *terragrunt.Evaluator, q Query, dir string) (bool, error) {
	filters, err := parseFilters(q.Filter)
	if err != nil || slices.ContainsFunc(slices.Concat(filters...), (*term).needsConfiguration) {
		return false, err
	}
	absent := &Unit{Dir: dir}
	idx := &index{ev: ev, query: q}
	selected, err := idx.applyFilters(ctx, filters, []*Unit{absent})
	return selected[absent], err
}

func (t *term) needsConfiguration() bool {
	if t.followsGraph() || t.withoutTargets {
		return true
	}
	if t.negated != nil {
		return t.negated.needsConfiguration()
	}
	return t.needsOutline() || t.revisions != nil
}
