package terragrunt

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt/meter"
)

func setLimits(t *testing.T, limits meter.Limits) {
	t.Helper()
	before := unitLimits
	unitLimits = limits
	t.Cleanup(func() { unitLimits = before })
}

func load(t *testing.T, root string, opts Options) (*Config, error) {
	t.Helper()
	if opts.Gate == nil {
		opts.Gate = newGate(t, root, capability.Grants{})
	}
	return NewEvaluator(opts).Load(t.Context(), appFile(root))
}

// nest wraps seed in layer, whose X stands for what is inside, n times.
func nest(n int, layer, seed string) string {
	for range n {
		seed = strings.ReplaceAll(layer, "X", seed)
	}
	return seed
}

const (
	endlessLoop = `[for a in range(1000) : [for b in range(1000) : [for c in range(1000) : [a, b, c]]]]`
	megabyte    = `format("%1000000s", "")`
)

func TestExplodingExpressionsAreStopped(t *testing.T) {
	setLimits(t, meter.Limits{Time: time.Hour, Bytes: 16 << 20})
	laughs := "a0: &a0 [1, 1]\n"
	for i := range 60 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	doubled := nest(60, `[for v in [X] : [v, v]][0]`, "1")
	const memory, text, elements, number = "16 MiB of values", "64 MiB of text", "1000000 elements", "limit for a number"
	for name, c := range map[string]struct{ expr, want string }{
		"nested loops":         {endlessLoop, memory},
		"loops in a template":  {`"` + nest(4, `%{for a in range(1000)}X%{endfor}`, "text") + `"`, memory},
		"loops in a file":      {`templatefile("loop.tpl", {})`, memory},
		"loops in tfvars":      {`read_tfvars_file("loop.tfvars")`, memory},
		"loops in JSON":        {`read_terragrunt_config("loop.json")`, memory},
		"loops that fail":      {strings.Replace(endlessLoop, "[a, b, c]", "a.b", 1), memory},
		"doubling text":        {nest(60, `[for s in [X] : "${s}${s}"][0]`, `"a"`), memory},
		"a doubled argument":   {"length(" + doubled + ")", elements},
		"a doubled operand":    {doubled + " == 1", elements},
		"a wide format":        {`format("%9999999999s", "")`, text},
		"a long formatlist":    {`formatlist("%999999s", range(1000))`, text},
		"an expanded format":   {`format(["%9999999999s", ""]...)`, text},
		"a wide indent":        {`indent(9999999999, "\n")`, text},
		"a long separator":     {"join(" + megabyte + ", range(1000))", text},
		"a long replacement":   {"replace(" + megabyte + `, " ", ` + megabyte + ")", text},
		"a product":            {`setproduct(range(1000), range(1000), range(1000))`, elements},
		"a product of sets":    {`setproduct(toset(range(300)), range(300))`, "product of sets"},
		"a split":              {`split("", format("%2000000s", ""))`, elements},
		"a slow search":        {`regex("( {1,900})x", ` + megabyte + ")", "limit for a search"},
		"a slow conversion":    {`tolist(flatten([for a in range(20) : range(1000)]))`, "side by side"},
		"aliases in YAML":      {"yamldecode(" + strconv.Quote(laughs) + ")", elements},
		"deep YAML":            {`yamldecode(replace(` + megabyte + `, " ", "["))`, "256 levels"},
		"deep JSON":            {`jsondecode(replace(` + megabyte + `, " ", "["))`, "256 levels"},
		"a costly hash":        {`bcrypt("a", 31)`, "cost of bcrypt"},
		"a huge number":        {`"a${1e99999999}"`, number},
		"a huge number's text": {`"1e99999999" % 7`, number},
		"a huge index":         {`{ a = 1 }[1e99999999]`, number},
	} {
		t.Run(name, func(t *testing.T) {
			root := files{
				"app/terragrunt.hcl": "inputs = { a = try(" + c.expr + `, "hidden") }`,
				"app/loop.tpl":       "${" + endlessLoop + "}",
				"app/loop.tfvars":    "a = " + nest(12, "[for a in [1, 2, 3, 4, 5, 6, 7, 8] : X]", "a"),
				"app/loop.json":      `{"locals": {"a": "${` + endlessLoop + `}"}}`,
			}.write(t)
			_, err := load(t, root, Options{})
			if err == nil || !strings.Contains(err.Error(), c.want) || !strings.HasPrefix(err.Error(), filepath.Join(root, "app")) {
				t.Errorf("got %.300v, want an error with the file and %q", err, c.want)
			}
		})
	}
}

