package terradart

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/providers"
	"github.com/mcpenv/mcpenv/internal/terradart/standin"
	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// googleModules are those of testdata and the quickstarts.
func googleModules(t testing.TB) (modules []Module) {
	for _, path := range must(filepath.Glob("testdata/modules/*")) {
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		modules = append(modules, Module{Name: name, Source: string(must(os.ReadFile(path)))})
	}
	if len(modules) < 15 {
		t.Fatalf("only %d modules", len(modules))
	}
	for _, quickstart := range providers.Quickstarts() {
		modules = append(modules, Module{Name: quickstart.Scenario, Source: quickstart.Module})
	}
	return modules
}

func (m Module) file() string {
	if strings.HasPrefix(m.Source, "{") {
		return "main.tf.json"
	}
	return "main.tf"
}

// translatedShare counts the resources and data sources whose type the catalog has, and lists those that stayed.
func translatedShare(catalog *Catalog, module Module, migration *Migration) (known int, stayed []Kept) {
	for _, block := range must(module.parse()).Blocks {
		kind := map[string]providers.Kind{tfmodule.Resource: providers.Resource, tfmodule.Data: providers.DataSource}[block.Kind]
		if kind == "" || catalog.wrappers[wrapperKey{block.Labels[0], kind}] == nil {
			continue
		}
		known++
		if i := slices.IndexFunc(migration.Report.Kept, func(k Kept) bool { return k.Address == block.Address }); i >= 0 {
			stayed = append(stayed, migration.Report.Kept[i])
		}
	}
	return known, stayed
}

// callAll makes dir a root module that calls each of the given directories.
func callAll(t *testing.T, dir string, sources map[string]string) {
	t.Helper()
	var root strings.Builder
	for name, source := range sources {
		fmt.Fprintf(&root, "module %q {\n  source = %q\n}\n", name, "./"+must(filepath.Rel(dir, source)))
	}
	writeFiles(t, dir, map[string]string{"main.tf": root.String()})
	run(t, dir, "tofu", "init", "-backend=false")
}

func TestGoogleModulesInEachForm(t *testing.T) {
	google, modules, dir := googleFacts(t), googleModules(t), t.TempDir()
	t.Parallel()
	outputs := map[string]string{}
	for _, form := range standin.Forms {
		packages, project := standIns(t, form, google), filepath.Join(dir, form.Version)
		run(t, packages, "dart", "format", ".")
		catalog := openCatalog(t, packages)
		checkAgainstFacts(t, catalog, form, google)

		var migrations []*Migration
		var known, kept int
		for _, module := range modules {
			migration := migrate(t, catalog, module)
			checkAccounted(t, module, migration)
			count, stayed := translatedShare(catalog, module, migration)
			known, kept, migrations = known+count, kept+len(stayed), append(migrations, migration)
			for _, block := range stayed {
				t.Logf("%s, %s: %s stays: %s", form.Version, module.Name, block.Address, block.Reason)
			}
			outputs[fmt.Sprintf("v%d_%s", form.Minor, migration.PackageName)] = filepath.Join(project, migration.PackageName, "tf-out")
		}
		t.Logf("%s: %d of %d translated", form.Version, known-kept, known)
		if kept*10 > known {
			t.Errorf("%s: %d of %d resources with a wrapper stay", form.Version, kept, known)
		}
		for _, quickstart := range providers.Quickstarts() {
			writeFiles(t, project, map[string]string{"quickstart_" + snakeCase(quickstart.Scenario) + ".dart": must(catalog.Express(quickstart))})
		}
		synthesize(t, project, packages, migrations)
	}
	for _, quickstart := range providers.Quickstarts() {
		outputs[quickstart.Scenario] = filepath.Join(dir, quickstart.Scenario)
		writeFiles(t, outputs[quickstart.Scenario], map[string]string{"main.tf": quickstart.Module})
	}
	callAll(t, dir, outputs)
	run(t, dir, "tofu", "validate")

	if *thorough {
		for _, module := range modules {
			comparePlans(t, module, outputs)
		}
	}
}

