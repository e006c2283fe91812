package tools

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/run"
)

const (
	approvalInput = "approval"
	// questionLifetime is how long an answer is taken.
	questionLifetime = time.Hour
	// maxReviewBytes bounds the changes that a question shows.
	maxReviewBytes = 100_000
)

// question is an approval that was asked for.
type question struct {
	tool        string
	arguments   applyInput
	run, digest string
	asked       time.Time
}

// questions are the open ones, by the random state that the client must echo.
// The SDK verifies neither that state nor that anything was asked.
type questions struct {
	mu   sync.Mutex
	open map[string]question
}

func (qs *questions) add(q question) (state string) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.open == nil {
		qs.open = map[string]question{}
	}
	maps.DeleteFunc(qs.open, func(_ string, old question) bool { return time.Since(old.asked) > questionLifetime })
	state = rand.Text()
	qs.open[state] = q
	return state
}

// take returns a question once.
func (qs *questions) take(state string) (question, bool) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q, ok := qs.open[state]
	delete(qs.open, state)
	return q, ok
}

func canElicit(req *mcp.CallToolRequest) bool {
	client := req.ClientCapabilities()
	// A client that names no mode has forms.
	return client != nil && client.Elicitation != nil && (client.Elicitation.Form != nil || client.Elicitation.URL == nil)
}

// ask puts the run's plan to the client's user.
func (t *runTools) ask(ctx context.Context, req *mcp.CallToolRequest, in applyInput, state run.State) (*mcp.CallToolResult, error) {
	step := run.Step{Round: state.Round, Stage: run.StagePlan}
	report, err := t.report(ctx, state.Name, step)
	if err != nil {
		return nil, err
	}
	review := report.Review()
	if len(review) > maxReviewBytes {
		review = review[:strings.LastIndex(review[:maxReviewBytes], "\n")+1] +
			"... cut here. All changes are in " + t.host.Locate(state.Name, step, run.ReportArtifact) + "\n\n"
	}
	summary := report.Summary()
	message := fmt.Sprintf("Approve %s?\n\n%sIn all: %s.", run.Printable(commandLine(state.Request)), review, summary.Counts)
	if summary.Deferred > 0 {
		message += "\nThe deferred units are then planned with real values and applied without another question, unless they delete or replace anything."
	}
	return &mcp.CallToolResult{
		RequestState: t.questions.add(question{req.Params.Name, in, state.Name, state.Digest, time.Now()}),
		InputRequests: mcp.InputRequestMap{approvalInput: &mcp.ElicitParams{
			Message:         message,
			RequestedSchema: map[string]any{"type": "object", "properties": map[string]any{}},
		}},
	}, nil
}

// takeAnswer passes the client's answer on to the run that it was asked about.
func (t *runTools) takeAnswer(req *mcp.CallToolRequest, in applyInput) (name, digest string, err error) {
	q, asked := t.questions.take(req.Params.RequestState)
	answer, answered := req.Params.InputResponses[approvalInput].(*mcp.ElicitResult)
	switch {
	case !asked || !answered:
		return "", "", errors.New("this answers no open question, or was used before; nothing was changed, call again without it")
	case q.tool != req.Params.Name || !reflect.DeepEqual(q.arguments, in):
		return "", "", errors.New("this answer was given for other arguments; nothing was changed, call again without it")
	}
	return q.run, q.digest, t.decider.Decide(q.run, q.digest, answer.Action == "accept")
}

// commandLine spells a request as a command.
func commandLine(r run.Request) string {
	line := r.Operation.Command()
	if r.WorkingDir != "" {
		line += fmt.Sprintf(" --working-dir=%q", r.WorkingDir)
	}
	for _, query := range r.Filter {
		line += fmt.Sprintf(" --filter=%q", query)
	}
	if r.Parallelism > 0 {
		line += fmt.Sprintf(" --parallelism=%d", r.Parallelism)
	}
	return line
}
