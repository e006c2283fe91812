package stdio

import (
	"encoding/json"
	"fmt"
	"maps"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const maxBatch = 100

// batches answers an array of requests with an array of responses, as protocol 2025-03-26 requires.
type batches struct {
	mu sync.Mutex
	// waiting are by the IDs of their requests that have no response yet.
	waiting map[jsonrpc.ID]*batch
}

type batch struct {
	calls     int
	responses []json.RawMessage
}

// decode returns the messages of a line, which must not be empty.
func (b *batches) decode(line []byte) ([]jsonrpc.Message, error) {
	if line[0] != '[' {
		message, err := jsonrpc.DecodeMessage(line)
		return []jsonrpc.Message{message}, err
	}
	var parts []json.RawMessage
	if err := json.Unmarshal(line, &parts); err != nil {
		return nil, err
	}
	if len(parts) == 0 || len(parts) > maxBatch {
		return nil, fmt.Errorf("a batch has 1 to %d messages", maxBatch)
	}
	messages := make([]jsonrpc.Message, len(parts))
	for i, part := range parts {
		var err error
		if messages[i], err = jsonrpc.DecodeMessage(part); err != nil {
			return nil, err
		}
	}
	return messages, b.await(messages)
}

func (b *batches) await(messages []jsonrpc.Message) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	calls, shared := map[jsonrpc.ID]*batch{}, &batch{}
	for _, message := range messages {
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
			if calls[request.ID] != nil || b.waiting[request.ID] != nil {
				return fmt.Errorf("the ID %v is in use", request.ID.Raw())
			}
			calls[request.ID] = shared
		}
	}
	shared.calls = len(calls)
	maps.Copy(b.waiting, calls)
	return nil
}

// encode returns the line to write, or nil while the message's batch lacks responses.
func (b *batches) encode(message jsonrpc.Message) ([]byte, error) {
	line, err := jsonrpc.EncodeMessage(message)
	response, ok := message.(*jsonrpc.Response)
	if err != nil || !ok {
		return line, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	shared := b.waiting[response.ID]
	if shared == nil {
		return line, nil
	}
	delete(b.waiting, response.ID)
	shared.responses = append(shared.responses, line)
	if len(shared.responses) < shared.calls {
		return nil, nil
	}
	return json.Marshal(shared.responses)
}
