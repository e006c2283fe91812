package released

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"sigs.k8s.io/yaml"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// direction says who writes a document. Only what a user writes can require too much.
type direction int

const (
	input direction = iota
	result
)

// Tools lists the tools that a server offers, with their arguments and result fields.
func Tools(t testing.TB, client *mcptest.Client) Surface {
	t.Helper()
	var facts []string
	for tool, err := range client.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		name := "tool " + tool.Name
		facts = append(facts, fields(name+" arguments", asSchema(t, tool.InputSchema), input)...)
		facts = append(facts, fields(name+" result", asSchema(t, tool.OutputSchema), result)...)
	}
	return sorted(facts)
}

func localTools(t testing.TB, bin string) []string {
	t.Helper()
	server := exec.Command(filepath.Join(bin, "mcpenv"), "serve", "--working-dir", t.TempDir(), "--allow=exec", "--dangerously-allow-apply")
	return Tools(t, mcptest.Connect(t, &mcp.CommandTransport{Command: server}, mcptest.NewProtocol, nil))
}

func asSchema(t testing.TB, decoded any) *jsonschema.Schema {
	t.Helper()
	var schema *jsonschema.Schema
	encoded, err := json.Marshal(decoded)
	if err == nil {
		err = json.Unmarshal(encoded, &schema)
	}
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// customResourceDefinition is the part of one that users write against.
type customResourceDefinition struct {
	Spec struct {
		Group string
		Names struct {
			Kind, Plural string
			ShortNames   []string
		}
		Versions []struct {
			Name   string
			Schema struct{ OpenAPIV3Schema *jsonschema.Schema }
		}
	}
}

// resources lists the names and fields of the kinds.
func resources(t testing.TB, dir string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "config", "crd", "*.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var facts []string
	for _, file := range files {
		var definition customResourceDefinition
		decode(t, file, &definition)
		spec := definition.Spec
		kind := "resource " + spec.Names.Kind
		for _, name := range append(spec.Names.ShortNames, spec.Names.Plural+"."+spec.Group) {
			facts = append(facts, kind+" is also "+name)
		}
		for _, version := range spec.Versions {
			facts = append(facts, fields(kind+"/"+version.Name, version.Schema.OpenAPIV3Schema, input)...)
		}
	}
	return facts
}

// chart lists the chart's values, and the ClusterRoles that users bind.
func chart(t testing.TB, dir string) []string {
	t.Helper()
	var values jsonschema.Schema
	decode(t, filepath.Join(dir, "charts", "mcpenv", "values.schema.json"), &values)
	facts := fields("chart values", &values, input)
	for document := range strings.SplitSeq(mcptest.Read(t, dir, "config/rbac/people.yaml"), "\n---\n") {
		var role struct{ Metadata struct{ Name string } }
		if err := yaml.Unmarshal([]byte(document), &role); err != nil {
			t.Fatal(err)
		}
		if role.Metadata.Name != "" {
			facts = append(facts, "chart role "+role.Metadata.Name)
		}
	}
	return facts
}

func decode(t testing.TB, file string, into any) {
	t.Helper()
	content, err := os.ReadFile(file)
	if err == nil {
		err = yaml.Unmarshal(content, into)
	}
	if err != nil {
		t.Fatalf("%s: %v", file, err)
	}
}

// fields lists what the schema allows at path and below it. A reference is listed as such, and its target once, under $defs.
func fields(path string, schema *jsonschema.Schema, d direction) []string {
	if schema == nil {
		return nil
	}
	facts := []string{path}
	for _, typ := range append(schema.Types, schema.Type, schema.Ref) {
		if typ != "" && typ != "null" {
			facts = append(facts, path+" may be "+typ)
		}
	}
	for _, value := range schema.Enum {
		facts = append(facts, fmt.Sprintf("%s may be %#v", path, value))
	}
	if d == input {
		for _, name := range schema.Required {
			facts = append(facts, path+requires+name)
		}
	}
	for name, property := range schema.Properties {
		facts = append(facts, fields(path+"."+name, property, d)...)
	}
	for _, definitions := range []map[string]*jsonschema.Schema{schema.Defs, schema.Definitions} {
		for name, definition := range definitions {
			facts = append(facts, fields(path+".$defs."+name, definition, d)...)
		}
	}
	facts = append(facts, fields(path+"[]", schema.Items, d)...)
	// A closed object spells "additionalProperties: false" as a schema that nothing satisfies.
	if values := schema.AdditionalProperties; values != nil && values.Not == nil {
		facts = append(facts, fields(path+".*", values, d)...)
	}
	return facts
}
