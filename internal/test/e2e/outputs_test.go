//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestOutputsComeFromJobsAndSecretsOnlyWhenGrantedAndAsked(t *testing.T) {
	t.Parallel()
	// The module does not spell it, so only the state holds it.
	const secret = "PLANTED-SECRET"
	files := unit("vault", "", `
output "name" { value = "real-name" }
output "url" { value = "pg://${upper("planted-secret")}@db" }
output "password" {
  value     = upper("planted-secret")
  sensitive = true
}`)
	maps.Copy(files, unit("reader", `
dependency "vault" { config_path = "../vault" }
dependency "prod" {
  config_path  = "../../prod/vpc"
  mock_outputs = { id = "prod-mock" }
}
inputs = { from = dependency.vault.outputs, prod = dependency.prod.outputs.id }`, ""))
	s := newSite(t, files)
	c := s.serve("")
	applied := request(c, "vault")
	s.approve(applied)
	outcome(c, applied, run.Succeeded)
	mcptest.Says(t, s.state("vault"), secret)
	// What the apply printed is not under test: url is not marked as sensitive.
	s.kubectl(admin, "delete", "mcprun", applied.Run)

	grant := func(capabilities string) {
		s.kubectl(admin, "patch", "mcpenv", "staging", "--type=merge", "--patch", "spec: {capabilities: ["+capabilities+"]}")
	}
	vault, rendering := mcptest.Args{"working_dir": "vault"}, mcptest.Args{"working_dir": "reader", "format": "full"}
	asking := mcptest.Args{"working_dir": "vault", "include_sensitive": true}
	c.Refused("get_outputs", asking, `"sensitive" capability`)
	rendered := c.Call("render_config", rendering).Text
	mcptest.Says(t, rendered, `"name":"real-name"`, `"password":"(sensitive)"`, `"url":"pg://(sensitive)@db"`, `"prod":"prod-mock"`, "externalDependencies")
	if jobs := s.kubectl(admin, "get", "jobs", "--output=name"); strings.Count(jobs, "-output-") != 1 {
		t.Errorf("want one Job for two dependencies: %v", jobs)
	}

	grant("exec, env, sensitive")
	var shown mcptest.Result
	mcptest.Eventually(t, func() error {
		if shown = c.Call("get_outputs", asking); shown.IsError {
			return fmt.Errorf("sensitive is not yet granted: %s", shown.Text)
		}
		return nil
	})
	mcptest.Says(t, shown.Text, `"value":"`+secret+`"`, "pg://"+secret)
	unasked := c.Call("get_outputs", vault).Text
	mcptest.Says(t, unasked, "real-name", `"redacted":["password"]`, "pg://(sensitive)@db")

	grant("http, env")
	mcptest.Eventually(t, func() error {
		if r := c.Call("plan", mcptest.Args{"working_dir": "nowhere"}); !strings.Contains(r.Text, `"exec" capability`) {
			return fmt.Errorf("exec is still granted: %s", r.Text)
		}
		return nil
	})
	direct := c.Call("get_outputs", vault).Text
	mcptest.Says(t, direct, "real-name", `"redacted":["password"]`, "pg://(sensitive)@db")

	if listed := c.Call("get_run", nil).Runs; len(listed) > 0 {
		t.Errorf("get_run lists %v", listed)
	}
	everything := rendered + unasked + direct + s.kubectl(admin, "get", "mcpenv,mcpruns,jobs,pods,events", "--output=yaml") +
		s.logs("--selector", "mcpenv.dev/component", "--tail=-1", "--max-log-requests=20") +
		s.logs("--namespace", "mcpenv-system", "deployment/mcpenv-operator")
	// What the store gives the server for the runs that did not ask.
	names := s.kubectl(admin, "get", "mcpruns", `--output=jsonpath={range .items[*]}{.metadata.name}:{.spec.includeSensitive} {end}`)
	for entry := range strings.FieldsSeq(names) {
		if name, asked, _ := strings.Cut(entry, ":"); asked == "" {
			stored, err := c.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "mcpenv://runs/" + name + "/1/plan/outputs.json"})
			if err != nil {
				t.Fatal(err)
			}
			mcptest.Says(t, stored.Contents[0].Text, "real-name")
			everything += stored.Contents[0].Text
		}
	}
	mcptest.Omits(t, everything, secret, "fixture-read-secret")
}
