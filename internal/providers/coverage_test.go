package providers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestCoverageCountsByKindAndModule(t *testing.T) {
	usage, err := ParseUsage("\ufeff" + `{"planned_values": {"root_module": {
  "resources": [{"type": "acme_widget"}, {"type": "acme_zone", "mode": "managed"}, {"address": "odd.one"}, 7],
  "child_modules": [{"address": "module.a", "child_modules": [{"address": "module.a.module.b[0]", "resources": [
    {"type": "acme_zone", "mode": "data"}, {"type": "other_dns_record"}, {"type": "other_dns_record"}, {"type": "acme_widget"}]}]}]}}}`)
	if err != nil {
		t.Fatal(err)
	}
	want := &Coverage{
		Summary:      CoverageSummary{4, 2, 6, 3, 50, 50},
		Supported:    []SupportedType{{"acme_widget", "resource", 2, "", "acme"}, {"acme_zone", "data", 1, "", "data"}},
		NotInCatalog: []MissingType{{"other_dns_record", "resource", 2, "dns"}, {"acme_zone", "resource", 1, "zone"}},
		PerModule:    map[string]ModuleCoverage{"root": {1, 1}, "module.a.module.b[0]": {2, 2}},
		Unparseable:  []string{"root: odd.one has no type", "root: resource 4 has no type"},
	}
	if diff := cmp.Diff(want, usage.CoveredBy(catalogOf(t, acme))); diff != "" {
		t.Error(diff)
	}
}

func TestCoverageOfNothingIsWholeAndOtherInputIsRefused(t *testing.T) {
	for _, empty := range []string{`{"format_version": "1.0"}`, `{"values": {}}`, `{"planned_values": {"root_module": {}}}`} {
		usage, err := ParseUsage(empty)
		if err != nil {
			t.Fatal(err)
		}
		if got := usage.CoveredBy(catalogOf(t, acme)).Summary; got != (CoverageSummary{CoverageByTypePct: 100, CoverageByOccurrencePct: 100}) {
			t.Errorf("%s: %+v", empty, got)
		}
	}
	for input, words := range map[string]string{
		"": "input is not valid JSON", "{": "input is not valid JSON", strings.Repeat("[", 1<<20): "input is not valid JSON",
		"{}": "show -json", "[]": "show -json", `{"version": 4, "resources": []}`: "not the state file",
	} {
		_, err := ParseUsage(input)
		mcptest.Says(t, fmt.Sprint(err), words)
	}
}
