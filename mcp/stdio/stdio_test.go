package stdio

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestALineThatIsNoMessageIsAnsweredAndTheNextIsRead(t *testing.T) {
	large := `"params": {"text": "` + strings.Repeat("x", 2*MaxRequestBytes) + `"}`
	for claim, c := range map[string]struct{ line, answer string }{
		"too long, with the ID first": {`{"jsonrpc":"2.0","id":7,"method":"ping",` + large + `}`, `limit of 16 MiB; send less at a time"},"id":7,`},
		"too long, with the ID last":  {`{"method": "ping", ` + large + `, "jsonrpc": "2.0", "id": "a"}`, `"id":"a"`},
		"too deep":                    {`{"jsonrpc":"2.0","id":8,"method":"ping","params":` + strings.Repeat("[", 1<<20) + `}`, `"id":8`},
		"no JSON":                     {`hello`, `"id":null`},
		"an empty batch":              {`[]`, "one JSON-RPC message in each line"},
		"a batch with an ID twice":    {`[{"jsonrpc":"2.0","id":1,"method":"a"},{"jsonrpc":"2.0","id":1,"method":"b"}]`, "the ID 1 is in use"},
		"too long a batch":            {"[" + strings.Repeat(`{"jsonrpc":"2.0","method":"a"},`, maxBatch) + "{}]", "1 to 100 messages"},
		"blank":                       {" \r", ""},
	} {
		var out strings.Builder
		conn, _ := Transport{strings.NewReader(c.line + "\n\ufeff" + `{"jsonrpc":"2.0","id":9,"method":"next"}` + "\r\n"), &out}.Connect(t.Context())
		message, err := conn.Read(t.Context())
		if request, ok := message.(*jsonrpc.Request); !ok || request.Method != "next" || (out.Len() == 0) != (c.answer == "") {
			t.Fatalf("%s: read %.100v, %v, and answered %.200s", claim, message, err, &out)
		}
		mcptest.Says(t, out.String(), c.answer)
		if _, err := conn.Read(t.Context()); !errors.Is(err, io.EOF) {
			t.Errorf("%s: the input's end gives %v", claim, err)
		}
	}
}

func TestABatchIsAnsweredInOneLine(t *testing.T) {
	var out strings.Builder
	conn, _ := Transport{strings.NewReader(`[{"jsonrpc":"2.0","id":1,"method":"a"},{"jsonrpc":"2.0","method":"told"},{"jsonrpc":"2.0","id":"b","method":"b"}]
{"jsonrpc":"2.0","id":1,"method":"alone"}`), &out}.Connect(t.Context())
	for range 4 {
		message, err := conn.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if request := message.(*jsonrpc.Request); request.IsCall() {
			if err := conn.Write(t.Context(), &jsonrpc.Response{ID: request.ID, Result: []byte("{}")}); err != nil {
				t.Fatal(err)
			}
		}
	}
	const want = `[{"jsonrpc":"2.0","id":1,"result":{}},{"jsonrpc":"2.0","id":"b","result":{}}]
{"jsonrpc":"2.0","id":1,"result":{}}
`
	if out.String() != want {
		t.Errorf("got %s", &out)
	}
}
