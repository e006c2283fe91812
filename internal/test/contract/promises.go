package contract

import (
	"context"
	"slices"
	"sync"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func failure(s *scene) {
	s.writeUnits(
		unit{"failure/up", "", `resource "terraform_data" "broken" { input = var.undeclared }`},
		unit{"failure/down", fromUp, echo},
		unit{"failure/other", "", echo},
		unit{"failure/off", "exclude {\n  if      = true\n  actions = [\"all\"]\n}", echo},
	)
	all := mcptest.Args{"working_dir": "failure"}
	r := s.reach(run.Failed, "plan", all)
	if got := []int{r.Succeeded, r.Failed, r.EarlyExit, r.Excluded}; r.IsError || r.Appliable || !slices.Equal(got, []int{1, 1, 1, 1}) {
		s.t.Errorf("want one of each result, as findings: %s", r.Text)
	}
	mcptest.Says(s.t, r.Unit("up").Cause, "Reference to undeclared input variable", "main.tf line 1")
	mcptest.Says(s.t, r.Unit("down").Reason+" "+r.Unit("down").Cause, "ancestor error up")
	mcptest.Says(s.t, s.Request("apply", mcptest.Args{"run": r.Run}).Text, "saved no plans")

	if !s.request(run.Failed, "apply", all).IsError {
		s.t.Error("an apply that failed is no error")
	}
	s.requireNoState("failure/other")
}

func lifecycle(s *scene) {
	s.writeUnits(unit{"life/up", `inputs = { value = "first" }`, echo}, unit{"life/down", fromUp, echo})
	all := mcptest.Args{"working_dir": "life"}
	plan := s.client.Call("plan", mcptest.Args{"working_dir": "life", "wait_seconds": 0})
	if plan.IsError || run.Phase(plan.Phase).Ended() {
		s.t.Fatalf("wait_seconds 0 waited: %s", plan.Text)
	}
	saved := mcptest.Args{"run": plan.Run}
	plan = s.reach(run.Succeeded, "get_run", saved)
	if !plan.Appliable || plan.Unit("down").Deferred == "" {
		s.t.Fatalf("want an appliable plan that defers down: %s", plan.Text)
	}
	mcptest.Says(s.t, plan.NextStep, "apply with run", plan.Run)
	views(s, plan.Run)

	// A second planning would show this.
	s.writeUnits(unit{"life/up", `inputs = { value = "edited" }`, echo})
	mcptest.Says(s.t, s.Request("destroy", saved).Text, "was started by plan")
	mcptest.Says(s.t, s.Request("apply", mcptest.Args{"run": plan.Run, "working_dir": "life/up"}).Text, "another working_dir")
	apply := s.request(run.AwaitingApproval, "apply", saved)
	if apply.Run == plan.Run || apply.Digest == plan.Digest {
		s.t.Errorf("want a run and a digest of its own: %s", apply.Text)
	}
	if runs := s.client.Call("get_run", nil).Runs; !slices.Contains(runs[:2], struct{ Run, Phase string }{apply.Run, apply.Phase}) {
		s.t.Errorf("want the newest runs first: %v", runs)
	}
	s.requireNoState("life/up")
	if apply = s.approveAll(apply, run.Succeeded); apply.Round != 2 || !apply.Unit("up").Applied || !apply.Unit("down").Applied {
		s.t.Errorf("want both units applied in two rounds: %s", apply.Text)
	}
	mcptest.Says(s.t, s.State("life/down"), `"first"`)
	mcptest.Omits(s.t, s.State("life/up")+s.State("life/down"), "mock", "edited")
	mcptest.Says(s.t, s.Request("apply", saved).Text, "were used by run "+apply.Run)
	if plan = s.client.Call("get_run", saved); plan.Appliable {
		s.t.Errorf("a used plan is appliable: %s", plan.Text)
	}
	mcptest.Says(s.t, s.request(run.Succeeded, "apply", mcptest.Args{"working_dir": "life/down"}).Message, "No changes")

	// Destroying up first would change the output that down's plan has read.
	if r := s.approveAll(s.request(run.AwaitingApproval, "destroy", all), run.Succeeded); r.Units[0].Path != "down" {
		s.t.Errorf("want the dependent first: %s", r.Text)
	}
	mcptest.Omits(s.t, s.State("life/up")+s.State("life/down"), "kept")
}

func views(s *scene, name string) {
	changes := s.client.Call("get_run", mcptest.Args{"run": name, "view": "changes", "unit": "up"}).Changes
	want := run.Change{Address: "output.value", Actions: []string{"create"}, Attributes: []run.Attribute{{After: `"first"`}}}
	if len(changes) != 2 || !cmp.Equal(changes[1], want) {
		s.t.Errorf("the changes are %+v", changes)
	}

	whole, paged := s.client.Call("get_run", mcptest.Args{"run": name, "view": "log"}).Log, ""
	for cursor := ""; ; {
		page := s.client.Call("get_run", mcptest.Args{"run": name, "view": "log", "limit": 25, "cursor": cursor})
		if paged, cursor = paged+page.Log, page.NextCursor; cursor == "" {
			break
		}
	}
	if mcptest.Says(s.t, whole, "--- up, round 1, plan", "Plan: 1 to add"); paged != whole {
		s.t.Errorf("the pages differ from the whole log:\n%s", paged)
	}
	s.client.Refused("get_run", mcptest.Args{"run": name, "unit": "sideways"}, "no result for a unit")
	s.client.Refused("get_run", mcptest.Args{"run": name, "view": "everything"}, "summary, changes, log")
}

func refusal(s *scene) {
	s.writeUnits(unit{"refusal", "", echo})
	all := mcptest.Args{"working_dir": "refusal"}
	overtaken := s.reach(run.Succeeded, "plan", all)

	rejected := s.request(run.AwaitingApproval, "apply", all)
	s.Reject(rejected)
	s.reach(run.Rejected, "get_run", mcptest.Args{"run": rejected.Run})
	s.reach(run.Rejected, "cancel_run", mcptest.Args{"run": rejected.Run})
	s.requireNoState("refusal")

	s.approveAll(s.request(run.AwaitingApproval, "apply", all), run.Succeeded)
	before := s.State("refusal")
	stale := s.approveAll(s.request(run.AwaitingApproval, "apply", mcptest.Args{"run": overtaken.Run}), run.Failed)
	mcptest.Says(s.t, stale.Message, "stale")
	if after := s.State("refusal"); after != before {
		s.t.Errorf("the state changed:\n%s", after)
	}
}

func cancellation(s *scene) {
	s.writeUnits(
		unit{"cancel/first", "", echo},
		unit{"cancel/slow", `dependencies { paths = ["../first"] }`, mcptest.HalfWay(s.Hold())},
		unit{"cancel/last", `dependencies { paths = ["../slow"] }`, echo},
	)
	r := s.request(run.AwaitingApproval, "apply", mcptest.Args{"working_dir": "cancel"})
	s.Approve(r)
	s.AwaitHold()
	for _, protocol := range []string{mcptest.OldProtocol, mcptest.NewProtocol} {
		progress(s, protocol, r.Run, "Applying: 1 of 3 units done, now slow")
	}
	if !s.Locked("cancel/slow") {
		s.t.Fatal("the apply holds no lock, or a call that gave up has stopped it")
	}

	r = s.reach(run.Cancelled, "cancel_run", mcptest.Args{"run": r.Run})
	if r.IsError || !r.Unit("first").Applied || r.Unit("slow").Result != "failed" || r.Unit("last").Result != "early exit" {
		s.t.Errorf("want how far each unit came: %s", r.Text)
	}
	mcptest.Says(s.t, s.client.Call("get_run", mcptest.Args{"run": r.Run, "view": "log", "unit": "slow"}).Log, "Interrupt received")
	mcptest.Says(s.t, s.State("cancel/slow"), `"early"`)
	mcptest.Omits(s.t, s.State("cancel/slow"), `"never"`)
	s.requireNoState("cancel/last")
	if s.Locked("cancel/slow") {
		s.t.Error("the state is still locked")
	}
	s.client.Refused("cancel_run", mcptest.Args{"run": "unheard-of"}, "no run")
}

// progress waits on the run until a notification has the message, and then gives up on the call.
func progress(s *scene, protocol, name, message string) {
	var seen mcptest.Progress
	client := s.Connect(protocol, &mcp.ClientOptions{ProgressNotificationHandler: seen.Note})
	var calling sync.WaitGroup
	defer calling.Wait()
	ctx, giveUp := context.WithCancel(s.t.Context())
	defer giveUp()
	calling.Go(func() {
		_, _ = client.CallTool(ctx, mcptest.WithProgress("get_run", patiently(mcptest.Args{"run": name})))
	})
	mcptest.EventuallySays(s.t, seen.Messages, message)
	seen.Check(s.t)
}
