package terradart

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/terradart/standin"
)

// wrapperFacts describes a wrapper by its arguments, each "key type" with a leading * if required.
func wrapperFacts(kind, typ string, sensitive []string, arguments ...string) standin.Entry {
	entry := standin.Entry{Type: typ, Kind: kind, Class: pascalCase(typ), Barrel: kind, File: "lib/src/" + kind + "/" + typ + ".dart", Sensitive: sensitive}
	entry.Getters = []standin.Param{{Name: "id", Type: "TfRef<String>", TF: "id"}}
	for _, argument := range arguments {
		argument, required := strings.CutPrefix(argument, "*")
		key, dartType, _ := strings.Cut(argument, " ")
		param := standin.Param{Name: camelCase(key), Type: "TfArg<" + dartType + ">", TF: key, Shape: "value", Required: required}
		if !required {
			param.Type += "?"
		}
		entry.Params = append(entry.Params, param)
	}
	return entry
}

// realProviders wrap providers that work with no cloud.
var realProviders = []standin.Provider{
	{Name: "random", Constraint: "~> 3.0", Entries: []standin.Entry{
		wrapperFacts("resource", "random_id", nil, "*byte_length num", "prefix String", "keepers Map<String, String>"),
		wrapperFacts("resource", "random_integer", nil, "*min int", "*max int", "seed String"),
		wrapperFacts("resource", "random_password", nil, "*length num", "special bool"),
		wrapperFacts("resource", "random_shuffle", nil, "*input List<String>", "keepers Map<String, dynamic>"),
	}},
	{Name: "local", Constraint: "~> 2.0", Entries: []standin.Entry{
		wrapperFacts("resource", "local_file", nil, "*filename String", "content String", "file_permission String"),
		wrapperFacts("resource", "local_sensitive_file", []string{"content"}, "*filename String", "content String"),
		wrapperFacts("data", "local_command", nil, "*command String", "arguments List<String>"),
	}},
}

// keepsThePromise applies a module, migrates it in each form, and plans each result against the old state.
func keepsThePromise(t *testing.T, modules []Module, check func(standin.Form, *Migration)) {
	t.Helper()
	originals := map[string]string{}
	for _, module := range modules {
		dir := t.TempDir()
		writeFiles(t, dir, map[string]string{module.file(): module.Source, "child/main.tf": childModule})
		run(t, dir, "tofu", "init")
		run(t, dir, "tofu", "apply", "-auto-approve")
		originals[module.Name] = dir
	}
	for _, form := range standin.Forms {
		packages, project := standIns(t, form, realProviders...), t.TempDir()
		run(t, packages, "dart", "format", ".")
		catalog := openCatalog(t, packages)
		var migrations []*Migration
		for _, module := range modules {
			migration := migrate(t, catalog, module)
			checkAccounted(t, module, migration)
			check(form, migration)
			migrations = append(migrations, migration)
		}
		synthesize(t, project, packages, migrations)
		for _, migration := range migrations {
			out := filepath.Join(project, migration.PackageName, "tf-out")
			// The old state, the lock file and what the module wrote, but not its source.
			old := originals[migration.Report.Module]
			for _, entry := range must(os.ReadDir(old)) {
				if !strings.HasPrefix(entry.Name(), "main.tf") {
					if err := os.Symlink(filepath.Join(old, entry.Name()), filepath.Join(out, entry.Name())); err != nil {
						t.Fatal(err)
					}
				}
			}
			planChangesNothing(t, form.Version+" "+migration.PackageName, out)
		}
	}
}

const childModule = `
variable "settings" {}
resource "terraform_data" "settings" { input = var.settings }
output "id" { value = terraform_data.settings.id }
`

// planChangesNothing admits moves, which -detailed-exitcode would count as changes.
func planChangesNothing(t *testing.T, name, dir string) {
	t.Helper()
	run(t, dir, "tofu", "plan", "-out=plan")
	var plan tfjson.Plan
	if err := json.Unmarshal([]byte(run(t, dir, "tofu", "show", "-json", "plan")), &plan); err != nil {
		t.Fatal(err)
	}
	if len(plan.ResourceChanges) == 0 {
		t.Errorf("%s: the plan has no resources", name)
	}
	for _, change := range plan.ResourceChanges {
		if !change.Change.Actions.NoOp() {
			t.Errorf("%s: %s would %v\nfrom %q\nto   %q", name, change.Address, change.Change.Actions, change.Change.Before, change.Change.After)
		}
	}
	for output, change := range plan.OutputChanges {
		if !change.Actions.NoOp() {
			t.Errorf("%s: output %s would %v\nfrom %q\nto   %q", name, output, change.Actions, change.Before, change.After)
		}
	}
}

