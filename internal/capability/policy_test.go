package capability

import (
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability/mask"
)

func TestAPolicyRefusesAProgramThatCannotBeConfined(t *testing.T) {
	grants := Grants{Capabilities: []Capability{Exec}, Commands: []string{"jq **"}}
	for claim, c := range map[string]struct {
		sandbox *Sandbox
		refused bool
	}{
		"none is asked for": {nil, false},
		"it is available":   {&Sandbox{Command: []string{"confine"}}, false},
		"it is missing":     {&Sandbox{}, true},
	} {
		policy, err := NewPolicy(Options{Grants: grants, Environment: "staging", Sandbox: c.sandbox}, &mask.Masker{})
		if err != nil {
			t.Fatal(err)
		}
		err = policy.Admit("/", []string{"jq", "."})
		if isRefusal(err) != c.refused || (err != nil && !strings.Contains(err.Error(), "no Landlock")) {
			t.Errorf("%s: got %v", claim, err)
		}
	}
}
