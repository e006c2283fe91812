// Package form makes the forms with which a client's user is asked for a yes or a no.
package form

import (
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const noteField = "note"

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

// Note returns what the user wrote in the form, or "".
func Note(answer mcp.ElicitResult) string {
	note, _ := answer.Content[noteField].(string)
	return strings.TrimSpace(note)
}
