package tools

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/capability"
)

func TestRunOrderFormats(t *testing.T) {
	client := readingServer{Options: capability.Options{Root: writeWorkTree(t, map[string]string{
		`v"pc/terragrunt.hcl`: "",
		"db/terragrunt.hcl":   `dependencies { paths = ["../v\"pc"] }`,
		"app/terragrunt.hcl":  `dependencies { paths = ["../db", "../v\"pc"] }`,
		"off/terragrunt.hcl":  "exclude {\nif = true\nactions = [\"all\"]\n}",
	})}}.connect(t)

	var got runOrderOutput
	client.mustCall("run_order", map[string]any{"command": "destroy"}, &got)
	want := runOrderOutput{Command: "destroy", Order: "destroy", UnitCount: 3, Units: []orderedUnit{
		{Path: "app"}, {Path: "db", BlockedBy: []string{"app"}}, {Path: `v"pc`, BlockedBy: []string{"app", "db"}},
	}}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(runOrderOutput{})); diff != "" {
		t.Error(diff)
	}

	for format, want := range map[string]string{
		"tree": `.
╰── v"pc
    ├── app
    ╰── db
        ╰── app
`,
		"dot": `digraph {
	"app" ;
	"app" -> "db";
	"app" -> "v\"pc";
	"db" ;
	"db" -> "v\"pc";
	"v\"pc" ;
}
`,
		"mermaid": `flowchart TD
	u0["app"]
	u1["db"]
	u1 --> u0
	u2["v#34;pc"]
	u2 --> u0
	u2 --> u1
`,
	} {
		client.mustCall("run_order", map[string]any{"format": format}, &got)
		if diff := cmp.Diff(want, got.Graph); diff != "" {
			t.Errorf("%s: %s", format, diff)
		}
	}
}