func TestLargeExpressionsWithinTheLimitsEvaluate(t *testing.T) {
	setLimits(t, meter.Limits{Time: time.Hour, Bytes: unitLimits.Bytes})
	root := files{"app/terragrunt.hcl": `inputs = { a = [
  length(flatten([for a in range(200) : [for b in range(200) : "${a}-${b}"]])),
  length(setproduct(range(50), range(50))),
  length(distinct(flatten([for a in range(3) : range(1000)]))),
  length(replace(` + megabyte + `, "/ +/", "ab")),
  length(yamldecode("a: &a [1, 2]\nb: *a").b),
  length(format("%s", "1e99999999")),
] }`}.write(t)
	config, err := load(t, root, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := inputsJSON(t, config), `{"a":[40000,2500,1000,2,2,10]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTimeLimit(t *testing.T) {
	setLimits(t, meter.Limits{Time: 500 * time.Millisecond, Bytes: 1 << 50})
	// try evaluates its argument twice, so this doubles in time and makes nothing.
	root := files{"app/terragrunt.hcl": "inputs = { a = " + nest(80, "try(X)", "1") + " }"}.write(t)
	if _, err := load(t, root, Options{}); err == nil || !strings.Contains(err.Error(), "the limit is 500ms") {
		t.Errorf("got %.300v, want the limit of time", err)
	}

	root = files{"app/terragrunt.hcl": `inputs = { a = run_cmd("sleep", "0.6"), b = upper("b") }`}.write(t)
	gate := newGate(t, root, capability.Grants{Capabilities: []capability.Capability{capability.Exec}, Commands: []string{"sleep *"}})
	if _, err := load(t, root, Options{Gate: gate}); err != nil {
		t.Errorf("a program's time was counted: %v", err)
	}
}

func TestCancellingStopsAnExpression(t *testing.T) {
	setLimits(t, meter.Limits{Time: time.Hour, Bytes: 1 << 50})
	root := files{"app/terragrunt.hcl": "inputs = { a = " + nest(80, "try(X)", "1") + " }"}.write(t)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := NewEvaluator(Options{Gate: newGate(t, root, capability.Grants{})}).Validate(ctx, appFile(root)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %.300v, want the context's error", err)
	}
}

func TestSharedExplosionIsNotTriedForEveryUnit(t *testing.T) {
	setLimits(t, meter.Limits{Time: time.Hour, Bytes: 1 << 20})
	tree := files{"root.hcl": "locals { a = " + endlessLoop + " }"}
	for i := range 10 {
		tree[fmt.Sprintf("%d/terragrunt.hcl", i)] = `include { path = "../root.hcl" }`
	}
	root := tree.write(t)
	ev := NewEvaluator(Options{Gate: newGate(t, root, capability.Grants{})})
	for i := range 10 {
		if _, err := ev.Outline(t.Context(), filepath.Join(root, strconv.Itoa(i), UnitFile)); err == nil || !strings.Contains(err.Error(), "root.hcl:1") {
			t.Errorf("unit %d: got %v, want the limit", i, err)
		}
	}
	for _, tries := range ev.overruns.errors {
		if len(tries) != maxOverruns {
			t.Errorf("the expression was tried %d times, want %d", len(tries), maxOverruns)
		}
	}
}

func TestErrorsSuggestNearNames(t *testing.T) {
	for app, want := range map[string]string{
		"locals { region = 1 }\ninputs = { a = local.regoin }": `"region"`,
		"locals {\nregion = 1\na = local.regoin\n}":            `"region"`,
		`locals { a = uper("a") }`:                             `"upper"`,
		`locals { a = get_terragrunt_dri() }`:                  `"get_terragrunt_dir"`,
		`input = {}`:                                           `"inputs"`,
		`dependency "a" { config_path = "../nettwork" }`:       `"network"`,
		"locals { region = 1 }\ninputs = { a = local.other }":  "",
	} {
		_, err := load(t, files{"app/terragrunt.hcl": app, "network/terragrunt.hcl": ""}.write(t), Options{})
		if _, got, _ := strings.Cut(fmt.Sprint(err), "Did you mean "); err == nil || !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %v, want the suggestion %s", app, err, want)
		}
	}
}
