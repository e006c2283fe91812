// Package stdio is MCP's transport over standard input and output. The SDK's own ends the
// connection at the first line that it cannot take, and with it the server and its runs.
//
// Pass a [Transport] to a server's Run method, or to bridge.Relay.
package stdio

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// MaxRequestBytes has room for the largest patch, however JSON spells it.
	MaxRequestBytes = 16 << 20
	// edgeBytes is how much of either end of a refused line is searched for its ID.
	edgeBytes = 256
)

// Clients write the ID before or after the parameters.
var (
	leadingID  = regexp.MustCompile(`^\s*\{(?:\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,)*\s*"id"\s*:\s*(\d+|"[^"\\]*")`)
	trailingID = regexp.MustCompile(`"id"\s*:\s*(\d+|"[^"\\]*")(?:\s*,\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*")*\s*\}\s*$`)
)

// Transport carries one message in each line, and answers a line that is none with an error.
type Transport struct {
	In  io.Reader
	Out io.Writer
}

// Connect implements mcp.Transport.
func (t Transport) Connect(context.Context) (mcp.Connection, error) {
	c := &connection{out: t.Out, messages: make(chan jsonrpc.Message), batches: batches{waiting: map[jsonrpc.ID]*batch{}}}
	c.open, c.end = context.WithCancelCause(context.Background())
	// Nothing interrupts a read of standard input, so Read must not be the one to wait in it.
	go func() { c.end(c.receive(bufio.NewReaderSize(t.In, 64<<10))) }()
	return c, nil
}

type connection struct {
	messages chan jsonrpc.Message
	open     context.Context
	end      context.CancelCauseFunc

	batches batches
	writing sync.Mutex
	out     io.Writer
}

func (c *connection) receive(in *bufio.Reader) error {
	for {
		line, tooLong, readErr := readLine(in)
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		if len(line) > 0 {
			if err := c.take(line, tooLong); err != nil {
				return err
			}
		}
		if readErr != nil {
			return readErr
		}
	}
}

// readLine keeps only the two ends of a line that is too long.
func readLine(in *bufio.Reader) (line []byte, tooLong bool, err error) {
	for {
		part, err := in.ReadSlice('\n')
		line = append(line, part...)
		if len(line) > MaxRequestBytes {
			line = append(line[:edgeBytes], line[len(line)-edgeBytes:]...)
			tooLong = true
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, tooLong, err
		}
	}
}

func (c *connection) take(line []byte, tooLong bool) error {
	if tooLong {
		return c.refuse(line, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the request is over the limit of %d MiB; send less at a time", MaxRequestBytes>>20))
	}
	messages, err := c.batches.decode(line)
	if err != nil {
		return c.refuse(line, jsonrpc.CodeParseError, fmt.Sprintf("send one JSON-RPC message in each line: %.200s", err))
	}
	for _, message := range messages {
		select {
		case c.messages <- message:
		case <-c.open.Done():
			return io.EOF
		}
	}
	return nil
}

func (c *connection) refuse(line []byte, code int64, message string) error {
	id := json.RawMessage("null")
	match := leadingID.FindSubmatch(line[:min(len(line), edgeBytes)])
	if match == nil {
		match = trailingID.FindSubmatch(line[max(0, len(line)-edgeBytes):])
	}
	if match != nil && json.Valid(match[1]) {
		id = match[1]
	}
	answer, err := json.Marshal(map[string]any{
		"jsonrpc": "2.0",
		"id":      id,
		"error":   jsonrpc.Error{Code: code, Message: message},
	})
	if err != nil {
		return err
	}
	return c.writeLine(answer)
}

func (c *connection) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-c.messages:
		return message, nil
	case <-c.open.Done():
		return nil, context.Cause(c.open)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *connection) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := c.batches.encode(message)
	if line == nil {
		return err
	}
	return c.writeLine(line)
}

func (c *connection) writeLine(line []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.out.Write(append(line, '\n'))
	return err
}

func (c *connection) Close() error {
	c.end(io.EOF)
	return nil
}

func (*connection) SessionID() string { return "" }
