package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// capped serves with 2 GiB of memory and two minutes of CPU. The kernel ends a server that takes more.
func (m machine) capped() *mcptest.Client {
	cmd := m.command("bash", "-c", `ulimit -d 2097152 -t 120 && exec "$0" serve`, binary)
	return mcptest.Connect(m.t, &sdk.CommandTransport{Command: cmd}, mcptest.NewProtocol, nil)
}

func nested(depth int, opening, closing string) string {
	return strings.Repeat(opening, depth) + "1" + strings.Repeat(closing, depth)
}

// Each limit admits ten times the usual, and refuses what is just past it and what is far past it. One server outlives all.
func TestLimitsOfFilesAndEvaluation(t *testing.T) {
	mcptest.Slow(t)
	t.Parallel()
	input := func(expr string) files { return files{"terragrunt.hcl": "inputs = { a = " + expr + " }\n"} }
	decoding := func(function, name, content string) files {
		return files{"terragrunt.hcl": fmt.Sprintf("inputs = { a = %s(%q)) }\n", function, name), name: content}
	}
	comments := func(bytes int) files {
		return files{"terragrunt.hcl": strings.Repeat("#"+strings.Repeat("x", 62)+"\n", bytes/64) + "\n"}
	}
	loops := func(count int) files {
		return input(fmt.Sprintf("length([for a in range(%d) : [for b in range(%[1]d) : [for c in range(%[1]d) : [a, b, c]]]])", count))
	}
	m := newMachine(t, nil)
	c := m.capped()
	for i, limit := range []struct {
		name, refusal string
		admitted      files
		refused       []files
	}{
		{"file size", "16 MiB", comments(2 << 20), []files{comments(16 << 20), decoding("length(file", "data", strings.Repeat("x", 16<<20+1))}},
		{"nesting in HCL", "256", input(nested(100, "[", "]")), []files{input(nested(256, "[", "]")), input(nested(500_000, "(", ")")), input(nested(100_000, `"${`, `}"`))}},
		{"operators", "10000", input(nested(1000, "1+", "")), []files{input(nested(10_001, "1+", "")), input(nested(500_000, "!", ""))}},
		{"nesting in JSON", "256", decoding("jsondecode(file", "a.json", nested(100, "[", "]")), []files{
			decoding("jsondecode(file", "a.json", nested(257, "[", "]")), {"terragrunt.hcl.json": `{"inputs": ` + nested(500_000, "[", "]") + "}"},
		}},
		{"nesting in YAML", "256", decoding("yamldecode(file", "a.yaml", nested(100, "[", "]")), []files{
			decoding("yamldecode(file", "a.yaml", nested(257, "[", "]")), decoding("yamldecode(file", "a.yaml", nested(1_000_000, "- ", "")),
		}},
		{"nesting in tfvars", "256", decoding("jsondecode(read_tfvars_file", "a.tfvars", "a = "+nested(100, "[", "]")), []files{
			decoding("jsondecode(read_tfvars_file", "a.tfvars", "a = "+nested(500_000, "[", "]")),
		}},
		{"one value", "64 MiB", input(`length(format("%1000000s", ""))`), []files{input(`format("%67108865s", "")`), input(`indent(9999999999, "\n")`)}},
		{"memory and time", "the limit is", loops(20), []files{loops(1000)}},
	} {
		for j, unit := range append([]files{limit.admitted}, limit.refused...) {
			dir := fmt.Sprintf("%d-%d", i, j)
			unit.writeIn(t, m.root+"/"+dir)
			got := c.Call("validate", mcptest.Args{"working_dir": dir}).Text
			if admitted := strings.Contains(got, `"valid":true`); admitted != (j == 0) || !admitted && !strings.Contains(got, limit.refusal) {
				t.Errorf("%s, case %d: %.500s", limit.name, j, got)
			}
		}
	}
}

func TestLimitsOfRequestsAndResults(t *testing.T) {
	t.Parallel()
	m := newMachine(t, files{"terragrunt.hcl": `inputs = { large = format("%1000000s", "") }`})
	c := m.capped()
	mcptest.Says(t, c.Call("check_coverage", mcptest.Args{"tf_json": strings.Repeat(" ", 15<<20) + "{}"}).Text, "show -json")
	for words, args := range map[string]mcptest.Args{
		"limit of 16 MiB": {"tf_json": strings.Repeat(" ", 16<<20)},
		"depth":           {"tf_json": json.RawMessage(nested(5000, "[", "]"))},
	} {
		_, err := c.CallTool(t.Context(), &sdk.CallToolParams{Name: "check_coverage", Arguments: args})
		mcptest.Says(t, fmt.Sprint(err), words)
	}
	if got := c.Call("render_config", mcptest.Args{"working_dir": ".", "format": "full"}).Text; len(got) > 70_000 || !strings.Contains(got, "truncated") {
		t.Errorf("want a result that is cut and says so, got %d bytes: %.300s", len(got), got)
	}
}

func TestLimitOfUnits(t *testing.T) {
	if t.Parallel(); !*large {
		t.Skip("`make conformance` runs this")
	}
	estate := files{}
	for i := range 50_001 {
		estate[fmt.Sprintf("%d/%d/terragrunt.hcl", i/10_000, i)] = `dependencies { paths = [] }`
	}
	c := newMachine(t, estate).capped()
	c.Refused("discover", nil, "limit is 50000", "narrower working_dir")
	if got := c.Call("discover", mcptest.Args{"working_dir": "0", "dependencies": true}).Text; len(got) > 70_000 || !strings.Contains(got, `"unit_count":10000`) {
		t.Errorf("want the first page of 10,000 units, got %d bytes: %.300s", len(got), got)
	}
}

func TestDataFilesMeanTheSameHoweverTheyWereSaved(t *testing.T) {
	t.Parallel()
	clean := files{
		"terragrunt.hcl": `locals {
  shared = read_terragrunt_config("shared.hcl").locals
}
inputs = merge(local.shared, yamldecode(file("a.yaml")), jsondecode(file("a.json")),
  jsondecode(read_tfvars_file("a.tfvars")), jsondecode(read_tfvars_file("a.tfvars.json")))
`,
		"shared.hcl":    "locals {\n  hcl = <<-TEXT\n  one\n  TEXT\n}\n",
		"a.yaml":        "yaml: {key: one}\nblock: |\n one\n two\n",
		"a.json":        "{\n  \"json\": \"one\"\n}\n",
		"a.tfvars":      "tfvars = [\n  \"one\",\n]\n",
		"a.tfvars.json": "{\n  \"tfvars_json\": 1\n}\n",
	}
	m := newMachine(t, clean)
	c := m.serve()
	want := fmt.Sprint(c.inputs("."))
	for how, save := range map[string]func(string) string{
		"with a byte order mark": func(s string) string { return "\ufeff" + s },
		"with CRLF":              strings.NewReplacer("\n", "\r\n").Replace,
		"with tabs":              strings.NewReplacer("\n  ", "\n\t").Replace,
		"with blank lines":       func(s string) string { return "\n\n" + s + "\n\n" },
	} {
		for name, content := range clean {
			files{name: save(content)}.writeIn(t, m.root)
		}
		want := want
		if how == "with CRLF" {
			// A heredoc keeps its line ends, as in Terragrunt.
			want = strings.Replace(want, "hcl:one\n", "hcl:one\r\n", 1)
		}
		if got := fmt.Sprint(c.inputs(".")); got != want || !strings.Contains(got, "tfvars_json:1") {
			t.Errorf("%s: got %q, want %q", how, got, want)
		}
	}
}
