package module_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestLoadOrder(t *testing.T) {
	for claim, c := range map[string]struct{ names, want string }{
		"both languages count, in both syntaxes": {"a.tf b.tf.json c.tofu d.tofu.json", "a.tf b.tf.json c.tofu d.tofu.json"},
		"other and hidden files do not":          {".#a.tf .tf a.json a.tf.bak a.tftest.hcl a.tfvars a.tf~ tf", ""},
		"a .tofu file replaces its .tf file":     {"a.tf a.tofu b.tf.json b.tofu.json", "a.tofu b.tofu.json"},
		"but not one in the other syntax":        {"a.tf a.tofu.json b.tf.json b.tofu", "a.tf a.tofu.json b.tf.json b.tofu"},
		"overrides come last":                    {"a_override.tf.json myoverride.tf override.tofu z.tf", "myoverride.tf z.tf a_override.tf.json override.tofu"},
	} {
		if got := strings.Join(module.LoadOrder(strings.Fields(c.names)), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", claim, got, c.want)
		}
	}
}

func TestOnlyTheLastElementOfAPathCounts(t *testing.T) {
	if !module.IsCode("./main.tf") || module.IsCode("main.tf/notes") || module.IsCode("dir/.main.tf") {
		t.Error("IsCode went by a directory")
	}
	if !module.IsOverride("./override.tf") || module.IsOverride("a_override/main.tf") || module.IsOverride(".a_override.tf") {
		t.Error("IsOverride went by a directory, or took a hidden file")
	}
}

// Each file adds a local with its own name, so OpenTofu can say which it loaded. The overrides also set local.last.
func TestOpenTofuLoadsTheSameFiles(t *testing.T) {
	mcptest.Need(t, "tofu")
	primary := strings.Fields("#a.tf .b.tf c.tf c.tofu d.tf.json d.tofu e.tf.json e.tofu.json f.tf.bak myoverride.tf")
	overrides := strings.Fields(".z_override.tf a_override.tf override.tf p_override.tf.json p_override.tofu.json")
	files := mcptest.Files{"z.tf": `locals { last = "z.tf" }`}
	define := func(file, local string) {
		files[file] = fmt.Sprintf("locals { %s = %q }", local, file)
		if strings.HasSuffix(file, ".json") {
			files[file] = fmt.Sprintf(`{"locals": {%q: %q}}`, local, file)
		}
	}
	for i, file := range primary {
		define(file, fmt.Sprint("file", i))
	}
	for _, file := range overrides {
		define(file, "last")
	}
	dir := mcptest.Write(t, t.TempDir(), files)
	ask := func(expr string) string {
		console := exec.CommandContext(t.Context(), "tofu", "console")
		console.Dir = dir
		console.Stdin = strings.NewReader(expr)
		answer, _ := console.Output() // A local that is not defined gives an error and no answer.
		return strings.Trim(string(answer), "\"\n")
	}
	order := module.LoadOrder(slices.Sorted(slices.Values(slices.Concat(primary, overrides))))
	for i, file := range primary {
		if loaded := ask(fmt.Sprint("local.file", i)) == file; loaded != slices.Contains(order, file) {
			t.Errorf("OpenTofu loads %s: %t, but the order is %q", file, loaded, order)
		}
	}
	if last := ask("local.last"); last != order[len(order)-1] {
		t.Errorf("OpenTofu loads %q last, but the order is %q", last, order)
	}
}
