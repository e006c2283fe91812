package stdio

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpenv/mcpenv/internal/mcptest"
)

func TestALineThatIsNoMessageIsAnsweredAndTheNextIsRead(t *testing.T) {
	large := `"params": {"text": "` + strings.Repeat("x", 2*MaxRequestBytes) + `"}`
	for claim, c := range map[string]struct{ line, answer string }{
		"too long, with the ID first": {`{"jsonrpc":"2.0","id":7,"method":"ping",` + large + `}`, `limit of 16 MiB; send less at a time"},"id":7,`},
		"too long, with the ID last":  {`{"method": "ping", ` + large + `, "jsonrpc": "2.0", "id": "a"}`, `"id":"a"`},
		"too deep":                    {`{"jsonrpc":"2.0","id":8,"method":"ping","params":` + strings.Repeat("[", 1<<20) + `}`, `"id":8`},
		"no JSON":                     {`hello`, `"id":null`},
		"a batch":                     {`[]`, "one JSON-RPC message in each line"},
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
