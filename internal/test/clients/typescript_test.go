package clients

import (
	_ "embed"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

//go:embed testdata/client.test.mjs
var script string

// session is what the script is asked to do and, decoded again, what came of it.
type session struct {
	Library string   `json:"library"`
	URL     string   `json:"url,omitempty"`
	Command []string `json:"command,omitempty"`
	Calls   []*call  `json:"calls"`

	Protocol string
	Tools    []struct{ Name string }
}

type call struct {
	Name      string         `json:"name"`
	Arguments map[string]any `json:"arguments"`
	// Answer is given to every question.
	Answer    string   `json:"answer"`
	Questions []string `json:"questions"`
	Result    result   `json:"result"`
}

type result struct {
	IsError           bool
	Content           []struct{ Text string }
	StructuredContent struct {
		UnitCount int `json:"unit_count"`
		Valid     bool
		Phase     string
		Degraded  []string
		Config    struct{ Inputs map[string]any }
	}
}

// eachClient runs test for both libraries on both transports. run makes its calls in one session.
func eachClient(t *testing.T, test func(t *testing.T, w workspace, run func(...*call) session)) {
	for library, protocol := range map[string]string{"sdk": "2025-11-25", "client": "2026-07-28"} {
		for _, transport := range []string{"stdio", "http"} {
			t.Run(protocol+"/"+transport, func(t *testing.T) {
				w := newWorkspace(t)
				test(t, w, func(calls ...*call) session {
					s := session{Library: library, Command: w.serveCommand(), Calls: calls}
					if transport == "http" {
						s.URL = w.listen()
					}
					request, err := json.Marshal(s)
					if err == nil {
						err = json.Unmarshal(w.node("--input-type=module", "--eval", script, string(request)), &s)
					}
					if err != nil || s.Protocol != protocol {
						t.Fatalf("spoke %q: %v", s.Protocol, err)
					}
					return s
				})
			})
		}
	}
}

func in(dir string) map[string]any {
	return map[string]any{"working_dir": dir}
}

func (c *call) expect(t *testing.T, claim string, holds bool) {
	t.Helper()
	if !holds {
		t.Errorf("want that %s; got %+v", claim, *c)
	}
}

func (c *call) askedOnce(about string) bool {
	return len(c.Questions) == 1 && strings.Contains(c.Questions[0], about)
}

func TestTypeScriptClientsRead(t *testing.T) {
	eachClient(t, func(t *testing.T, w workspace, run func(...*call) session) {
		unit := filepath.Join(w.root, "extra", "terragrunt.hcl")
		if err := errors.Join(os.Mkdir(filepath.Dir(unit), 0o755), os.WriteFile(unit, []byte(`inputs = { said = run_cmd("echo", "hello") }`), 0o644)); err != nil {
			t.Fatal(err)
		}
		full := map[string]any{"working_dir": "extra", "format": "full"}
		var (
			discover = &call{Name: "discover", Arguments: in("live")}
			validate = &call{Name: "validate", Arguments: in("live")}
			order    = &call{Name: "run_order", Arguments: in("live/prod")}
			outside  = &call{Name: "discover", Arguments: in("..")}
			accepted = &call{Name: "render_config", Arguments: full, Answer: "accept"}
			declined = &call{Name: "render_config", Arguments: full, Answer: "decline"}
		)
		s := run(discover, validate, order, outside, accepted, declined)
		if !slices.Contains(s.Tools, struct{ Name string }{"apply"}) {
			t.Errorf("apply is not among %v", s.Tools)
		}
		discover.expect(t, "six units are found", discover.Result.StructuredContent.UnitCount == 6)
		validate.expect(t, "the demo is valid", validate.Result.StructuredContent.Valid)
		order.expect(t, "three units are ordered", order.Result.StructuredContent.UnitCount == 3)
		outside.expect(t, "a refusal is a tool error", outside.Result.IsError && strings.Contains(outside.Result.Content[0].Text, "outside the server root"))
		got := accepted.Result.StructuredContent
		accepted.expect(t, "an accepted program runs", accepted.askedOnce("echo") && got.Config.Inputs["said"] == "hello" && got.Degraded == nil)
		got = declined.Result.StructuredContent
		declined.expect(t, "consent lasted one call", declined.askedOnce("echo") && got.Config.Inputs["said"] == "" && got.Degraded != nil)
	})
}

func TestTypeScriptClientsApplyOnlyWhatIsAccepted(t *testing.T) {
	eachClient(t, func(t *testing.T, w workspace, run func(...*call) session) {
		var (
			declined = &call{Name: "apply", Arguments: in("live/prod/vpc"), Answer: "decline"}
			// db waits for vpc's outputs, so this takes two rounds and still one question.
			accepted = &call{Name: "apply", Arguments: map[string]any{"working_dir": "live/staging", "filter": []string{"db..."}}, Answer: "accept"}
		)
		run(declined, accepted)
		hasState := func(unit string) bool {
			state, _ := os.ReadFile(filepath.Join(w.root, "live", unit, "tofu.tfstate"))
			return strings.Contains(string(state), `"random_`)
		}
		declined.expect(t, "a declined plan is not applied",
			declined.askedOnce("random_id.vpc") && declined.Result.StructuredContent.Phase == "Rejected" && !hasState("prod/vpc"))
		accepted.expect(t, "an accepted plan is applied",
			accepted.askedOnce("random_id.vpc") && accepted.Result.StructuredContent.Phase == "Succeeded" && hasState("staging/vpc") && hasState("staging/db"))
	})
}
