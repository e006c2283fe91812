package released

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/git/patch"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

var (
	release = flag.String("release", "", "the output of hack/build-release, to compare with its record")
	record  = flag.Bool("record", false, "with -release, write the record")
)

func TestNothingThatWasReleasedIsGone(t *testing.T) {
	mcptest.DependOnTree(t)
	// Without cgo, as `make build` has it, so that the two share their cache.
	t.Setenv("CGO_ENABLED", "0")
	root, bin := mcptest.ProjectRoot(t), t.TempDir()
	// Without symbols the programs link in half the time.
	build := exec.Command("go", "build", "-C", root, "-buildvcs=false", "-ldflags=-s -w", "-o", bin, "./cmd/...")
	output(t, build)

	records, err := filepath.Glob("testdata/*.txt")
	if len(records) == 0 {
		t.Fatalf("no release is recorded: %v", err)
	}
	for _, file := range records {
		earlier := Parse(mcptest.Read(t, ".", file))
		if breaks := earlier.BrokenBy(Of(t, root, bin, earlier)); breaks != nil {
			t.Errorf("this breaks programs written against %s; add, and never rename or remove:\n%s", file, strings.Join(breaks, "\n"))
		}
	}
}

// A local server, whose tools the records hold, lacks these two arguments.
func TestToolsInAClusterStillTakeRefAndPatch(t *testing.T) {
	if patch.RefArgument != "ref" || patch.Argument != "patch" {
		t.Errorf("the arguments are called %q and %q", patch.RefArgument, patch.Argument)
	}
	for _, tool := range []string{"apply", "catalog", "destroy", "discover", "fmt", "get_outputs", "plan", "render_config", "run_order", "scaffold", "validate"} {
		if !patch.TakenBy(tool) {
			t.Errorf("%s no longer takes them", tool)
		}
	}
}

func TestARecordIsWhatItsReleaseOffers(t *testing.T) {
	if *release == "" {
		t.Skip("`make test-upgrade` runs this, and `make record-release` writes the record")
	}
	file := filepath.Join("testdata", filepath.Base(*release)+".txt")
	surface := Of(t, *release, filepath.Join(*release, "bin"), nil)
	if *record {
		if err := os.WriteFile(file, []byte(surface.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(Parse(mcptest.Read(t, ".", file)), surface); diff != "" {
		t.Errorf("%s differs from its release (-record +release):\n%s", file, diff)
	}
}

func TestChangesOfASchema(t *testing.T) {
	const before = `{"type": "object", "required": ["a"], "properties": {"a": {"type": "string", "enum": ["x"]}}}`
	for claim, c := range map[string]struct {
		old, new string
		want     []string
	}{
		"an optional field may be added":   {`"properties": {`, `"properties": {"b": {"type": "object", "required": ["c"]}, `, nil},
		"a field may become optional":      {`["a"]`, `[]`, nil},
		"a value may be added":             {`["x"]`, `["x", "y"]`, nil},
		"a value may not go":               {`["x"]`, `["y"]`, []string{`gone: s.a may be "x"`}},
		"a type may not change":            {`"string"`, `"integer"`, []string{"gone: s.a may be string"}},
		"a field may not be renamed":       {`"a": {`, `"b": {`, []string{"gone: s.a", `gone: s.a may be "x"`, "gone: s.a may be string"}},
		"no further field may be required": {`["a"]`, `["a", "b"]`, []string{"new: s requires b"}},
	} {
		t.Run(claim, func(t *testing.T) {
			surface := func(text string) Surface { return sorted(fields("s", asSchema(t, json.RawMessage(text)), input)) }
			got := surface(before).BrokenBy(surface(strings.Replace(before, c.old, c.new, 1)))
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestChangesOfAGoAPI(t *testing.T) {
	const public = `package public
import "example.com/m/internal/inner"
type Options struct{ Root string }
type Host interface{ Open() *inner.Gate }
func Check(gate *inner.Gate) error { return nil }
const Label = "label"`
	const inner = `package inner
type Gate struct{ Name string }
func (g *Gate) Mask(text string) string { return text }`
	surface := func(t *testing.T, edits []string, earlier Surface) Surface {
		edit := strings.NewReplacer(edits...).Replace
		files := mcptest.Files{"go.mod": "module example.com/m\ngo 1.24", "public/public.go": edit(public), edit("internal/inner/inner.go"): edit(inner)}
		return sorted(goAPI(t, mcptest.Write(t, t.TempDir(), files), earlier))
	}
	before := surface(t, nil, nil)
	for claim, c := range map[string]struct {
		edits []string
		want  string
	}{
		"an internal type may move and be renamed": {[]string{"inner", "moved", "Gate", "Door", "text", "s"}, ""},
		"an internal type may embed its members":   {[]string{"type Gate struct{ Name string }", "type Gate struct{ *part }\ntype part struct{ Name string }", "(g *Gate)", "(g *part)"}, ""},
		"a public type may become an alias":        {[]string{"type Options struct{ Root string }", "type Options = inner.Options", "type Gate", "type Options struct{ Root string }\ntype Gate"}, ""},
		"a function may not go":                    {[]string{"Check", "Verify"}, "gone: go public.Check func"},
		"an internal type's method may not go":     {[]string{"Mask", "Hide"}, "gone: go internal/inner.Gate pointer method Mask"},
		"an internal type's field may not change":  {[]string{"Name string", "Name []byte"}, "gone: go internal/inner.Gate field Name"},
		"one type may not become two":              {[]string{"gate *inner.Gate", "gate *inner.Other", "type Gate", "type Other struct{ Gate }\ntype Gate"}, "gone: go public.Host method Open"},
		"an interface may not grow":                {[]string{"interface{ ", "interface{ Close(); "}, "new: go public.Host requires Close"},
		"a public field may not be promoted":       {[]string{"struct{ Root string }", "struct{ Base }\ntype Base struct{ Root string }"}, "gone: go public.Options literal takes Root"},
		"a string may not change":                  {[]string{`"label"`, `"tag"`}, `gone: go public.Label = "label"`},
	} {
		t.Run(claim, func(t *testing.T) {
			breaks := before.BrokenBy(surface(t, c.edits, before))
			found := slices.ContainsFunc(breaks, func(line string) bool { return strings.HasPrefix(line, c.want) })
			if found != (c.want != "") {
				t.Errorf("got %q, want %q", breaks, c.want)
			}
		})
	}
}
