package bridge

import (
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpenv/mcpenv/internal/git/patch"
)

// object is a JSON object whose other fields pass through as they are, so that the bridge outlives versions of the protocol.
type object map[string]json.RawMessage

func (o object) text(name string) (value string) {
	_ = json.Unmarshal(o[name], &value)
	return value
}

func (o object) set(name string, value any) { o[name] = encode(value) }

func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value) // Text always encodes, and so does what was decoded.
	return data
}

// toolResult is the answer to a tool call.
type toolResult struct {
	fields  object
	content []object
}

// decodeResult returns nil for an answer without content.
func decodeResult(raw json.RawMessage) *toolResult {
	var r toolResult
	if json.Unmarshal(raw, &r.fields) != nil || json.Unmarshal(r.fields["content"], &r.content) != nil {
		return nil
	}
	return &r
}

func (r *toolResult) failed() bool { return string(r.fields["isError"]) == "true" }

// takePatch removes the result's patch, which an agent would otherwise apply a second time.
func (r *toolResult) takePatch() string {
	var structured object
	_ = json.Unmarshal(r.fields["structuredContent"], &structured)
	text := structured.text(patch.Argument)
	if text != "" {
		delete(structured, patch.Argument)
		r.fields.set("structuredContent", structured)
		r.content = nil
		r.add(string(encode(structured)))
	}
	return text
}

func (r *toolResult) note(format string, args ...any) {
	r.add("mcpenv bridge: " + fmt.Sprintf(format, args...))
}

func (r *toolResult) add(text string) {
	r.content = append(r.content, object{"type": encode("text"), "text": encode(text)})
	r.fields.set("content", r.content)
}

// refusal answers a tool call with an error that the agent can act on.
func refusal(request *jsonrpc.Request, err error) *jsonrpc.Response {
	result := toolResult{fields: object{"isError": encode(true), "resultType": encode("complete")}}
	result.note("%v", err)
	return &jsonrpc.Response{ID: request.ID, Result: encode(result.fields)}
}
