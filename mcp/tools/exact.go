package tools

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The SDK passes a tool's result through float64 to validate it, which rounds an integer above 2^53.

// exactKey is the context key of a call's *any, in which its handler may leave its result.
type exactKey struct{}

// keepExact has the call answered with the numbers of out as they are written.
func keepExact(ctx context.Context, out any) {
	if kept, ok := ctx.Value(exactKey{}).(*any); ok {
		*kept = out
	}
}

// exactResults puts a kept result in the place of the SDK's copy.
func exactResults(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		var kept any
		result, err := next(context.WithValue(ctx, exactKey{}, &kept), method, req)
		answer, ok := result.(*mcp.CallToolResult)
		if err != nil || !ok || kept == nil || answer.StructuredContent == nil {
			return result, err
		}
		data, err := sortedJSON(kept)
		if err != nil {
			return nil, err
		}
		answer.StructuredContent = data
		answer.Content = []mcp.Content{&mcp.TextContent{Text: string(data)}}
		return answer, nil
	}
}

// sortedJSON orders the keys as the SDK does.
func sortedJSON(value any) (json.RawMessage, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		return nil, err
	}
	return json.Marshal(tree)
}