// awkward are the pieces that mean something to HCL, JSON or Dart.
var awkward = []string{
	"$", "$", "%", "{", "}", "${", "%{", "$${", "%%{", "${var.x}", "~", `\`, `\n`, `\u0024`, `"`, "'", "'''", "r'", "//", "/*", "#", "<<EOT",
	"\n", "\r", "\r\n", "\t", " ", "\x00", "\x1b", "\x7f", "\u0085", "\u2028", "\u202e", "\ufeff", "é", "e\u0301", "\u0301", "日本", "😀", "a", "0",
}

// awkwardLiteral returns a quoted HCL string in which all is escaped, so that it owes nothing to the code under test.
func awkwardLiteral(random *rand.Rand) string {
	var text strings.Builder
	for range random.IntN(6) {
		for _, r := range awkward[random.IntN(len(awkward))] {
			fmt.Fprintf(&text, `\U%08x`, r)
		}
	}
	return `"` + text.String() + `"`
}

// awkwardModule puts strings in each kind of place that the migrator writes differently.
func awkwardModule(random *rand.Rand, cases int) Module {
	var source strings.Builder
	for i := range cases {
		text := strings.ReplaceAll(`
locals { l@ = ? }
variable "v@" {
  type        = string
  default     = ?
  description = ?
}
resource "random_shuffle" "s@" {
  input   = [?, "${?}${var.v@}${?}", "${?}${local.l@}${?}", lower(?)]
  keepers = { (?) = ? }
}
resource "random_id" "i@" {
  for_each    = toset([?, ?])
  byte_length = length(?) + 1
  prefix      = "${each.key}${var.v@}"
  keepers     = { (?) = "${upper(var.v@)}${?}", "other" = ? }
}
output "o@" {
  value       = random_shuffle.s@.input
  description = ?
}
`, "@", fmt.Sprint(i))
		for _, r := range text {
			if r == '?' {
				source.WriteString(awkwardLiteral(random))
			} else {
				source.WriteRune(r)
			}
		}
	}
	return Module{Name: "awkward", Source: source.String()}
}

func TestOldStatePlansWithNoChanges(t *testing.T) {
	t.Parallel()
	cases := 25
	if *thorough {
		cases = 300
	}
	t.Logf("seed %d", *seed)
	native := string(must(os.ReadFile("testdata/promise/main.tf")))
	modules := []Module{
		// A Windows editor's file: its heredocs then hold carriage returns, which must come through.
		{Name: "native", Source: "\ufeff" + strings.ReplaceAll(native+awkwardModule(rand.New(rand.NewPCG(*seed, 0)), cases).Source, "\n", "\r\n")},
		{Name: "json", Source: string(must(os.ReadFile("testdata/promise/main.tf.json")))},
	}
	keepsThePromise(t, modules, func(form standin.Form, migration *Migration) {
		// Keeping a block would keep the promise too, so only those that must stay may.
		for _, kept := range migration.Report.Kept {
			if typ := strings.TrimPrefix(kept.Address, "data."); (strings.HasPrefix(typ, "random_") || strings.HasPrefix(typ, "local_")) && !strings.Contains(kept.Address, ".stays") {
				t.Errorf("%s: %s stays: %s", form.Version, kept.Address, kept.Reason)
			}
		}
	})
}

func TestPubspecResolves(t *testing.T) {
	t.Parallel()
	for _, form := range standin.Forms {
		packages, project := standIns(t, form, realProviders...), t.TempDir()
		migration := migrate(t, openCatalog(t, packages), Module{Source: `resource "random_id" "a" { byte_length = 1 }`})
		writeFiles(t, project, map[string]string{
			"pubspec.yaml": migration.Pubspec,
			"pubspec_overrides.yaml": fmt.Sprintf("dependency_overrides:\n  terradart_core: {path: %s/terradart_core}\n  terradart_random: {path: %[1]s/terradart_random}\n",
				packages),
		})
		run(t, project, "dart", "pub", "get", "--offline")
		// The project names only what the Stack uses, and pub's own file leads there.
		if entries := openCatalog(t, project).Entries(); len(entries) != len(realProviders[0].Entries) {
			t.Errorf("%s: the project has %v", form.Version, entries)
		}
	}
}
