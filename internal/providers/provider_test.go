package providers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

const acme = `{
  "resource_schemas": {
    "acme_widget": {"block": {
      "description": "A widget. It spins.",
      "attributes": {
        "id":     {"type": "string", "optional": true, "computed": true},
        "name":   {"type": "string", "required": true, "description": "Its name.\n}\nresource \"injected\" \"x\" {"},
        "colour": {"type": ["list", "string"], "optional": true, "deprecated": true},
        "parts":  {"nested_type": {"nesting_mode": "list", "attributes": {"key": {"type": "string", "required": true, "sensitive": true}}}, "optional": true}
      },
      "block_types": {"motor": {"nesting_mode": "list", "min_items": 1, "max_items": 1, "block": {"attributes": {
        "watts":       {"type": "number", "required": true},
        "unlock_code": {"type": "string", "optional": true, "sensitive": true}
      }}}}
    }},
    "acme_widgets": {"block": {"deprecated": true}}
  },
  "data_source_schemas": {"acme_widget": {"block": {}}, "acme_zone": {"block": {}}}
}`

func catalogOf(t testing.TB, documents ...string) *Providers {
	t.Helper()
	var providers []*Provider
	for i, document := range documents {
		p, err := ParseProvider("example/acme", fmt.Sprintf("%d.0.0", i+1), []byte(document))
		if err != nil {
			t.Fatal(err)
		}
		providers = append(providers, p)
	}
	return Join(providers)
}

func TestASkeletonIsHCLThatSaysAllOfTheSchema(t *testing.T) {
	c := catalogOf(t, acme, acme)
	widget, _ := Find(c, "acme_widget")
	got, err := c.Describe(widget)
	want := Description{
		Signature: `resource "acme_widget" "example" {
  # Its name. } resource "injected" "x" {
  name = "" # string, required
  colour = null # list(string), optional, deprecated
  parts = [{ # list(object), optional
    key = "" # string, required, sensitive
  }]
  # id (string, read-only)
  motor { # block, required
    watts = 0 # number, required
    unlock_code = null # string, optional, sensitive
  }
}
`,
		NestedTypes:     []string{"parts", "motor"},
		SensitiveFields: []string{"motor.unlock_code", "parts.key"},
		DocComment:      "A widget. It spins.\n\nFrom the provider example/acme 1.0.0.",
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	if _, diags := hclsyntax.ParseConfig([]byte(got.Signature), "", hcl.InitialPos); diags != nil {
		t.Error(diags)
	}
	if diff := cmp.Diff([]Entry{
		{Type: "acme_widget", Kind: Resource, Barrel: "acme", Summary: "A widget."},
		{Type: "acme_widget", Kind: DataSource, Barrel: "data"},
		{Type: "acme_widgets", Kind: Resource, Barrel: "acme", Summary: "Deprecated."},
		{Type: "acme_zone", Kind: DataSource, Barrel: "data"},
	}, c.Entries()); diff != "" {
		t.Error(diff)
	}
}

func TestADeepTypeIsCutAndItsBlocksCanBeAskedFor(t *testing.T) {
	block := `{"attributes": {"secret": {"type": "string", "optional": true, "sensitive": true}}}`
	for range 12 {
		block = fmt.Sprintf(`{"block_types": {"and": {"nesting_mode": "list", "block": %s}, "or": {"nesting_mode": "list", "block": %[1]s}}}`, block)
	}
	c := catalogOf(t, `{"resource_schemas": {"acme_rule": {"block": `+block+`}}}`)
	whole, err := c.Describe(c.Entries()[0])
	if err != nil || len(whole.Signature) > 40_000 || len(whole.SensitiveFields) != 1<<12 {
		t.Errorf("%d bytes and %d sensitive fields: %v", len(whole.Signature), len(whole.SensitiveFields), err)
	}
	mcptest.Says(t, whole.Signature, `ask with block "and.and.and.`)
	part, _ := c.DescribeBlock(c.Entries()[0], strings.Repeat("and.", 11)+"or")
	mcptest.Says(t, part.Signature, "or {\n  secret = null")
	_, err = c.DescribeBlock(c.Entries()[0], "and.not")
	mcptest.Says(t, fmt.Sprint(err), `no block "and.not"`, `["and" "or"]`)
}

func TestADeepAttributeKeepsTheTopOfItsType(t *testing.T) {
	typ := `"string"`
	for range 12 {
		typ = fmt.Sprintf(`["list", ["object", {"and": %s, "or": %[1]s}]]`, typ)
	}
	c := catalogOf(t, `{"data_source_schemas": {"acme_rule": {"block": {"attributes": {"rule": {"computed": true, "type": `+typ+`}}}}}}`)
	got, err := c.Describe(c.Entries()[0])
	if err != nil || len(got.Signature) > 10_100 {
		t.Errorf("%d bytes: %v", len(got.Signature), err)
	}
	mcptest.Says(t, got.Signature, "rule (list(object({and=list(object({", "or=list(any)")
}

func TestALargeProviderIsSplitByService(t *testing.T) {
	types := []string{`"acme_cloud_run_job": {}`, `"acme_data_lake": {}`}
	for i := range 30 {
		types = append(types, fmt.Sprintf(`"acme_compute_disk%d": {}`, i))
	}
	got := Barrels(catalogOf(t, `{"resource_schemas": {`+strings.Join(types, ",")+`}, "data_source_schemas": {"acme_compute_zone": {}}}`))
	if diff := cmp.Diff([]Barrel{{"cloud_run", 1}, {"compute", 30}, {"data", 1}, {"data_lake", 1}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestNamesAreFoundOrSuggested(t *testing.T) {
	c := catalogOf(t, acme)
	for name, want := range map[string]string{
		"acme_widget": "resource", "data.acme_widget": "dataSource", "acme_zone": "dataSource",
		"acme_widgte": "[acme_widget acme_widgets]", "acme_wodgets": "[acme_widgets acme_widget]", "data.acme_widgets": "[acme_widgets acme_widget]",
		"acme_widget_four": "[]", "zone": "[acme_zone]", "": "[]", strings.Repeat("x", 1<<20): "[]",
	} {
		got := fmt.Sprint(Suggest(c, name))
		if e, ok := Find(c, name); ok {
			got = string(e.Kind)
		}
		if got != want {
			t.Errorf("%.20q: got %s, want %s", name, got, want)
		}
	}
}

// BenchmarkLookUp is what the tools add to a catalog's own Describe: a miss is the worst case.
func BenchmarkLookUp(b *testing.B) {
	var types []string
	for i := range 1800 {
		types = append(types, fmt.Sprintf(`"acme_service%d_resource_of_a_kind%d": {}`, i%130, i))
	}
	c := catalogOf(b, `{"resource_schemas": {`+strings.Join(types, ",")+`}}`)
	for b.Loop() {
		const misspelt = "acme_service70_resource_of_a_knd1500"
		if _, found := Find(c, misspelt); found || len(Suggest(c, misspelt)) == 0 {
			b.Fatal("want a miss with suggestions")
		}
	}
}
