package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// post sends a call once, and gives pass the messages that come before its answer.
func (r *relay) post(ctx context.Context, request *jsonrpc.Request, pass func(jsonrpc.Message)) (*jsonrpc.Response, error) {
	req, err := r.newRequest(ctx, request)
	if err != nil {
		return nil, err
	}
	resp, err := r.server.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()

	// The server writes each message on one line: as the body, or as an event's data.
	events := strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream")
	lines := bufio.NewScanner(resp.Body)
	lines.Buffer(nil, maxMessageBytes)
	for lines.Scan() {
		data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if events && !isData {
			continue
		}
		message, err := jsonrpc.DecodeMessage(bytes.Clone(data))
		if err != nil {
			break
		}
		response, answered := message.(*jsonrpc.Response)
		if !answered {
			pass(message)
			continue
		}
		r.noteVersion(request, response)
		_, _ = io.Copy(io.Discard, resp.Body) // This lets the next call reuse the tunnel.
		return response, nil
	}
	return nil, cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
}

func (r *relay) newRequest(ctx context.Context, request *jsonrpc.Request) (*http.Request, error) {
	p := paramsOf(request)
	body, err := jsonrpc.EncodeMessage(request)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	version := cmp.Or(p.Meta.Version, r.version)
	r.mu.Unlock()
	headers := map[string]string{
		"Content-Type":         "application/json",
		"Accept":               "application/json, text/event-stream",
		"Mcp-Protocol-Version": version,
		"Mcp-Method":           request.Method,
		"Mcp-Name":             cmp.Or(p.Name, p.URI),
	}
	for name, value := range headers {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	return req, nil
}

func (r *relay) noteVersion(request *jsonrpc.Request, response *jsonrpc.Response) {
	var result struct{ ProtocolVersion string }
	if request.Method == "initialize" && json.Unmarshal(response.Result, &result) == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.version = result.ProtocolVersion
	}
}
