package terradart

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/terradart/dart"
	"github.com/mcpenv/mcpenv/internal/terradart/standin"
)

const orders = `provider "acme" {
  site = "north"
}

# Welds the frame.
resource "acme_robot" "welder" {
  count = 1
  name  = "welder-${count.index}"
}

# Nothing wraps this.
resource   "acme_crane"   "big" {}
`

func TestMigrationAsAWhole(t *testing.T) {
	got := migrate(t, openCatalog(t, acmePackages), Module{Source: orders, Name: "My-Orders"})
	const reason = "no TerraDart package in use has a wrapper for acme_crane"
	want := &Migration{
		Migrated: true, PackageName: "my_orders", StackClass: "MyOrdersStack", StackFile: "lib/my_orders_stack.dart",
		DartSource: `import 'package:terradart_core/terradart_core.dart';
import 'package:terradart_acme/assembly.dart' show AcmeRobot;
import 'package:terradart_acme/provider.dart' show AcmeProvider;

final class MyOrdersStack extends Stack {
  MyOrdersStack()
    : super(providers: [AcmeProvider(site: 'north')]) {
    // Welds the frame.
    add(AcmeRobot(localName: 'welder_0', name: TfArg.literal('welder-0')));
    addMoved('acme_robot.welder[0]', 'acme_robot.welder_0');
  }
}
`,
		InfraSource:       "import 'package:my_orders/my_orders_stack.dart';\n\nFuture<void> main() async {\n  await MyOrdersStack().writeTo('tf-out');\n}\n",
		Pubspec:           "name: my_orders\npublish_to: none\n\nenvironment:\n  sdk: ^3.6.0\n\ndependencies:\n  terradart_core: ^0.28.0\n  terradart_acme: ^0.28.0\n",
		Sidecar:           map[string]string{"terradart_leftover.tf": "# acme_crane.big: " + reason + "\n# Nothing wraps this.\nresource   \"acme_crane\"   \"big\" {}\n"},
		SidecarPlacements: map[string]string{"acme_crane.big": "terradart_leftover.tf"},
		Report: Report{
			Module: "My-Orders", StackClass: "MyOrdersStack",
			Migrated: []Migrated{{Address: "provider.acme"}, {Address: "acme_robot.welder_0"}},
			Kept:     []Kept{{"acme_crane.big", reason}},
			Warnings: []string{}, Packages: []string{"terradart_acme"}, Providers: []string{"acme"},
			Expanded: []Expansion{{"acme_robot.welder", "count", []Move{{json.Number("0"), "acme_robot.welder[0]", "acme_robot.welder_0"}}}},
		},
		ReportText: "MyOrdersStack: 2 migrated, 1 kept\nmigrated provider.acme\nmigrated acme_robot.welder_0\nunrolled acme_robot.welder: 1 instances of count\n" +
			"kept acme_crane.big in terradart_leftover.tf: " + reason + "\n",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheExampleInTheDocs(t *testing.T) {
	page := string(must(os.ReadFile("../../docs/terradart.md")))
	block := func(language string) string {
		_, rest, _ := strings.Cut(page, "```"+language+"\n")
		text, _, _ := strings.Cut(rest, "```")
		return text
	}
	if diff := cmp.Diff(block("dart"), migrate(t, openCatalog(t, acmePackages), Module{Source: block("hcl"), Name: "floor"}).DartSource); diff != "" {
		t.Error(diff)
	}
}

func TestAllowTODOLeavesNoSidecar(t *testing.T) {
	got := migrate(t, openCatalog(t, acmePackages), Module{Source: orders, AllowTODO: true})
	if !strings.Contains(got.DartSource, "// TODO: acme_crane.big is not migrated") || len(got.Sidecar)+len(got.SidecarPlacements) > 0 ||
		got.Report.Complete || !strings.Contains(got.ReportText, "the plan will differ") {
		t.Errorf("%+v", got)
	}
	// Without addMoved, unrolling would need the sidecar.
	old := openCatalog(t, standIns(t, standin.V8, realProviders...))
	if got := migrate(t, old, Module{Source: "resource \"random_id\" \"a\" {\ncount = 1\nbyte_length = 1\n}", AllowTODO: true}); got.Migrated {
		t.Errorf("an instance was renamed with no move:\n%s", got.DartSource)
	}
}

func TestNothingTranslates(t *testing.T) {
	module := Module{Source: "provider \"acme\" {}\nvariable \"a\" {}\nresource \"acme_crane\" \"big\" {}\nterraform {\nrequired_providers {\nx = {}\n}\n}"}
	got := migrate(t, openCatalog(t, acmePackages), module)
	checkAccounted(t, module, got)
	if text := string(must(json.Marshal(got))); got.Migrated || got.DartSource != "" || len(got.Report.Kept) != 4 || len(got.Sidecar) != 2 || strings.Contains(text, "null") {
		t.Error(text)
	}
}

func TestNames(t *testing.T) {
	catalog := openCatalog(t, acmePackages)
	for name, want := range map[string]string{
		"": "main MainStack", "My-Infra": "my_infra MyInfraStack", "9lives": "m_9lives M9livesStack", "../escape": "escape EscapeStack",
		"ordersAPI": "orders_api OrdersApiStack", "class": "m_class MClassStack", "terradart_core": "m_terradart_core MTerradartCoreStack", "日本": "main MainStack",
	} {
		if got := migrate(t, catalog, Module{Source: orders, Name: name}); got.PackageName+" "+got.StackClass != want {
			t.Errorf("%q: got %s %s, want %s", name, got.PackageName, got.StackClass, want)
		}
	}
}

func TestBadInput(t *testing.T) {
	catalog := openCatalog(t, acmePackages)
	repeated := func(count int, format string) Module {
		var source strings.Builder
		for i := range count {
			fmt.Fprintf(&source, format+"\n", i)
		}
		return Module{Source: source.String()}
	}
	robots := func(count, nameBytes int) Module {
		return repeated(count, `resource "acme_robot" "r%d" {`+"\ncount = 256\nname = \""+strings.Repeat("x", nameBytes)+"\"\n}")
	}
	migrate(t, catalog, robots(20, 200))
	for want, module := range map[string]Module{
		"source must not be empty":                                {Source: "\ufeff \n"},
		"source is larger than 1 MiB":                             {Source: strings.Repeat("#", 1<<20+1)},
		"source has more than 20000 blocks":                       repeated(20_001, "locals { l%d = 1 }"),
		"source has more than 20000 blocks, locals and instances": robots(80, 1),
		"source expands to more than 8 MiB":                       robots(11, 3000),
		"name must not be blank":                                  {Source: orders, Name: " "},
		"name is longer than 200":                                 {Source: orders, Name: strings.Repeat("a", 201)},
		"syntax must be auto, hcl or json":                        {Source: orders, Syntax: "yaml"},
		"source is not valid HCL: main.tf:1:1":                    {Source: "{}", Syntax: "hcl"},
		"source is not valid HCL: main.tf.json:1:1":               {Source: orders, Syntax: "json"},
	} {
		_, err := catalog.Migrate(module)
		var syntax *SyntaxError
		if err == nil || !strings.HasPrefix(err.Error(), want) || errors.As(err, &syntax) != strings.Contains(want, "not valid") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	unknown := openCatalog(t, editedAcme(t, "terradart_core/lib/terradart_core.dart", " literal<T>", " of<T>"))
	if _, err := unknown.Migrate(Module{Source: orders}); err == nil || !strings.Contains(err.Error(), "declares no TfArg.literal") {
		t.Errorf("a core that is not understood gave %v", err)
	}
}

// A translationCase is the body of a resource called "it", and the rest of its module.
type translationCase struct {
	typ, body, rest string
	// want is in the Dart, without its layout, or else stays is in the reason.
	want, stays string
}

func (c translationCase) module() Module {
	return Module{Source: "resource \"" + c.typ + "\" \"it\" {\n" + strings.ReplaceAll(c.body, ";", "\n") + "\n}\n" + strings.ReplaceAll(c.rest, ";", "\n") + "\n"}
}

func (c translationCase) check(t *testing.T, catalog *Catalog) *Migration {
	t.Helper()
	got := migrate(t, catalog, c.module())
	checkAccounted(t, c.module(), got)
	reason := ""
	for _, kept := range got.Report.Kept {
		if kept.Address == c.typ+".it" {
			reason = kept.Reason
		}
	}
	bare := func(s string) string { return strings.Join(strings.Fields(strings.ReplaceAll(s, ",", "")), "") }
	if (reason == "") != (c.stays == "") || !strings.Contains(reason, c.stays) || !strings.Contains(bare(got.DartSource), bare(c.want)) {
		t.Errorf("want %q, or to stay for %q\n%s%s", c.want, c.stays, got.DartSource, got.ReportText)
	}
	return got
}

const (
	robot    = "acme_robot"
	conveyor = "acme_conveyor"
	named    = `name = "a";`
	crane    = `resource "acme_crane" "c" {};`
)

var translationCases = map[string]translationCase{
	"an enum":                   {typ: robot, body: named + `default_grip = "GRIP_SOFT"`, want: "TfArg.literal(RobotGrip.soft)"},
	"a value outside an enum":   {typ: robot, body: named + `default_grip = "x"`, stays: "no member of RobotGrip"},
	"a list of enums":           {typ: robot, body: named + `spare_grips = ["GRIP_SOFT"]`, want: `TfArg.expression(r'${["GRIP_SOFT"]}')`},
	"a number too long":         {typ: robot, body: named + `speed = 0.12345678901234567890123`, want: `TfArg.expression(r'${0.12345678901234567890123}')`},
	"an unknown argument":       {typ: robot, body: named + `colour = 1`, stays: "AcmeRobot has no argument colour"},
	"an unknown nested one":     {typ: robot, body: named + `arm {;joints = 1;colour = 1;}`, stays: "RobotArm has no argument arm.colour"},
	"a missing argument":        {typ: robot, stays: "requires name"},
	"a variable in a bare int":  {typ: robot, body: named + `arm { joints = var.n }`, stays: "arm.joints must be a constant"},
	"a local in a bare int":     {typ: robot, body: named + `arm { joints = local.n }`, rest: `locals { n = 2 }`, want: "RobotArm(joints: n)"},
	"a local called main":       {typ: robot, body: `name = local.main`, rest: `locals { main = "a" }`, want: "const mainLocal"},
	"a local that stays":        {typ: robot, body: `name = upper(local.n);arm { joints = local.n }`, rest: `locals { n = 2 }`, want: "RobotArm(joints: 2)"},
	"a local within a string":   {typ: robot, body: `name = "${local.a}x${local.a}-${var.v}"`, rest: `locals { a = "b" }`, want: `TfArg.expression('${a}x$a-\${var.v}')`},
	"a secret":                  {typ: robot, body: named + `passcode = "1234"`, stays: "passcode is a literal secret"},
	"a nested secret":           {typ: robot, body: named + `arm {;joints = 1;service_key = "k";}`, stays: "arm.service_key is a literal secret"},
	"a secret by each":          {typ: robot, body: named + `for_each = {a = "1234"};passcode = each.value`, stays: "literal secret"},
	"a secret in a local":       {typ: robot, body: named + `passcode = local.p`, rest: `locals { p = "1234" }`, want: `TfArg.expression(r'${local.p}')`},
	"a secret in a variable":    {typ: robot, body: named + `passcode = var.p`, rest: `variable "p" {}`, want: "TfArg.variable('p')"},
	"a variable that stays":     {typ: robot, body: `name = "${var.p}-"`, rest: `variable "p" { default = null }`, want: "addExternalVariable('p')"},
	"a data source":             {typ: robot, body: `name = data.acme_robot.old.site`, rest: `data "acme_robot" "old" { serial = "1" }`, want: "TfArg.ref(old.site)"},
	"an attribute by name":      {typ: robot, body: `name = acme_conveyor.add.label`, rest: `resource "acme_conveyor" "add" {}`, want: "TfRef.attribute(addConveyor, 'label')"},
	"a block that stays":        {typ: robot, body: `name = acme_crane.c.id`, rest: crane, want: `TfArg.expression(r'${acme_crane.c.id}')`},
	"depending on it":           {typ: robot, body: named + `depends_on = [acme_crane.c]`, rest: crane, stays: "depends_on names acme_crane.c"},
	"depending on one that has": {typ: robot, body: named + `depends_on = [acme_robot.b]`, rest: crane + `resource "acme_robot" "b" {;name = "b";depends_on = [acme_crane.c];}`, stays: "names acme_robot.b"},
	"a reference to itself":     {typ: robot, body: `name = acme_robot.it.id`, stays: "refer to each other"},
	"a computed count":          {typ: robot, body: named + `count = var.n`, stays: "count is computed"},
	"a count of none":           {typ: robot, body: named + `count = 0`, stays: "between 1 and 256"},
	"too large a count":         {typ: robot, body: named + `count = 257`, stays: "between 1 and 256"},
	"the largest count":         {typ: robot, body: named + `count = 256`, want: "'it_255'"},
	"a name that is taken":      {typ: robot, body: named + `count = 1`, rest: `resource "acme_robot" "it_0" { name = "b" }`, want: "addMoved('acme_robot.it[0]', 'acme_robot.it_0_2')"},
	"a count that is read":      {typ: robot, body: named + `count = 1`, rest: `resource "acme_crane" "c" { of = acme_robot.it[0].id }`, stays: "acme_crane.c, which is not rewritten"},
	"a count that was moved":    {typ: robot, body: named + `count = 1`, rest: `moved {;from = acme_robot.old;to = acme_robot.it;}`, stays: "moved.1, which is not rewritten"},
	"a dynamic block":           {typ: robot, body: named + `dynamic "arm" {}`, stays: "dynamic block"},
	"a provisioner":             {typ: robot, body: named + `provisioner "local-exec" {}`, stays: "provisioner block"},
	"an alias":                  {typ: robot, body: named + `provider = acme.b`, rest: `provider "acme" { alias = "b" }`, want: "AcmeProvider(), AcmeProvider(alias: 'b')"},
	"an alias that stays":       {typ: robot, body: named + `provider = acme.b`, rest: `provider "acme" {;alias = "b";x = 1;}`, stays: "acme.b, is not in the Stack"},
	"another provider":          {typ: robot, body: named + `provider = acme-beta`, stays: "for the provider acme-beta"},
	"a redirecting factory":     {typ: conveyor, body: `drive {;gravity { slope = 2 };}`, want: "ConveyorDrive.gravity(slope: TfArg.literal(2))"},
	"its early return":          {typ: conveyor, body: `drive {;gravity {};}`, want: "ConveyorDrive.gravity()"},
	"a factory with a body":     {typ: conveyor, body: `drive {;note = "n";motor { gears = [1] };}`, want: "ConveyorDrive.motor([1], note: 'n')"},
	"two choices at once":       {typ: conveyor, body: `drive {;gravity {};motor { gears = [1] };}`, stays: "has no argument drive.motor"},
	"a block too often":         {typ: conveyor, body: `belt {};belt {}`, stays: "exactly one belt"},
	"named constructors":        {typ: conveyor, body: `sensor { kind = "k" };sensor {;optical { range = 3 };}`, want: "ConveyorSensor.named('k'), ConveyorSensor.optical(3)"},
	"a flag and extra keys":     {typ: conveyor, body: `belt {;surface = "RIBBED";lanes = ["a"];edge { high = true };}`, want: "ribbed: true, lanes: ['a'], advancedExtra: {'edge': [{'high': true}]}"},
	"another value of the flag": {typ: conveyor, body: `belt { surface = "FLAT" }`, stays: `writes only "RIBBED"`},
	"a list that is dropped":    {typ: conveyor, body: `belt { lanes = [] }`, stays: "belt.lanes is not understood"},
	"a computed entry":          {typ: conveyor, body: `belt { width_mm = 5 }`, stays: "belt.width_mm is not understood"},
	"a default that is set":     {typ: conveyor, body: `brake { force = 1 }`, want: "ConveyorBrake(force: 1)"},
	"a default that is not":     {typ: conveyor, body: `brake { label = "a" }`, stays: "always writes brake.force"},
	"a class not exported":      {typ: conveyor, body: `hidden {}`, stays: "no way to make the ConveyorHidden"},
}

func TestWhatTranslatesAndWhatStays(t *testing.T) {
	t.Parallel()
	// The invented package, with a core that runs.
	packages := standIns(t, standin.V28)
	if err := os.CopyFS(packages+"/terradart_acme", os.DirFS(acmePackages+"/terradart_acme")); err != nil {
		t.Fatal(err)
	}
	catalog := openCatalog(t, packages)
	var migrations []*Migration
	for name, c := range translationCases {
		t.Run(name, func(t *testing.T) {
			module := c.module()
			module.Name, module.Source = name, module.Source+`variable "v" {}`
			module.AllowTODO = !c.check(t, catalog).Migrated
			migrations = append(migrations, migrate(t, catalog, module))
		})
	}
	synthesize(t, t.TempDir(), packages, migrations)
}

func TestWrappersThatAreNotUnderstoodStay(t *testing.T) {
	for stays, edit := range map[string][2]string{
		"sensitive fields of AcmeRobot cannot be read": {"=> _acmeRobotSensitive", "=> _acmeRobotSensitive.union(more)"},
		"always writes a part of its arguments":        {"'name': name,", "'name': name, ...defaults(),"},
		"always writes speed":                          {"if (speed != null) 'speed': speed", "'speed': speed ?? TfArg.literal(1)"},
		"always writes a part":                         {"'speed': speed", "'speed': speed else 'idle': name"},
		"writes name is not understood":                {"'name': name,", "'name': prefixed(name),"},
		"always writes title":                          {"'name': name,", "'name': name, 'title': name,"},
	} {
		catalog := openCatalog(t, editedAcme(t, "terradart_acme/lib/src/factory/acme_robot.dart", edit[0], edit[1]))
		translationCase{typ: robot, body: named, stays: stays}.check(t, catalog)
	}
}

func TestProviderCannotUseAVariableOfTheConstructor(t *testing.T) {
	catalog := openCatalog(t, editedAcme(t, "terradart_acme/lib/provider.dart", "String? site", "TfArg<String>? site"))
	got := translationCase{typ: robot, body: named, rest: `provider "acme" { site = acme_robot.it.id }`, want: "AcmeProvider()"}.check(t, catalog)
	if file := got.SidecarPlacements["provider.acme"]; file != "terradart_override.tf" {
		t.Errorf("the provider is in %q", file)
	}
}

func TestWhatEachFormCanSay(t *testing.T) {
	const length = "byte_length = 1;"
	for name, c := range map[string]struct {
		body, rest string
		// in gives, for 0.8, 0.28 and 0.32, what the Dart holds, or "" where the block at address stays.
		address string
		in      [3]string
	}{
		"ignoring all":       {body: `lifecycle { ignore_changes = all }`, in: [3]string{"", "", "IgnoreChanges.all"}},
		"a condition":        {body: `lifecycle {;precondition {};}`},
		"timeouts":           {body: `timeouts { create = "1m" }`, in: [3]string{"", "TfTimeouts(create: '1m')", "TfTimeouts(create: '1m')"}},
		"a variable":         {body: `prefix = var.p`, rest: `variable "p" { type = string }`, in: [3]string{"_variable('p')", "TfArg.variable('p')", "prefix: p"}},
		"a sidecar's":        {body: `prefix = a_b.c.d`, rest: `resource "a_b" "c" {}`, in: [3]string{"literal(r'${a_b.c.d}')", "expression(r'${a_b.c.d}')", "addExternalBlock('a_b.c')"}},
		"a module":           {rest: `module "m" { source = "./m" }`, address: "module.m", in: [3]string{"", "addModule", "addModule"}},
		"many modules":       {rest: `module "m" {;source = "./m";count = 2;}`, address: "module.m"},
		"a local called io":  {body: `prefix = local.io`, rest: `locals { io = "a" }`, in: [3]string{"const ioLocal", "const ioLocal", "const ioLocal"}},
		"an output":          {rest: `output "o" { value = 1 }`, address: "output.o", in: [3]string{"", "", "addOutput('o', TfArg.literal(1))"}},
		"S3":                 {rest: `terraform {;backend "s3" { key = "k" };}`, address: "terraform.backend", in: [3]string{"", "S3Backend(key: 'k')", "S3Backend(key: 'k')"}},
		"partial GCS":        {rest: `terraform {;backend "gcs" {};}`, address: "terraform.backend", in: [3]string{"", "GcsBackend()", "GcsBackend()"}},
		"a second version":   {rest: `terraform { required_version = ">= 1.5" };terraform { required_version = "< 2" }`, address: "terraform.required_version.2"},
		"a backend's secret": {rest: `terraform {;backend "s3" { secret_key = "k" };}`, address: "terraform.backend"},
	} {
		for i, form := range standin.Forms {
			got := migrate(t, openCatalog(t, standIns(t, form, realProviders...)), translationCase{typ: "random_id", body: length + c.body, rest: c.rest}.module())
			address := c.address
			if address == "" {
				address = "random_id.it"
			}
			if _, stays := got.SidecarPlacements[address]; stays != (c.in[i] == "") || !strings.Contains(got.DartSource, c.in[i]) {
				t.Errorf("%s in %s: want %q\n%s%s", name, form.Version, c.in[i], got.DartSource, got.ReportText)
			}
		}
	}
}

func TestWarnings(t *testing.T) {
	got := migrate(t, openCatalog(t, acmePackages), translationCase{typ: robot, body: `name = file(var.where)`}.module())
	want := []string{
		"acme_robot.it names files; relative paths now start from tf-out/",
		"variable.where is used but not declared; pass the whole module as one source, or put its declaration in tf-out/",
	}
	if diff := cmp.Diff(want, got.Report.Warnings); diff != "" {
		t.Error(diff)
	}
}

func TestSavedDifferentlyGivesTheSameStack(t *testing.T) {
	catalog := openCatalog(t, acmePackages)
	saved := "\ufeff" + strings.NewReplacer("\n", " \r\n", "  ", "\t").Replace(orders)
	if diff := cmp.Diff(migrate(t, catalog, Module{Source: orders}).DartSource, migrate(t, catalog, Module{Source: saved}).DartSource); diff != "" {
		t.Error(diff)
	}
}

func FuzzMigrate(f *testing.F) {
	catalogs := []*Catalog{openCatalog(f, acmePackages)}
	for _, form := range standin.Forms {
		catalogs = append(catalogs, openCatalog(f, standIns(f, form, realProviders...)))
	}
	for _, c := range translationCases {
		f.Add(c.module().Source, false)
	}
	f.Add(orders, true)
	f.Add(string(must(os.ReadFile("testdata/promise/main.tf"))), false)
	f.Add(string(must(os.ReadFile("testdata/promise/main.tf.json"))), false)
	f.Fuzz(func(t *testing.T, source string, allowTODO bool) {
		module := Module{Source: source, AllowTODO: allowTODO}
		for _, catalog := range catalogs {
			got, err := catalog.Migrate(module)
			if err != nil {
				return
			}
			checkAccounted(t, module, got)
			if _, err := dart.Scan(got.DartSource); err != nil && !strings.Contains(err.Error(), "nest deeper") {
				t.Errorf("%v\n%s", err, got.DartSource)
			}
		}
	})
}

// FuzzWrapper reads a package that may hold anything.
func FuzzWrapper(f *testing.F) {
	const directory = acmePackages + "/terradart_acme/lib/src/factory/"
	f.Add(string(must(os.ReadFile(directory + "acme_robot.dart"))))
	f.Add(string(must(os.ReadFile(directory+"acme_conveyor.dart"))) + string(must(os.ReadFile(directory+"acme_conveyor_drive.dart"))))
	acme := openCatalog(f, acmePackages)
	f.Fuzz(func(t *testing.T, source string) {
		file, err := dart.Parse(source)
		if err != nil {
			return
		}
		p := &pkg{location: acme.packages[0].location, byName: map[string]*class{"AcmeProvider": acme.packages[0].providerClass()}}
		lib := &library{pkg: p, byName: map[string]*class{}, constants: map[string]string{}}
		lib.add(file)
		for _, c := range lib.visible {
			c.barrel, p.exported = "all", append(p.exported, c)
		}
		catalog := &Catalog{core: acme.core, packages: []*pkg{p}, wrappers: map[wrapperKey][]*class{}}
		catalog.index()
		for _, entry := range catalog.Entries() {
			must(catalog.Describe(entry))
			for _, c := range translationCases {
				if c.typ == entry.Type && c.rest == "" && !strings.Contains(c.body, "count") {
					migrate(t, catalog, c.module())
				}
			}
		}
	})
}
