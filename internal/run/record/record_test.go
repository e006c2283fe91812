package record

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/footprint"
	"github.com/mcpenv/mcpenv/internal/run"
)

// history plays steps on a set, a minute apart. The tree stays empty, so only the steps make a unit differ.
type history struct {
	Set
	now time.Time
}

func (h *history) step(operation run.Operation, units ...run.Unit) Step {
	h.now = h.now.Add(time.Minute)
	return Step{
		Event:   Event{Run: h.now.Format("r04"), Time: h.now},
		Request: run.Request{Operation: operation},
		Began:   h.now,
		Plan:    &run.Report{Dir: ".", Units: units},
	}
}

func (h *history) apply(step Step) {
	h.NoteApplyBegun(step)
	applied := &run.Report{}
	for _, u := range step.Plan.Units {
		applied.Units = append(applied.Units, run.Unit{Path: u.Path, Applied: true})
	}
	h.NoteApplied(step, applied)
}

func clean(path string, edits ...func(*run.Unit)) run.Unit {
	u := run.Unit{Path: path, Result: run.ResultSucceeded, Diff: &run.Diff{}, Deployment: &run.Deployment{State: run.Place{Fingerprint: path}, Planned: 1}}
	for _, edit := range edits {
		edit(&u)
	}
	return u
}

func creating(u *run.Unit) {
	u.Diff.Resources = []run.Change{{Address: "a.b", Actions: []string{"create"}}}
}

func changingOutput(u *run.Unit) { u.Diff.Outputs = []run.Change{{Address: "id"}} }

func reading(outputs ...string) func(*run.Unit) {
	return func(u *run.Unit) { u.Deployment.Consumes = map[string][]string{"up": outputs} }
}

