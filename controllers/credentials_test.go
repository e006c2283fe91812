package controllers_test

import (
	"fmt"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

func credential(url string) string {
	return fmt.Sprintf("credentials: [{url: %q, secretRef: {name: modules}}]", url)
}

func TestAChangeOfCredentialsEndsAWaitingRunAndRestartsTheServer(t *testing.T) {
	s := operatortest.NewSite(t)
	template := func() string { return fmt.Sprint(s.ServerTemplate("staging")) }
	s.Must(s.Patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {"+credential("https://a.example.com")+"}"))
	mcptest.EventuallySays(t, template, "/var/run/mcpenv/credentials/modules")
	before := s.ServerTemplate("staging").Annotations["mcpenv.dev/credentials-hash"]
	s.PlannedRun("r", "staging")

	s.Must(s.Patch("admin", &v1alpha1.McpEnvironment{}, "staging", "spec: {"+credential("https://b.example.com")+"}"))
	s.AwaitRun("r", v1alpha1.PhaseFailed, "changed during the run")
	mcptest.Eventually(t, func() error {
		if after := s.ServerTemplate("staging").Annotations["mcpenv.dev/credentials-hash"]; after == before {
			return fmt.Errorf("the server's pod still has the hash %q", after)
		}
		return nil
	})
}
