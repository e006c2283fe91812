package clients

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestInspector(t *testing.T) {
	for name, c := range map[string]struct {
		http bool
		args []string
		want string
	}{
		"lists over stdio":          {false, []string{"--method", "tools/list"}, `"render_config"`},
		"finds the schemas sound":   {true, []string{"--protocol-era", "modern", "--method", "tools/list", "--strict"}, `"render_config"`},
		"calls in the old protocol": {true, []string{"--method", "tools/call", "--tool-name", "discover", "--tool-args-json", "{}"}, `"live/prod/vpc"`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			target := append(w.serveCommand(), "--")
			if c.http {
				target = []string{w.listen(), "--transport", "http"}
			}
			out := w.node(slices.Concat([]string{"node_modules/.bin/mcp-inspector", "--cli"}, target, c.args, []string{"--format", "json"})...)
			if !strings.Contains(string(out), c.want) {
				t.Errorf("want %s in %s", c.want, out)
			}
		})
	}
}

// The suite's other scenarios call tools that only its reference server has.
func TestConformanceScenarios(t *testing.T) {
	// A scenario that checked nothing would exit 0 too.
	passed := regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed`)
	for version, scenarios := range map[string][]string{
		"2025-11-25": {"server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"},
		"2026-07-28": {"tools-list", "caching", "http-header-validation", "dns-rebinding-protection"},
	} {
		for _, scenario := range scenarios {
			t.Run(version+"/"+scenario, func(t *testing.T) {
				w := newWorkspace(t)
				out := w.node("node_modules/.bin/conformance", "server", "--url", w.listen(), "--spec-version", version, "--scenario", scenario)
				if !passed.Match(out) {
					t.Errorf("%s", out)
				}
			})
		}
	}
}