// checkAgainstFacts compares the index with the facts that the packages were made from.
func checkAgainstFacts(t *testing.T, catalog *Catalog, form standin.Form, google standin.Provider) {
	t.Helper()
	if len(catalog.Entries()) != len(google.Entries) || catalog.Version() != form.Version {
		t.Fatalf("%d entries of version %s", len(catalog.Entries()), catalog.Version())
	}
	for _, fact := range google.Entries {
		entry := catalog.Entries()[slices.IndexFunc(catalog.Entries(), func(e providers.Entry) bool { return e.Type == fact.Type })]
		got := must(catalog.Describe(entry))
		want := providers.Description{Signature: got.Signature, SensitiveFields: fact.Sensitive, DocComment: got.DocComment}
		for _, nested := range fact.Nested {
			want.NestedTypes = append(want.NestedTypes, nested.Name)
		}
		if form == standin.V8 {
			var names []string
			for _, param := range fact.Params {
				names = append(names, param.Name)
			}
			want.Signature = fact.Class + "({" + strings.Join(names, ", ") + "})"
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || entry.Barrel != fact.Barrel {
			t.Errorf("%s %s in barrel %s:\n%s", form.Version, fact.Type, entry.Barrel, diff)
		}
	}
}

// comparePlans checks that the real provider would create the same from a module and from each form's output.
func comparePlans(t *testing.T, module Module, outputs map[string]string) {
	if strings.Contains(module.Source, `data "`) {
		t.Logf("%s is only validated: its data source needs the API", module.Name)
		return
	}
	dir := t.TempDir()
	sources := map[string]string{"original": filepath.Join(dir, "original")}
	writeFiles(t, sources["original"], map[string]string{module.file(): module.Source})
	for _, form := range standin.Forms {
		sources[fmt.Sprint("v", form.Minor)] = outputs[fmt.Sprintf("v%d_%s", form.Minor, dartPackageName(module.Name))]
	}
	callAll(t, dir, sources)
	run(t, dir, "tofu", "plan", "-out=plan")
	var plan tfjson.Plan
	if err := json.Unmarshal([]byte(run(t, dir, "tofu", "show", "-json", "plan")), &plan); err != nil {
		t.Fatal(err)
	}
	// Unrolling changes addresses, so the changes of each type are compared as a set.
	changes := map[string][]string{}
	for _, change := range plan.ResourceChanges {
		changes[change.ModuleAddress] = append(changes[change.ModuleAddress], change.Type+string(must(json.Marshal(change.Change))))
	}
	want := slices.Sorted(slices.Values(changes["module.original"]))
	for name := range sources {
		if diff := cmp.Diff(want, slices.Sorted(slices.Values(changes["module."+name]))); diff != "" || len(want) == 0 {
			t.Errorf("%s plans differently in %s:\n%s", module.Name, name, diff)
		}
	}
}

// checkAccounted fails unless each block is reported once, and each that stays is in a sidecar that parses.
func checkAccounted(t testing.TB, module Module, migration *Migration) {
	t.Helper()
	mentions := map[string]int{}
	for _, migrated := range migration.Report.Migrated {
		mentions[migrated.Address]++
	}
	for _, expansion := range migration.Report.Expanded {
		mentions[expansion.Address]++
	}
	placed := map[string]int{}
	for _, kept := range migration.Report.Kept {
		mentions[kept.Address]++
		placed[migration.SidecarPlacements[kept.Address]]++
	}
	parsed := must(module.parse())
	for _, block := range parsed.Blocks {
		if mentions[block.Address] != 1 {
			t.Errorf("%s is reported %d times", block.Address, mentions[block.Address])
		}
	}
	if module.AllowTODO {
		return
	}
	for name, count := range placed {
		sidecar, problems := tfmodule.Parse(migration.Sidecar[name], parsed.JSON)
		if problems != nil || len(sidecar.Blocks) != count {
			t.Errorf("%q should hold %d blocks: %q\n%s", name, count, problems, migration.Sidecar[name])
		}
	}
}
