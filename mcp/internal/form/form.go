// Package form is the yes-or-no question that a client puts to its user:
// whether a client can be asked, what it is sent, and what its answer means.
package form

import (
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Input is the name under which a result asks the question, and the next call brings the answer.
const Input = "approval"

const noteField = "note"

// CanAsk reports whether a client with these capabilities, which may be nil, shows forms.
func CanAsk(client *mcp.ClientCapabilities) bool {
	if client == nil || client.Elicitation == nil {
		return false
	}
	// A client that names no mode has forms.
	return client.Elicitation.Form != nil || client.Elicitation.URL == nil
}

// YesOrNo returns a form that is accepted or declined. It has an optional note,
// since some clients accept a form without fields and never show it.
// noteUse tells the user what becomes of the note.
func YesOrNo(message, noteUse string) *mcp.ElicitParams {
	note := map[string]any{"type": "string", "title": "Note", "description": "Optional. " + noteUse}
	return &mcp.ElicitParams{
		Message:         message,
		RequestedSchema: map[string]any{"type": "object", "properties": map[string]any{noteField: note}},
	}
}

// Requests returns the input requests of a result that asks the question.
func Requests(question *mcp.ElicitParams) mcp.InputRequestMap {
	return mcp.InputRequestMap{Input: question}
}

// Action is what the user did with a form.
type Action string

// The protocol's actions.
const (
	Accept  Action = "accept"
	Decline Action = "decline"
	// Cancel means that the form was put aside.
	Cancel Action = "cancel"
)

// Answer is what a client says of its user.
type Answer struct {
	// Action is empty if the client gave none of the protocol's.
	Action Action
	Note   string
}

// Read returns the answer in a client's result, which may be nil.
func Read(result *mcp.ElicitResult) Answer {
	if result == nil {
		return Answer{}
	}
	action := Action(result.Action)
	if action != Accept && action != Decline && action != Cancel {
		return Answer{}
	}
	note, _ := result.Content[noteField].(string)
	return Answer{Action: action, Note: strings.TrimSpace(note)}
}

// Reply returns the result with which a client accepts or declines.
func Reply(yes bool) *mcp.ElicitResult {
	if yes {
		return &mcp.ElicitResult{Action: string(Accept), Content: map[string]any{}}
	}
	return &mcp.ElicitResult{Action: string(Decline)}
}
