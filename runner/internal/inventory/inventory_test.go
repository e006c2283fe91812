package inventory

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/mcpenv/mcpenv/runner/tofu"
)

const schemas = `{"acme/cloud": {"resource_schemas": {"cloud_db": {"block": {
  "attributes": {
    "tags": {"type": ["map", "string"]},
    "zones": {"type": ["set", "string"]},
    "token": {"type": "string", "sensitive": true},
    "users": {"nested_type": {"nesting_mode": "map", "attributes": {"role": {"type": "string"}, "key": {"type": "string", "sensitive": true}}}}
  },
  "block_types": {
    "login": {"nesting_mode": "list", "block": {"attributes": {"user": {"type": "string"}, "key": {"type": "string", "sensitive": true}}}}
  }
}}}}}`

func TestWhatIsWithheld(t *testing.T) {
	for claim, c := range map[string]struct {
		attributes, marks, want string
		concealed               []string
	}{
		"a null is no secret": {attributes: `{"token":null}`, want: `{"token":null}`},
		"a schema marks inside blocks": {
			attributes: `{"login":[{"key":"k1","user":"u"}]}`,
			want:       `{"login":[{"key":"(sensitive)","user":"u"}]}`, concealed: []string{"k1"},
		},
		"a schema marks inside blocks that are paired with their type": {
			attributes: `{"login":{"type":["tuple",[]],"value":[{"key":"k1"}]}}`,
			want:       `{"login":{"type":["tuple",[]],"value":[{"key":"(sensitive)"}]}}`, concealed: []string{"k1"},
		},
		"a schema marks inside nested attributes": {
			attributes: `{"users":{"ann":{"key":"k2","role":"r"}}}`,
			want:       `{"users":{"ann":{"key":"(sensitive)","role":"r"}}}`, concealed: []string{"k2"},
		},
		"what no schema describes is withheld": {attributes: `{"former":"x"}`, want: `{"former":"(sensitive)"}`},
		"a map that looks like a typed value stays a map": {
			attributes: `{"tags":{"type":"string","value":"v"}}`, want: `{"tags":{"type":"string","value":"v"}}`,
		},
		"a state's mark hides one element": {
			attributes: `{"tags":{"a":"1","b":"2"}}`, marks: `[{"value":"tags"},{"value":{"type":"string","value":"a"}}]`,
			want: `{"tags":{"a":"(sensitive)","b":"2"}}`,
		},
		"a mark that leads nowhere hides what it has reached": {
			attributes: `{"zones":["a","b"]}`, marks: `[{"value":"zones"},{"value":{"type":"string","value":"a"}}]`,
			want: `{"zones":"(sensitive)"}`,
		},
		"a mark on the resource hides all of it": {attributes: `{"zones":["a"]}`, marks: `[]`, want: `{"zones":"(sensitive)"}`},
	} {
		t.Run(claim, func(t *testing.T) {
			state, err := tofu.ParseState(fmt.Appendf(nil, `{"resources": [{"type": "cloud_db", "name": "a",
				"provider": "module.m.provider[\"example.com/acme/cloud\"].east",
				"instances": [{"attributes": %s, "sensitive_attributes": [%s]}]}]}`, c.attributes, c.marks))
			if err != nil {
				t.Fatal(err)
			}
			var concealed []string
			options := Options{Disclosure: Unmarked, Address: "cloud_db.a", Conceal: func(_ string, value any) {
				if text, ok := value.(string); ok {
					concealed = append(concealed, text)
				}
			}}
			if err := json.Unmarshal([]byte(schemas), &options.Schemas); err != nil {
				t.Fatal(err)
			}
			got, _ := json.Marshal(List(state, options)[0].Attributes)
			if string(got) != c.want || !slices.Equal(concealed, c.concealed) {
				t.Errorf("got %s and concealed %q, want %s and %q", got, concealed, c.want, c.concealed)
			}
		})
	}
}
