package controllers_test

import (
	"fmt"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

func TestAServerRelaysDocsOnlyWhileTheyAreGranted(t *testing.T) {
	s, docs := operatortest.NewSite(t), mcptest.NewDocsServer(t)
	s.Must(s.Create("", operatortest.Environment("dev", fmt.Sprintf("%s, docs: {url: %q}", operatortest.Sourceless(t), docs.URL))))
	agent, question := s.Serve("dev"), mcptest.Args{"query": "stacks"}
	search := func() string { return agent.Call("docs_search", question).Text }

	mcptest.Omits(t, agent.ToolNames(), "docs_")
	agent.Refused("docs_search", question, `add "docs" to spec.capabilities`)
	if n := docs.Requests.Load(); n > 0 {
		t.Errorf("%d requests were sent without the grant", n)
	}

	s.Must(s.Patch("granter", &v1alpha1.McpEnvironment{}, "dev", "spec: {grants: [{name: manual, capabilities: [docs]}]}"))
	mcptest.EventuallySays(t, agent.ToolNames, "docs_search")
	mcptest.Says(t, search(), "All about stacks")

	s.Must(s.Patch("granter", &v1alpha1.McpEnvironment{}, "dev", "spec: {grants: null}"))
	mcptest.EventuallySays(t, search, `add "docs" to spec.capabilities`)
	mcptest.Omits(t, agent.ToolNames(), "docs_")
}

func TestANewDocsURLIsCheckedAndRestartsTheServer(t *testing.T) {
	s := operatortest.NewSite(t)
	for _, c := range []struct{ url, words string }{
		{"docs.example.com", "must be an https://"},
		{"https://me:secret@docs.example.com/mcp", "without credentials"},
		{"https://docs.example.com/%zz", "must be an https://"},
		{"https://docs.example.com:8443/mcp", ""},
	} {
		s.Refuses(c.url, s.Patch("admin", &v1alpha1.McpEnvironment{}, "staging", fmt.Sprintf("spec: {docs: {url: %q}}", c.url)), c.words)
	}
	mcptest.EventuallySays(t, func() string { return fmt.Sprint(s.ServerTemplate("staging").Annotations) }, "docs.example.com:8443")
}