func TestWhatRunsMakeOfARecord(t *testing.T) {
	plan := func(edits ...func(*run.Unit)) func(*history) {
		return func(h *history) { h.NotePlan(h.step(run.Plan, clean("app", edits...))) }
	}
	apply := func(operation run.Operation, unit run.Unit) func(*history) {
		return func(h *history) { h.apply(h.step(operation, unit)) }
	}
	scoped := func(scope run.Scope) func(*run.Unit) { return func(u *run.Unit) { u.Scope = scope } }
	targeted := scoped(run.Scope{Repair: run.Repair{Target: []string{"a.b"}}})
	applied := apply(run.Apply, clean("app", creating))
	type steps []func(*history)

	for claim, c := range map[string]struct {
		steps steps
		// want is why the unit "app" counts as changed.
		want string
	}{
		"an apply brings it up to date":                         {steps{applied}, ""},
		"so does one that replaces":                             {steps{apply(run.Apply, clean("app", creating, scoped(run.Scope{Repair: run.Repair{Replace: []string{"a.b"}}})))}, ""},
		"so does a clean plan":                                  {steps{plan()}, ""},
		"a plan with changes does not":                          {steps{plan(creating)}, NoRecord},
		"nor one on mocks":                                      {steps{plan(func(u *run.Unit) { u.Deferred = "mocks" })}, NoRecord},
		"nor one that an apply would not make":                  {steps{plan(func(u *run.Unit) { u.Unappliable = "arguments" })}, NoRecord},
		"nor one whose failure was ignored":                     {steps{plan(func(u *run.Unit) { u.Reason = run.ReasonErrorIgnored })}, NoRecord},
		"nor a targeted one":                                    {steps{plan(targeted)}, NoRecord},
		"a targeted apply leaves it changed":                    {steps{applied, apply(run.Apply, clean("app", creating, targeted))}, "run r02 applied only a part of it"},
		"so does one that excludes":                             {steps{apply(run.Apply, clean("app", creating, scoped(run.Scope{Exclude: []string{"a.c"}})))}, "run r01 applied only a part of it"},
		"until a plan finds it clean":                           {steps{apply(run.Apply, clean("app", creating, targeted)), plan()}, ""},
		"a later plan with changes does not go unsaid":          {steps{applied, plan(creating)}, "run r02 found changes that are not applied"},
		"unless an edit accounts for them":                      {steps{applied, plan(creating, func(u *run.Unit) { u.Deployment.Reads = footprint.Stamped{{Hash: "edited"}} })}, ""},
		"or they are gone again":                                {steps{applied, plan(creating), plan()}, ""},
		"a clean plan of an empty state elsewhere says nothing": {steps{apply(run.Apply, clean("app", creating, targeted)), plan(func(u *run.Unit) { u.StateMove = &run.StateMove{Resources: 1} })}, "run r01 applied only a part of it"},
		"a destroy drops it":                                    {steps{applied, apply(run.Destroy, clean("app", creating))}, NoRecord},
		"a targeted destroy does not":                           {steps{applied, apply(run.Destroy, clean("app", creating, targeted))}, "run r02 applied only a part of it"},
		"a unit that takes over its state does":                 {steps{applied, apply(run.Apply, clean("new", creating, func(u *run.Unit) { u.Deployment.State.Fingerprint = "app" }))}, NoRecord},
		"a changed output that it reads shows":                  {steps{plan(reading("id")), apply(run.Apply, clean("up", changingOutput))}, `the output "id" of up has changed since`},
		"also if it reads all":                                  {steps{plan(reading()), apply(run.Apply, clean("up", changingOutput))}, `the output "id" of up has changed since`},
		"one that it does not read does not show":               {steps{plan(reading("name")), apply(run.Apply, clean("up", changingOutput))}, ""},
		"nor one that changed before":                           {steps{apply(run.Apply, clean("up", changingOutput)), plan(reading("id"))}, ""},
		"an apply that is lost leaves it changed": {steps{applied, func(h *history) {
			h.NoteApplyBegun(h.step(run.Apply, clean("app", creating)))
		}}, "run r02 has not finished applying it"},
		"so does one that fails": {steps{func(h *history) {
			step := h.step(run.Apply, clean("app", creating))
			h.NoteApplyBegun(step)
			h.NoteApplied(step, &run.Report{Units: []run.Unit{{Path: "app", Result: run.ResultFailed}}})
		}}, "run r01 has not finished applying it"},
		"or whose hook fails afterwards": {steps{func(h *history) {
			h.NoteApplied(h.step(run.Apply, clean("app", creating)), &run.Report{Units: []run.Unit{{Path: "app", Result: run.ResultFailed, Applied: true}}})
		}}, "a hook failed after run r01 had applied it"},
		"a plan that an apply has overtaken says nothing": {steps{func(h *history) {
			slow := h.step(run.Plan, clean("app"))
			h.NoteApplyBegun(h.step(run.Apply, clean("app", creating)))
			h.NotePlan(slow)
		}}, "run r02 has not finished applying it"},
		"nor one with other providers than the commit's": {steps{func(h *history) {
			step := h.step(run.Plan, clean("app"))
			step.Request.Upgrade = true
			h.NotePlan(step)
		}}, NoRecord},
		"a destroy that finds nothing drops it": {steps{applied, func(h *history) { h.NotePlan(h.step(run.Destroy, clean("app"))) }}, NoRecord},
		"unless it has looked in another state": {steps{applied, func(h *history) {
			h.NotePlan(h.step(run.Destroy, clean("app", func(u *run.Unit) { u.StateMove = &run.StateMove{} })))
		}}, ""},
	} {
		h := &history{Set: Set{}, now: time.Unix(0, 0).UTC()}
		for _, step := range c.steps {
			step(h)
		}
		tree, _ := footprint.NewTree("")
		if got := strings.Join(h.Changes("app", tree), "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", claim, got, c.want)
		}
	}
}

func TestACleanPlanKeepsWhoApproved(t *testing.T) {
	h := &history{Set: Set{}}
	apply := h.step(run.Apply, clean("app", creating))
	apply.Approvers = []string{"reviewer"}
	h.apply(apply)
	plan := h.step(run.Plan, clean("app"))
	h.NotePlan(plan)

	tree, _ := footprint.NewTree("")
	want := Status{Recorded: true, Applied: &apply.Event, Clean: &plan.Event, Resources: 1}
	if diff := cmp.Diff(want, h.Status("app", tree)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// The stored format may gain fields. This text must always give the same records.
func TestFormatOneOpens(t *testing.T) {
	const stored = `{"format":1,"units":{"app":{"version":3,"latest":{"run":"r2","commit":"c2","time":"2026-01-02T00:00:00Z"},` +
		`"began":"2026-01-02T00:00:00Z","applied":{"run":"r1","commit":"c1","time":"2026-01-01T00:00:00Z","approvers":["reviewer"]},` +
		`"incomplete":"why","unapplied":"r3","state":{"fingerprint":"f","description":"d"},"resources":2,"reads":[{"role":"config","path":"app","glob":"**","hash":"h"}],` +
		`"consumes":{"up":["id"]},"outputs_changed":{"id":"2026-01-01T00:00:00Z"}}}}`
	set, err := Parse([]byte(stored))
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := set.Encode(); string(again) != stored {
		t.Errorf("got %s", again)
	}
	if _, err := Parse([]byte(`{"format":2}`)); err == nil {
		t.Error("a later format was read")
	}
}
