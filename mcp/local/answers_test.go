package local_test

import (
	"context"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

var protocols = []string{mcptest.OldProtocol, mcptest.NewProtocol}

var single = mcptest.Files{"terragrunt.hcl": `inputs = { value = 1 }`, "main.tf": echo}

func TestWithoutAYesNothingChanges(t *testing.T) {
	t.Parallel()
	e := newEstate(t, single)
	for _, protocol := range protocols {
		for _, action := range []string{"decline", "cancel"} {
			if r := e.user(protocol, func() string { return action }).Reach(run.Rejected, "apply", nil); !r.IsError {
				t.Errorf("after %s the call is no error", action)
			}
		}
		e.connect(protocol, nil).Refused("apply", nil, "this client cannot ask")
		e.connect(protocol, nil).Refused("destroy", nil, "this client cannot ask")
	}
	e.requireNoState(".")
}

// An older client is never given a state, but the SDK passes on one that it sends.
func TestAnAnswerCountsOnceAndOnlyForItsQuestion(t *testing.T) {
	t.Parallel()
	for _, protocol := range protocols {
		e := newEstate(t, single)
		asker, c := e.byHand(mcptest.NewProtocol), e.byHand(protocol)
		waiting := mcptest.Args{"run": harness{estate: e}.Request("apply", nil).Run}
		ask := func() string {
			question, err := asker.CallTool(t.Context(), &sdk.CallToolParams{Name: "apply", Arguments: waiting})
			if err != nil || question.RequestState == "" {
				t.Fatalf("no question: %v %v", question, err)
			}
			return question.RequestState
		}
		answer := func(action, tool string, args mcptest.Args, state string) mcptest.Result {
			return c.Decode(c.CallTool(t.Context(), &sdk.CallToolParams{
				Name: tool, Arguments: args, RequestState: state, InputResponses: sdk.InputResponseMap{"approval": &sdk.ElicitResult{Action: action}},
			}))
		}

		question, _, _ := strings.Cut(ask(), ".")
		_, otherSignature, _ := strings.Cut(ask(), ".")
		for _, madeUp := range []string{"", "made-up", question, question + "." + otherSignature} {
			mcptest.Says(t, answer("accept", "apply", waiting, madeUp).Text, "no open question")
		}
		mcptest.Says(t, answer("accept", "apply", mcptest.Args{"run": waiting["run"], "parallelism": 1}, ask()).Text, "other arguments")
		mcptest.Says(t, answer("accept", "destroy", waiting, ask()).Text, "other arguments")
		mcptest.Says(t, answer("yes", "apply", waiting, ask()).Text, "not accept, decline or cancel")
		e.requireNoState(".")

		first, second := ask(), ask()
		mcptest.Says(t, answer("accept", "apply", waiting, first).Phase, "Succeeded")
		mcptest.Says(t, answer("accept", "apply", waiting, first).Text, "was used before")
		mcptest.Says(t, answer("accept", "apply", waiting, second).Text, "no longer waits on that plan")
	}
}

func TestAYesAfterACancellationChangesNothing(t *testing.T) {
	t.Parallel()
	e := newEstate(t, single)
	other := e.connect(mcptest.NewProtocol, nil)
	e.user(mcptest.OldProtocol, func() string {
		other.Reach(run.Cancelled, "cancel_run", mcptest.Args{"run": other.Call("get_run", nil).Runs[0].Run})
		return "accept"
	}).Refused("apply", nil, "it is Cancelled")
	e.requireNoState(".")
}

func TestProgressGrowsAcrossTheQuestion(t *testing.T) {
	t.Parallel()
	for _, protocol := range protocols {
		var seen mcptest.Progress
		c := newEstate(t, single).connect(protocol, &sdk.ClientOptions{
			ProgressNotificationHandler: seen.Note,
			ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
				return &sdk.ElicitResult{Action: "accept"}, nil
			},
		})
		mcptest.Says(t, c.Decode(c.CallTool(t.Context(), mcptest.WithProgress("apply", nil))).Phase, "Succeeded")
		mcptest.EventuallySays(t, seen.Messages, "Run apply-")
		seen.Check(t)
	}
}
