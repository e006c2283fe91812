package tools

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/mcp/internal/form"
)

func TestAQuestionHasAFieldThatMayBeLeftOut(t *testing.T) {
	var asked questions[string]
	question, err := asked.ask(&mcp.CallToolRequest{Params: &mcp.CallToolParamsRaw{Name: "apply"}}, nil, "subject", "?")
	if err != nil {
		t.Fatal(err)
	}
	schema := question.InputRequests[form.Input].(*mcp.ElicitParams).RequestedSchema.(map[string]any)
	if len(schema["properties"].(map[string]any)) == 0 || schema["required"] != nil {
		t.Errorf("the form is %v", schema)
	}
}

func TestAQuestionIsOpenForAnHourOnItsOwnServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked, restarted questions[string]
		yes := func() *mcp.CallToolRequest {
			req := &mcp.CallToolRequest{Params: &mcp.CallToolParamsRaw{Name: "apply"}}
			question, err := asked.ask(req, nil, "subject", "?")
			if err != nil {
				t.Fatal(err)
			}
			req.Params.RequestState, req.Params.InputResponses = question.RequestState, mcp.InputResponseMap{form.Input: &mcp.ElicitResult{Action: "accept"}}
			return req
		}
		timely, late := yes(), yes()
		if _, _, err := restarted.take(timely, nil); !errors.Is(err, errNoQuestion) {
			t.Errorf("another server: %v", err)
		}
		time.Sleep(questionLifetime - time.Second)
		if subject, accepted, err := asked.take(timely, nil); subject != "subject" || !accepted || err != nil {
			t.Errorf("in time: %q %v %v", subject, accepted, err)
		}
		time.Sleep(time.Second)
		for _, req := range []*mcp.CallToolRequest{timely, late} {
			if _, _, err := asked.take(req, nil); !errors.Is(err, errNoQuestion) {
				t.Errorf("too late: %v", err)
			}
		}
	})
}
