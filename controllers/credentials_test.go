package controllers_test

import (
	"fmt"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func credential(url string) string {
	return fmt.Sprintf("credentials: [{url: %q, secretRef: {name: modules}}]", url)
}

func TestAChangeOfCredentialsEndsAWaitingRunAndRestartsTheServer(t *testing.T) {
	s := newSite(t)
	template := func() string { return fmt.Sprint(s.serverTemplate("staging")) }
	s.must(s.patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {"+credential("https://a.example.com")+"}"))
	mcptest.EventuallySays(t, template, "/var/run/mcpenv/credentials/modules")
	before := s.serverTemplate("staging").Annotations["mcpenv.dev/credentials-hash"]
	s.plannedRun("r", "staging")

	s.must(s.patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {"+credential("https://b.example.com")+"}"))
	s.awaitRun("r", v1alpha1.PhaseFailed, "changed during the run")
	mcptest.Eventually(t, func() error {
		if after := s.serverTemplate("staging").Annotations["mcpenv.dev/credentials-hash"]; after == before {
			return fmt.Errorf("the server's pod still has the hash %q", after)
		}
		return nil
	})
}
