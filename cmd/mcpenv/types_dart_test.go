package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/sourcetest"
)

func TestTheCatalogToolsAnswerFromADartProjectUnderTheRoot(t *testing.T) {
	t.Parallel()
	// A project that does not use TerraDart is not searched for it.
	m := newMachine(t, files{"web/.dart_tool/package_config.json": `{"configVersion": 2, "packages": []}`})
	mcptest.Write(t, filepath.Join(m.root, "web/vendor"), mcptest.TerraDart(t))
	c := m.agent()
	c.Refused("migrate_module", mcptest.Args{"source": "locals {}"}, "dart pub get")

	// As pub leaves it: the packages are in a cache outside the work tree.
	cache := mcptest.Write(t, filepath.Join(m.home, "cache"), mcptest.TerraDart(t))
	files{"apps/infra/.dart_tool/package_config.json": fmt.Sprintf(`{"configVersion": 2, "packages": [
  {"name": "terradart_core", "rootUri": "file://%s/terradart_core", "packageUri": "lib/"},
  {"name": "terradart_acme", "rootUri": "../../../../home/cache/terradart_acme", "packageUri": "lib/"}]}`, cache)}.writeIn(t, m.root)
	for _, call := range []struct {
		tool  string
		args  mcptest.Args
		words []string
	}{
		{"list_barrels", nil, []string{`{"name":"assembly","resource_count":2},{"name":"data","resource_count":1}`, `"from":["TerraDart 0.28.1"]`}},
		{"list_resources", mcptest.Args{"barrel": "data"}, []string{`"kind":"dataSource","name":"acme_robot"`}},
		{"get_resource_schema", mcptest.Args{"name": "AcmeRobot"}, []string{`"constructor_signature":"AcmeRobot({localName, name, `, "RobotArm", `"passcode"`, `"found":true`}},
		{"get_resource_schema", mcptest.Args{"name": "AcmeRobbot"}, []string{`"found":false`, `"suggestions":["acme_robot"]`}},
		{"get_resource_schema", mcptest.Args{"name": "unheard_of"}, []string{`"suggestions":[]`}},
		{"check_coverage", mcptest.Args{"tf_json": `{"values": {"root_module": {"resources": [{"type": "acme_robot"}]}}}`}, []string{`"barrel":"assembly","className":"AcmeRobot"`}},
		{"migrate_module", mcptest.Args{"name": "My-Infra", "source": "resource \"acme_robot\" \"a\" { name = \"a\" }\nresource \"other_thing\" \"b\" {}"}, []string{
			`"migrated":true`, `"stack_class":"MyInfraStack"`, "AcmeRobot(", `"sidecar_placements":{"other_thing.b":"terradart_leftover.tf"}`,
		}},
		{"migrate_module", mcptest.Args{"source": "resource {"}, []string{`"diagnostics":["main.tf:1:`, `"error":"source is not valid HCL:`}},
		{"migrate_module", mcptest.Args{"source": " "}, []string{`{"error":"source`}},
		{"migrate_module", mcptest.Args{"source": "locals {}", "name": ""}, []string{`{"error":"name`}},
	} {
		r := c.Call(call.tool, call.args)
		if mcptest.Says(t, r.Text, call.words...); r.IsError || !json.Valid([]byte(r.Text)) {
			t.Errorf("%s %v is no ordinary result: %s", call.tool, call.args, r.Text)
		}
	}
	c.Refused("list_barrels", mcptest.Args{"dialect": "hcl"}, "--allow=exec")
}

func TestEachSourceOfTerraDartNeedsItsGrant(t *testing.T) {
	t.Parallel()
	s, packages := sourcetest.New(t), mcptest.TerraDart(t)
	s.Repository("terradart.git", packages)
	s.DartPackages("0.28.1", packages)
	m := newMachine(t, nil, trusting(s)...).with("PUB_HOSTED_URL=" + s.URL)
	mcptest.Write(t, filepath.Join(m.home, "packages"), packages)
	for source, grant := range map[string]string{
		"../home/packages": "", s.URL + "/git/terradart.git?ref=v1": "exec", "pub:terradart_acme@0.28.1": "http",
	} {
		flags := []string{"--allow=env", "--terradart", source}
		if grant != "" {
			m.agent(flags...).Refused("list_barrels", nil, "--allow="+grant)
			flags = append(flags, "--allow="+grant)
		}
		c := m.agent(flags...)
		for range 2 {
			mcptest.Says(t, c.Call("list_barrels", nil).Text, `"name":"assembly"`)
		}
	}
	if asked := len(s.Requests("/api/packages/terradart_acme")); asked != 1 {
		t.Errorf("the repository was asked %d times", asked)
	}

	s.Serve("/api/packages/terradart_altered", fmt.Appendf(nil, `{"versions": [{"version": "0.28.1", "archive_url": "/archives/terradart_acme", "archive_sha256": "%064d"}]}`, 0))
	if err := os.Mkdir(filepath.Join(m.root, "empty"), 0o700); err != nil {
		t.Fatal(err)
	}
	for source, words := range map[string]string{
		"pub:terradart_acme@9.9.9": `its latest is "0.28.1"`, "pub:terradart_acme": "exact version", "pub:terradart_altered@0.28.1": "Checksums did not match", "empty": "terradart_core",
	} {
		m.agent("--allow=env", "--allow=http", "--terradart", source).Refused("list_barrels", nil, words)
	}
}
