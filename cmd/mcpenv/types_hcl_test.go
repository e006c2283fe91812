package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/sourcetest"
)

var large = flag.Bool("large", false, "also run the slow tests of large providers and estates")

func withMirror(t *testing.T, fs files) machine {
	t.Helper()
	mcptest.Need(t, "tofu")
	return newMachine(t, fs, "TF_CLI_CONFIG_FILE="+os.Getenv("TF_CLI_CONFIG_FILE"))
}

func (m machine) tofu(dir string, args ...string) string {
	m.t.Helper()
	out, err := m.command("tofu", append([]string{"-chdir=" + dir}, args...)...).Output()
	if err != nil {
		m.t.Fatalf("tofu %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestWithNeitherSourceAToolSaysHowToGetOne(t *testing.T) {
	t.Parallel()
	m := withMirror(t, files{"terragrunt.hcl": ""})
	c := m.agent()
	for tool, args := range map[string]mcptest.Args{
		"list_barrels": nil, "list_resources": nil, "get_resource_schema": {"name": "aws_vpc"}, "check_coverage": {"tf_json": `{"values": {}}`},
	} {
		c.Refused(tool, args, "--allow=exec", "--terradart")
	}
	c.Refused("migrate_module", mcptest.Args{"source": "locals {}"}, "--terradart")
	c.Refused("list_barrels", mcptest.Args{"dialect": "dart"}, "no TerraDart packages")
	c.Refused("list_barrels", mcptest.Args{"dialect": "yaml"}, "dart, hcl")
	mcptest.Says(t, c.Call("get_quickstart", mcptest.Args{"scenario": "lb-stack"}).Text, `"found":true`, `"hcl_code":`, "--terradart")
	mcptest.Says(t, c.Call("get_quickstart", mcptest.Args{"scenario": "other"}).Text, `"found":false`, `"available":["`, "data-pipeline")
	m.agent("--allow=exec").Refused("list_barrels", nil, "requires a provider", "--terradart")
}

func TestSchemasAreThoseOfTheLockedProvidersAndAreReadOnce(t *testing.T) {
	t.Parallel()
	s := sourcetest.New(t)
	s.Repository("m.git", mcptest.Files{"main.tf": `resource "absent_thing" "a" {}`})
	m := withMirror(t, files{
		"a/terragrunt.hcl": "", "a/main.tf": `resource "random_password" "a" { length = 8 }`,
		"counting-tofu": "#!/bin/sh\necho \"$1\" >>\"$STARTS\"\nexec tofu \"$@\"",
	}).with(trusting(s)...)
	m = m.with("STARTS=" + filepath.Join(m.home, "starts"))
	m.tofu("a", "init")
	flags := []string{"--allow=exec", "--allow=env", "--tf-path=" + filepath.Join(m.root, "counting-tofu")}
	for _, c := range []*mcptest.Client{m.agent(flags...), m.agent(flags...)} {
		mcptest.Says(t, c.Call("list_barrels", nil).Text, `"dialect":"hcl"`, `"name":"random"`, "hashicorp/random 3.9.0")
		mcptest.Says(t, c.Call("list_resources", mcptest.Args{"barrel": "random", "limit": 2}).Text, `"name":"random_bytes"`, `"kind":"resource"`, `"next_cursor":"2"`)
		mcptest.Says(t, c.Call("list_resources", mcptest.Args{"barrel": "unheard-of"}).Text, `"resources":[]`)
		mcptest.Says(t, c.Call("get_resource_schema", mcptest.Args{"name": "random_password"}).Text,
			`"found":true`, "length = 0 # number, required", "deprecated", `"sensitive_fields":["bcrypt_hash","result"]`, `"nested_types":[]`)
		mcptest.Says(t, c.Call("get_resource_schema", mcptest.Args{"name": "random_pasword"}).Text, `"found":false`, `"suggestions":["random_password"]`)
	}
	if starts := mcptest.Read(t, m.home, "starts"); strings.Count(starts, "providers") != 1 {
		t.Errorf("two servers should read one schema between them, and started:\n%s", starts)
	}

	// A unit that is added later counts, and a provider that cannot be had hides no other.
	c := m.agent(flags...)
	c.Call("list_barrels", nil)
	files{"b/terragrunt.hcl": unitFrom("git::" + s.URL + "/git/m.git")}.writeIn(t, m.root)
	mcptest.Says(t, c.Call("list_barrels", nil).Text, `"name":"random"`, "the schema of hashicorp/absent could not be read")

	lock := mcptest.Read(t, m.root, "a/.terraform.lock.hcl")
	for changed, words := range map[string]string{
		strings.ReplaceAll(lock, "3.9.0", "3.1.0"):                        "hashicorp/random 3.1.0 could not be read",
		regexp.MustCompile("h1:.....").ReplaceAllString(lock, "h1:AAAAA"): "checksums",
	} {
		withMirror(t, files{"terragrunt.hcl": "", ".terraform.lock.hcl": changed}).agent("--allow=exec", "--allow=env").Refused("list_barrels", nil, words)
	}
}

func TestCoverageOfARealPlanAndState(t *testing.T) {
	t.Parallel()
	m := withMirror(t, files{
		"served/terragrunt.hcl": "", "served/main.tf": `provider "random" {}`,
		"app/main.tf":             "resource \"random_pet\" \"a\" { count = 2 }\nmodule \"outer\" { source = \"./outer\" }",
		"app/outer/main.tf":       "module \"inner\" {\n  source   = \"./inner\"\n  for_each = toset([\"eu\"])\n}",
		"app/outer/inner/main.tf": "resource \"random_pet\" \"b\" {}\nresource \"terraform_data\" \"c\" {}",
	})
	c := m.agent("--allow=exec", "--allow=env", "--working-dir=served")
	coverage := func(document string) string { return c.Call("check_coverage", mcptest.Args{"tf_json": document}).Text }
	m.tofu("app", "init")
	mcptest.Says(t, coverage(m.tofu("app", "show", "-json")), `"coverageByTypePct":100`, `"totalOccurrences":0`, `"supported":[]`, `"perModule":{}`)
	m.tofu("app", "plan", "-out=saved")
	plan := coverage(m.tofu("app", "show", "-json", "saved"))
	mcptest.Says(t, plan, `"coverageByOccurrencePct":75`, `"coverageByTypePct":50`, `"root":{"notInCatalog":0,"supported":2}`,
		`"module.outer.module.inner[\"eu\"]":{"notInCatalog":1,"supported":1}`, `{"count":1,"kind":"resource","product":"data","type":"terraform_data"}`)
	m.tofu("app", "apply", "saved")
	if state := coverage(m.tofu("app", "show", "-json")); state != plan {
		t.Errorf("the state gives %s\nand its plan gave %s", state, plan)
	}
	if r := c.Call("check_coverage", mcptest.Args{"tf_json": "{"}); r.IsError || !strings.HasPrefix(r.Text, `{"error":"input is not valid JSON: `) {
		t.Errorf("bad input should be a result: %s", r.Text)
	}
}

// serveProvider starts a server for a module that requires one of the large providers.
func serveProvider(t testing.TB, name string) (*mcptest.Client, *exec.Cmd) {
	t.Helper()
	mcptest.Need(t, "tofu")
	root := mcptest.Write(t, t.TempDir(), mcptest.Files{"main.tf": fmt.Sprintf("provider %q {}", name)})
	cmd := exec.Command(binary, "serve", "--allow=exec", "--allow=env", "--working-dir", root)
	cmd.Env = append(os.Environ(), "TF_CLI_CONFIG_FILE="+filepath.Join(filepath.Dir(os.Getenv("TF_CLI_CONFIG_FILE")), "large-providers.tofurc"))
	return mcptest.Connect(t, &sdk.CommandTransport{Command: cmd}, mcptest.NewProtocol, nil), cmd
}

// skeletons looks every type up.
func skeletons(t testing.TB, c *mcptest.Client, visit func(name, skeleton string, resultBytes int)) {
	t.Helper()
	var list struct{ Resources []struct{ Name, Kind string } }
	if text := c.Call("list_resources", mcptest.Args{"limit": 10_000}).Text; json.Unmarshal([]byte(text), &list) != nil || len(list.Resources) < 1000 {
		t.Fatalf("want over 1,000 types: %.500s", text)
	}
	for _, r := range list.Resources {
		var hit struct {
			Skeleton string `json:"constructor_signature"`
		}
		text := c.Call("get_resource_schema", mcptest.Args{"name": map[string]string{"dataSource": "data."}[r.Kind] + r.Name}).Text
		if err := json.Unmarshal([]byte(text), &hit); err != nil {
			t.Fatalf("%s: %s", r.Name, text)
		}
		visit(r.Name, hit.Skeleton, len(text))
	}
}

func TestLargeProvidersGiveHCLForEveryType(t *testing.T) {
	if !*large {
		t.Skip("`make conformance` runs this")
	}
	for _, name := range []string{"aws", "google"} {
		c, _ := serveProvider(t, name)
		skeletons(t, c, func(name, skeleton string, resultBytes int) {
			if _, diags := hclsyntax.ParseConfig([]byte(skeleton), name, hcl.InitialPos); diags != nil || !strings.Contains(skeleton, name) || resultBytes > 100_000 {
				t.Errorf("%s has a result of %d bytes: %v", name, resultBytes, diags)
			}
		})
	}
}

func BenchmarkMemoryWithTheAWSSchema(b *testing.B) {
	c, server := serveProvider(b, "aws")
	for b.Loop() {
		skeletons(b, c, func(string, string, int) {})
	}
	status := mcptest.Read(b, "/proc", strconv.Itoa(server.Process.Pid), "status")
	peak, _ := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(status)[1], 64)
	b.ReportMetric(peak/1024, "peak-MiB")
}
