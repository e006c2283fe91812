package estate

import (
	"context"
	"maps"
	"slices"
)

// narrowToChanged takes out of selected the units that Query.Changed reaches neither directly nor through their dependencies.
func (idx *index) narrowToChanged(ctx context.Context, selected unitSet) error {
	all, err := idx.walk(ctx, idx.query.Root)
	if err != nil {
		return err
	}
	idx.evaluate(ctx, all)
	var changed []*Unit
	for _, u := range slices.DeleteFunc(slices.Clone(all), (*Unit).IsStack) {
		if reasons := idx.query.Changed(u); len(reasons) > 0 {
			changed = append(changed, u)
			idx.causes.of(u).add(reasons)
		}
	}
	affected := dependentsAmong(all, changed, unlimited)
	idx.causes.addDependents(changed, affected)
	maps.Copy(affected, setOf(changed))
	maps.DeleteFunc(selected, func(u *Unit, _ bool) bool { return !affected[u] })
	return nil
}
