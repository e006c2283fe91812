package scaffold_test

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/git/repository"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp/local"
	"github.com/mcpenv/mcpenv/mcp/tools"
)

func TestAModuleBecomesAUnit(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	got := s.scaffold(args{"source": "modules//greeter", "output_folder": "live/app"})
	equal(t, scaffolded{OutputFolder: s.root + "/live/app", Kind: "module", Files: []string{"terragrunt.hcl"}, FileCount: 1, Todo: []string{"name"}}, got)
	equal(t, `terraform {
  source = "../../modules//greeter"
}

include "root" {
  path = find_in_parent_folders("root.hcl")
}

inputs = {
  # Who is greeted.
  # Type: string
  name = "" # TODO: set a value

  # Optional inputs, with their defaults.

  # Type: number
  # times = 2
}
`, s.read("live/app/terragrunt.hcl"))
}

func TestTheBuiltInTemplateMeansWhatTerragruntsDoes(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{"modules/greeter/more.tofu": `
variable "untyped" {}
variable "n" { type = number }
variable "b" { type = bool }
variable "l" { type = list(string) }
variable "m" { type = map(string) }
variable "o" { type = object({ a = string }) }
variable "nothing" { default = null }
`})
	terragrunt(t, s.root+"/theirs", "scaffold", "../modules//greeter")
	s.scaffold(args{"source": "modules//greeter", "output_folder": "ours"})
	render := func(unit string) string {
		return terragrunt(t, filepath.Join(s.root, unit), "render", "--format", "json", "--log-disable")
	}
	equal(t, render("theirs"), render("ours"))
	equal(t, 7, len(s.inputs("ours")))
}

