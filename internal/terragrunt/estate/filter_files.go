package estate

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// SelectFiles returns those of the absolute paths that the query's filters
// select. A default filter that needs more than a path is about units, and is left out.
func SelectFiles(ctx context.Context, ev *terragrunt.Evaluator, q Query, paths []string) ([]string, error) {
	filters, err := loadFilters(ev, q)
	if err != nil {
		return nil, err
	}
	// The query's own filters come before the defaults.
	for i, text := range q.Filter {
		if filters[i].needsUnits() {
			return nil, fmt.Errorf("filter %.100q selects units, not files: only path filters apply here, "+
				"such as ./prod/** or !./prod/root.hcl", text)
		}
	}
	// A path filter looks at nothing but Dir.
	files := make([]*Unit, len(paths))
	for i, path := range paths {
		files[i] = &Unit{Dir: path}
	}
	idx := &index{ev: ev, query: q}
	selected, err := idx.applyFilters(ctx, slices.DeleteFunc(filters, filter.needsUnits), files)
	var kept []string
	for _, file := range files {
		if selected[file] {
			kept = append(kept, file.Dir)
		}
	}
	return kept, err
}

func (f filter) needsUnits() bool {
	return slices.ContainsFunc(f, (*term).needsUnits)
}

func (t *term) needsUnits() bool {
	switch {
	case t.followsGraph() || t.withoutTargets:
		return true
	case t.negated != nil:
		return t.negated.needsUnits()
	}
	return t.key != "path"
}
