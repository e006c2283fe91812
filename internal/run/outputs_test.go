package run

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
)

func TestRedactKeepsWhatIsNoSecretAsItIs(t *testing.T) {
	read, err := ParseOutputs([]byte(`{"format":1,"states":{"a":{"outputs":{
		"id":{"type":"number","value":12345678901234567890},
		"none":{"type":"string","value":null},
		"pin":{"type":["list","number"],"value":[1,987654]},
		"secret":{"sensitive":true,"type":["object",{"key":"bool"}],"value":{"key":true}}}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	if err := read.Redact(strings.NewReplacer("987654", Sensitive).Replace); err != nil {
		t.Fatal(err)
	}
	const want = `{"id":{"sensitive":false,"type":"number","value":12345678901234567890},"none":{"sensitive":false,"type":"string","value":null},` +
		`"pin":{"sensitive":false,"value":[1,"(sensitive)"]},"secret":{"sensitive":true}}`
	if got, _ := json.Marshal(read.States["a"].Outputs); string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestOnlyExecLetsACallersOwnCodeReadOutputs(t *testing.T) {
	for _, request := range []Request{{Operation: Output, Ref: "agent/a"}, {Operation: Output, PatchDigest: "sha256:1"}} {
		for way, admitted := range map[capability.Capability]bool{capability.HTTP: false, capability.Exec: true} {
			gate, err := capability.NewGate(capability.Options{Grants: capability.Grants{Capabilities: []capability.Capability{way, capability.Patch}}})
			if err != nil {
				t.Fatal(err)
			}
			if err := request.Authorize(gate); (err == nil) != admitted {
				t.Errorf("%+v under %s: %v", request, way, err)
			}
		}
	}
}
