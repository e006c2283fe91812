package estate

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

func on(paths ...string) string {
	return `dependencies { paths = ["` + strings.Join(paths, `", "`) + `"] }` + "\n"
}

// writeUnits returns the server root, "staging". Beside it lies the unit "prod",
// to which staging/link leads.
func writeUnits(t testing.TB, units map[string]string) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(top, "staging")
	for _, group := range []map[string]string{units, {"../prod": on("../staging/vpc")}} {
		for name, content := range group {
			dir := filepath.Join(root, name)
			err = errors.Join(err, os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, terragrunt.UnitFile), []byte(content), 0o644))
		}
	}
	if err := errors.Join(err, os.Symlink("../prod", filepath.Join(root, "link")), os.Symlink(".", filepath.Join(root, "loop"))); err != nil {
		t.Fatal(err)
	}
	return root
}

func discover(t *testing.T, root, command string, filter ...string) (*Estate, error) {
	t.Helper()
	gate, err := capability.NewGate(capability.Options{Root: root})
	if err != nil {
		t.Fatal(err)
	}
	ev := terragrunt.NewEvaluator(terragrunt.Options{Gate: gate, Command: command})
	return Discover(t.Context(), ev, Query{Root: root, WorkingDir: root, Filter: filter, Command: command})
}

func paths(units []*Unit) string {
	var names []string
	for _, u := range units {
		names = append(names, u.Path)
	}
	return strings.Join(names, " ")
}

func TestBlockers(t *testing.T) {
	const excluded = "exclude {\nif = true\nactions = [\"apply\"]\n"
	chain := map[string]string{"vpc": "", "db": on("../vpc") + excluded + "}", "app": on("../db")}
	for name, c := range map[string]struct {
		units   map[string]string
		command string
		filter  []string
		want    map[string]string
	}{
		"dependencies come first":          {chain, "plan", nil, map[string]string{"vpc": "", "db": "vpc", "app": "db"}},
		"destroy reverses":                 {chain, "destroy", nil, map[string]string{"vpc": "db", "db": "app", "app": ""}},
		"order holds past an exclusion":    {chain, "apply", nil, map[string]string{"vpc": "", "app": "vpc"}},
		"order holds past the unselected":  {chain, "plan", []string{"!db"}, map[string]string{"vpc": "", "app": "vpc"}},
		"a later term only narrows":        {chain, "plan", []string{"!vpc | app..."}, map[string]string{"db": "", "app": "db"}},
		"dependencies can be excluded too": {map[string]string{"vpc": "", "db": on("../vpc") + excluded + "exclude_dependencies = true\n}"}, "apply", nil, map[string]string{}},
		"a link leads to the same unit":    {map[string]string{"vpc": "", "db": on("../loop/vpc")}, "plan", nil, map[string]string{"vpc": "", "db": "vpc"}},
		"no unit comes from outside":       {map[string]string{"vpc": "", "db": on("../link", "../../prod")}, "plan", []string{"db...", "...vpc"}, map[string]string{"vpc": "", "db": "vpc"}},
	} {
		t.Run(name, func(t *testing.T) {
			e, err := discover(t, writeUnits(t, c.units), c.command, c.filter...)
			if err != nil {
				t.Fatal(err)
			}
			blockers, err := e.Blockers(c.command == "destroy")
			if err != nil {
				t.Fatal(err)
			}
			got := map[string]string{}
			for u, first := range blockers {
				got[u.Path] = paths(first)
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestBlockersNamesACycle(t *testing.T) {
	e, err := discover(t, writeUnits(t, map[string]string{"a": on("../b"), "b": on("../c"), "c": on("../b")}), "plan", "a")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := e.Blockers(false); err == nil || !strings.Contains(err.Error(), "cycle: b -> c -> b") {
		t.Errorf("got %v", err)
	}
}

func TestOrderThatCannotBeKnownIsAnError(t *testing.T) {
	const block = "dependency \"vpc\" { config_path = \"../vpc\" }\n"
	e, err := discover(t, writeUnits(t, map[string]string{
		"vpc":     "",
		"source":  block + `terraform { source = dependency.vpc.outputs.source }`,
		"exclude": block + "exclude {\nif = dependency.vpc.outputs.off\nactions = [\"all\"]\n}",
		"path":    `dependencies { paths = [get_env("DENIED")] }`,
		"syntax":  "{",
	}), "plan")
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]bool{}
	for _, u := range e.Units {
		got[u.Path] = u.Err != nil
	}
	if diff := cmp.Diff(map[string]bool{"vpc": false, "source": false, "exclude": true, "path": true, "syntax": true}, got); diff != "" {
		t.Error(diff)
	}
}

func TestResolveDir(t *testing.T) {
	root := writeUnits(t, map[string]string{"vpc": ""})
	for dir, want := range map[string]string{"": ".", "vpc/": "vpc", "loop/vpc": "vpc", "../staging/vpc": "vpc", root + "/vpc": "vpc"} {
		if got, err := ResolveDir(root, dir); got != filepath.Join(root, want) {
			t.Errorf("%q: got %q and %v", dir, got, err)
		}
	}
	for dir, want := range map[string]string{
		"../prod": "outside", "../none": "outside", "link": "outside", "/": "outside", "none": "does not exist", "vpc/terragrunt.hcl": "is a file",
	} {
		if _, err := ResolveDir(root, dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", dir, err, want)
		}
	}
}
