package tools

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
)

func TestRenderingWithWithheldOutputs(t *testing.T) {
	const reads = "dependency \"db\" { config_path = \"../db\" }\n"
	root := writeWorkTree(t, map[string]string{
		"db/terragrunt.hcl": "", "broken/terragrunt.hcl": "",
		"app/terragrunt.hcl": reads + `
dependency "broken" {
  config_path  = "../broken"
  mock_outputs = { id = "mock" }
}
generate "provider" {
  path      = "provider.tf"
  if_exists = "overwrite"
  contents  = "token = ${dependency.db.outputs.login.token}"
}
inputs = {
  port    = dependency.db.outputs.port + 1
  url     = dependency.db.outputs.url
  id      = dependency.broken.outputs.id
  derived = jsondecode(base64decode(dependency.db.outputs.login.token)).user
  sizes   = tolist([1, length(dependency.db.outputs.login)])
}`,
		"keys/terragrunt.hcl":   "dependency \"db\" {\nconfig_path = \"../db\"\nmock_outputs = { login = { token = \"mock\" } }\n}\ninputs = dependency.db.outputs.login",
		"switch/terragrunt.hcl": reads + "prevent_destroy = dependency.db.outputs.login.on",
	})
	var requests []run.Request
	server := readingServer{Options: capability.Options{Root: root, Grants: capability.Grants{Capabilities: []capability.Capability{capability.Exec}}}}
	server.batch = func(request run.Request) (*run.Outputs, error) {
		requests = append(requests, request)
		read, err := run.ParseOutputs([]byte(`{"format": 1, "states": {"broken/terragrunt.hcl": {"error": "access denied"}, "db/terragrunt.hcl": {"outputs": {
			"port": {"type": "number", "value": 5432},
			"url": {"type": ["map", "string"], "value": {"s3cret": "pg://s3cret"}},
			"login": {"type": ["object", {"token": "string"}], "value": {"token": "s3cret"}, "sensitive": true}}}}}`))
		if err == nil {
			err = read.Redact(strings.NewReplacer("s3cret", capability.Masked).Replace)
		}
		return read, err
	}
	client := server.connect(t)

	var got renderConfigOutput
	client.mustCall("render_config", map[string]any{"working_dir": "db"}, &got)
	client.mustCall("render_config", map[string]any{"working_dir": root + "/app", "format": "full"}, &got)
	want := map[string]any{
		"port": 5433.0, "url": map[string]any{"(sensitive)": "pg://(sensitive)"}, "id": "mock", "derived": "(sensitive)", "sizes": []any{1.0, "(sensitive)"},
	}
	if diff := cmp.Diff(want, got.Config["inputs"]); diff != "" {
		t.Error(diff)
	}
	if text := fmt.Sprint(got.Config["generate"], got.Degraded); !strings.Contains(text, "contents:(sensitive)") || !strings.Contains(text, "access denied") {
		t.Errorf("got %s", text)
	}
	if diff := cmp.Diff([]run.Request{{Operation: run.Output, WorkingDir: "app", OutputsOf: run.OfDependencies}}, requests); diff != "" {
		t.Errorf("want one read for two dependencies, and none for a unit without any: %s", diff)
	}

	// Text cannot stand in for these, so mocks do if there are any.
	client.mustCall("render_config", map[string]any{"working_dir": "keys", "format": "full"}, &got)
	if text := fmt.Sprint(got.Config["inputs"], got.Degraded); !strings.Contains(text, "token:mock") || !strings.Contains(text, "include_sensitive") {
		t.Errorf("got %s", text)
	}
	if err := client.call("render_config", map[string]any{"working_dir": "switch"}, &got); err == nil || !strings.Contains(err.Error(), "include_sensitive") {
		t.Errorf("got %v, want a pointer to include_sensitive", err)
	}
}