func TestAFilledInUnitPlansHereAndUnderTerragrunt(t *testing.T) {
	t.Parallel()
	mcptest.Need(t, "tofu")
	s := newSite(t, nil, capability.Exec, capability.Env)
	got := s.scaffold(args{"source": "modules/greeter", "output_folder": "app", "values": args{"name": `upper("ada")`, "times": "1 + 2"}})
	equal(t, nil, got.Todo)
	planned := s.Call("plan", nil)
	equal(t, 1, planned.Succeeded)
	mcptest.Says(t, mcptest.Read(t, planned.Unit("app").Stdout), `"ADA 3"`)
	mcptest.Says(t, terragrunt(t, s.root+"/app", "plan"), `"ADA 3"`)
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	const odd = `a "${run_cmd("x")}" %{ if true }`
	s := newSite(t, files{odd + "/main.tf": `
variable "for" { description = "one\n}\ninputs = {}\r*/ \u001b[2J" }
variable "a b" {}
variable "d" { default = { "for" = "$${x} %%{y}\n\"", l = [1, "\\"] } }
variable "heredoc" {}
variable "commented" {}
`})
	s.scaffold(args{"source": odd, "output_folder": "app", "values": args{"for": `"$${kept}"`, "heredoc": "<<EOT\n  text\nEOT", "commented": "1 # why"}})
	// The last step is what a user does to set an optional input.
	before, optional, _ := strings.Cut(s.read("app/terragrunt.hcl"), "defaults.")
	mcptest.Omits(t, before, "\r", "\x1b")
	mcptest.Write(t, s.root, files{"app/terragrunt.hcl": before + regexp.MustCompile(`(?m)^  #`).ReplaceAllString(optional, "")})
	equal(t, map[string]any{
		"for": "${kept}", "a b": "", "heredoc": "  text\n", "commented": 1.0, "d": map[string]any{"for": "${x} %{y}\n\"", "l": []any{1.0, `\`}},
	}, s.inputs("app"))
	type rendered struct{ Summary struct{ Source string } }
	equal(t, "../"+odd, call[rendered](s, "render_config", args{"working_dir": "app"}).Summary.Source)
}

func TestVariablesAreThoseThatOpenTofuSees(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{
		"m/a.tf":          "\ufeffvariable \"crlf\" {}\r\nvariable \"overridden\" {}\r\n",
		"m/_override.tf":  `variable "overridden" { default = 1 }`,
		"m/b.tf":          `variable "hidden" {}`,
		"m/b.tofu":        `variable "tofu" {}`,
		"m/c.tf.json":     `{"variable": {"json": {"type": "list(string)"}, "optional": {"default": "${x}"}}}`,
		"m/nested/a.tf":   `variable "nested" {}`,
		"m/.backup.tf":    `variable "backup" {}`,
		"broken/a.tf":     `variable "a" {`,
		"explosive/a.tf":  `variable "a" { default = ` + strings.Repeat("[for x in [0,1,2,3,4,5,6,7,8,9] : ", 3) + "1e99999999]]] }",
		"plain/README.md": "",
	})
	equal(t, []string{"crlf", "json", "tofu"}, s.scaffold(args{"source": "m", "output_folder": "app"}).Todo)
	mcptest.Says(t, s.read("app/terragrunt.hcl"), "json = []", `# optional = "$${x}"`)
	s.refuses(args{"source": "broken", "output_folder": "new"}, "a.tf:1", "does not parse")
	s.refuses(args{"source": "explosive", "output_folder": "new"}, "limit")
	s.refuses(args{"source": "plain", "output_folder": "new"}, "holds no module")
	s.refuses(args{"source": "absent", "output_folder": "new"}, "there is no directory")
	s.refuses(args{"source": "m//absent", "output_folder": "new"}, "absent", "does not exist")
	s.refuses(args{"source": "m//../broken", "output_folder": "new"}, "may not leave")
	s.refuses(args{"source": " ", "output_folder": "new"}, "empty")
}

func TestValuesAreSingleExpressionsOfKnownNames(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	with := func(name, value string) args {
		return args{"source": "modules/greeter", "output_folder": "a/b", "values": args{name: value}}
	}
	s.refuses(with("title", `"x"`), `unknown name "title"`, "name, times")
	s.refuses(with("name", "1\nother = 2"), "more than one")
	for _, value := range []string{"", "two words", "1 }\ninputs = {", "1, other = 2", "1 /*", "<<EOT\nx"} {
		s.refuses(with("name", value), "values.name is not an HCL expression")
	}
	s.scaffold(with("name", "[\r\n1,\r\n]"))
	equal(t, map[string]any{"name": []any{1.0}}, s.inputs("a/b"))
}

func TestTheRootInclude(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	written := func(folder string, vars any) string {
		got := s.scaffold(args{"source": "modules/greeter", "output_folder": folder, "vars": vars})
		return s.read(folder+"/terragrunt.hcl") + strings.Join(got.Degraded, "\n")
	}
	mcptest.Omits(t, written("a", []string{"EnableRootInclude=false"}), "include")
	mcptest.Says(t, written("b", args{"RootFileName": "top.hcl"}), `("top.hcl")`)
	if err := os.Remove(s.root + "/root.hcl"); err != nil {
		t.Fatal(err)
	}
	mcptest.Says(t, written("c", args{}), `("root.hcl")`, "none lies above it")
	mcptest.Says(t, written("c/legacy", args{}), `("terragrunt.hcl")`)
	s.refuses(args{"source": "modules/greeter", "output_folder": "d", "vars": args{"EnableRootInclude": "nope"}}, "true or false")
	s.refuses(args{"source": "modules/greeter", "output_folder": "d", "vars": []string{"Name"}}, "NAME=VALUE")
}

func TestTheOutputFolder(t *testing.T) {
	t.Parallel()
	s, outside := newSite(t, files{"live/file": ""}), directory(t, nil)
	s.link(outside, "out")
	s.link(outside+"/absent", "dangling")
	s.link("live", "in")
	for folder, why := range map[string]string{
		"": "not empty", "live": "not empty", "live/file": "must be an empty directory", "live/file/x": "must be an empty directory",
		"../x": "outside", outside: "outside", "out": "outside", "out/x": "outside", "dangling": "outside", ".git/hooks": ".git", "x/.GIT": ".git",
	} {
		s.refuses(args{"source": "modules/greeter", "output_folder": folder}, why)
	}
	s.refuses(args{"source": "modules/greeter", "working_dir": "out"}, "outside")
	equal(t, 1, len(snapshot(t, outside)))

	if err := os.Mkdir(s.root+"/empty", 0o755); err != nil {
		t.Fatal(err)
	}
	equal(t, s.root+"/empty", s.scaffold(args{"source": "../modules/greeter", "working_dir": "empty"}).OutputFolder)
	equal(t, s.root+"/live/a", s.scaffold(args{"source": "modules/greeter", "output_folder": "in/a"}).OutputFolder)
	equal(t, s.root+"/live/b", s.scaffold(args{"source": s.root + "/modules/greeter", "working_dir": "live", "output_folder": "b"}).OutputFolder)
	mcptest.Says(t, s.read("live/a/terragrunt.hcl"), `"../../modules/greeter"`)
	mcptest.Says(t, s.read("live/b/terragrunt.hcl"), `"../../modules/greeter"`)
}

func TestAFailedWriteLeavesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	s.refuses(args{"source": "modules/greeter", "output_folder": "a/b/" + strings.Repeat("x", 300)}, "too long")
}

func TestSymlinksStayInTheSource(t *testing.T) {
	t.Parallel()
	outside := directory(t, files{"secret": `variable "secret" {}`})
	for kind, file := range map[string]string{"module": "main.tf", "unit": "terragrunt.hcl", "template": "boilerplate.yml"} {
		for target, admitted := range map[string]bool{"../shared.txt": true, outside + "/secret": false, outside: false, outside + "/absent": false, "../.git/config": false} {
			s := newSite(t, files{kind + "/" + file: "", "shared.txt": "# shared"})
			s.link(target, kind+"/linked.tf")
			s.refuses(args{"source": kind, "output_folder": "new"}, "linked.tf is a symlink that escapes")
			if widened := (args{"source": ".//" + kind, "output_folder": "new"}); !admitted {
				s.refuses(widened, "escapes")
			} else if s.scaffold(widened); kind != "module" {
				equal(t, "# shared", s.read("new/linked.tf"))
			}
		}
	}
	s := newSite(t, nil)
	s.link(".", "modules/greeter/loop")
	s.refuses(args{"source": "modules/greeter", "output_folder": "new"}, "symlink loop")
}

// proposing is a host whose workspace may not be written to, as in a cluster.
type proposing struct{ *local.Host }

func (h proposing) Open(ctx context.Context) (*tools.Workspace, error) {
	ws, err := h.Host.Open(ctx)
	ws.Propose = func(_ context.Context, files map[string]repository.File) (string, error) {
		return strings.Join(slices.Sorted(maps.Keys(files)), " "), nil
	}
	return ws, err
}

func TestOnlyALocalServerReadsOutsideTheRepositoryAndWrites(t *testing.T) {
	t.Parallel()
	outside := directory(t, files{"m/main.tf": "", "t/boilerplate.yml": "", "t/a.txt": "a"})
	content := files{"root.hcl": `catalog { urls = ["modules", "` + outside + `"] }`, "live/.keep": "", ".git/t/boilerplate.yml": ""}

	s := newSite(t, content)
	s.scaffold(args{"source": outside + "/m", "output_folder": "a"})
	mcptest.Says(t, s.read("a/terragrunt.hcl"), `"`+outside+`/m"`)
	equal(t, []string{"a.txt"}, s.scaffold(args{"source": "modules/greeter", "template": outside + "/t", "output_folder": "b"}).Files)
	equal(t, 3, s.catalog(nil).ComponentCount)

	root := workTree(t, content)
	s = connect(t, root, proposing{newHost(t, local.Options{Root: root + "/live"})})
	s.link(outside, "link")
	for _, path := range []string{outside, "../link", outside + "/absent"} {
		s.refuses(args{"source": path + "//m", "output_folder": "a"}, "lies outside")
		s.refuses(args{"source": "../modules/greeter", "template": path + "/t", "output_folder": "a"}, "lies outside")
	}
	s.refuses(args{"source": "../.git/t", "output_folder": "a"}, "never read .git")
	before, listed := snapshot(t, root), s.catalog(nil)
	equal(t, []string{"../modules//greeter"}, listed.addresses())
	mcptest.Says(t, listed.Failures[0].Error, "lies outside")
	equal(t, root+"/live/a/terragrunt.hcl", s.scaffold(args{"source": listed.addresses()[0], "output_folder": "a"}).Patch)
	equal(t, before, snapshot(t, root))
}
