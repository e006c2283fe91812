package estate

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

func TestChangedNarrowsToChangedUnitsAndTheirDependents(t *testing.T) {
	root := writeUnits(t, map[string]string{
		"vpc": "", "dns": "", "eu/db": on("../../vpc"), "eu/app": on("../db", "../../dns"), "eu/cache": on("../../dns"), "eu/busy": "",
	})
	gate, err := capability.NewGate(capability.Options{Root: root})
	if err != nil {
		t.Fatal(err)
	}
	reasons := map[string][]string{"vpc": {"it reads a"}, "busy": {"1", "2", "3", "4", "5"}}
	for name, c := range map[string]struct {
		dir    string
		filter []string
		want   map[string][]string
	}{
		"dependents follow": {".", []string{"!busy"}, map[string][]string{
			"vpc": {"it reads a"}, "eu/db": {"it depends on vpc, which is selected"}, "eu/app": {"it depends on eu/db, which is selected"},
		}},
		"a change outside the selection counts": {"eu", []string{"db", "cache"}, map[string][]string{"db": {"it depends on ../vpc, which the change reaches"}}},
		"reasons are bounded":                   {"eu", []string{"busy"}, map[string][]string{"busy": {"1", "2", "3", "and 2 more"}}},
		"what is unchanged is left out":         {".", []string{"dns"}, map[string][]string{}},
	} {
		found, err := Discover(t.Context(), terragrunt.NewEvaluator(terragrunt.Options{Gate: gate}), Query{
			Root: root, WorkingDir: filepath.Join(root, c.dir), Filter: c.filter,
			Changed: func(u *Unit) []string { return reasons[filepath.Base(u.Dir)] },
		})
		if err != nil {
			t.Fatal(err)
		}
		got := map[string][]string{}
		for _, u := range found.Units {
			got[u.Path] = u.Why
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func BenchmarkAChangeInAThousandUnits(b *testing.B) {
	units := map[string]string{"u0": ""}
	for i := 1; i < 1000; i++ {
		units[fmt.Sprint("u", i)] = on(fmt.Sprint("../u", i/2)) + `terraform { source = "../modules//a" }`
	}
	root := writeUnits(b, units)
	gate, err := capability.NewGate(capability.Options{Root: root})
	if err != nil {
		b.Fatal(err)
	}
	opts := terragrunt.Options{Gate: gate, Snapshot: true}
	b.Run("Changed", func(b *testing.B) {
		changed := func(u *Unit) []string { return map[string][]string{"u0": {"edited"}}[u.Path] }
		for b.Loop() {
			found, err := Discover(b.Context(), terragrunt.NewEvaluator(opts), Query{Root: root, WorkingDir: root, Changed: changed})
			if err != nil || len(found.Units) != len(units) {
				b.Fatal(found, err)
			}
		}
	})
	b.Run("Footprint", func(b *testing.B) {
		for b.Loop() {
			ev := terragrunt.NewEvaluator(opts)
			for name := range units {
				ev.Footprint(b.Context(), root, filepath.Join(root, name, terragrunt.UnitFile))
			}
		}
	})
}
