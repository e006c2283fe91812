package scaffold_test

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp/local"
)

// madeTheSameFiles compares ours with theirs, which also has the directories that stay empty.
func (s *site) madeTheSameFiles() {
	s.t.Helper()
	theirs, ours := snapshot(s.t, s.root+"/theirs"), snapshot(s.t, s.root+"/ours")
	maps.DeleteFunc(theirs, func(name, entry string) bool { return entry[0] == 'd' && ours[name] == "" })
	equal(s.t, theirs, ours)
}

func TestTemplatesGiveTerragruntsBytes(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{"vars.yml": "FromFile: {a: [1, x]}\nBoth: file\n"})
	elsewhere := directory(t, nil)
	if err := os.CopyFS(elsewhere, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(elsewhere+"/template/bin/run.sh", 0o755); err != nil {
		t.Fatal(err)
	}
	mcptest.Write(t, elsewhere, files{"template/image.bin": "\x00{{ .Name }}", "template/windows.txt": "\ufeff{{ .Name }}\r\n"})
	vars := []string{"Count=7", "Given=2", `Undeclared=[1, "a-{{ .Name }}"]`, "Both=argument", "RootFileName=top.hcl"}
	command := []string{"scaffold", elsewhere + "//module", elsewhere + "//template", "--no-shell", "--no-hooks", "--var-file", s.root + "/vars.yml"}
	for _, v := range vars {
		command = append(command, "--var", v)
	}
	terragrunt(t, s.root+"/theirs", command...)
	got := s.scaffold(args{"source": command[1], "template": command[2], "output_folder": "ours", "vars": vars, "var_files": []string{"vars.yml"}})
	s.madeTheSameFiles()
	equal(t, []string{"names", "ports", "untyped"}, got.Todo)
}

func TestNotPathKeepsWhatTerragruntKeeps(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{"t/boilerplate.yml": "skip_files: [{not_path: a/**}, {not_path: c, if: 'false'}]", "t/a/1": "", "t/a/b/2": "", "t/c": ""})
	terragrunt(t, s.root+"/theirs", "scaffold", "../modules//greeter", s.root+"//t")
	equal(t, []string{"a/1"}, s.scaffold(args{"source": "t", "output_folder": "ours"}).Files)
	s.madeTheSameFiles()
}

func TestWhichTemplateIsUsed(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{
		"root.hcl":                `catalog { default_template = "default" }`,
		"default/boilerplate.yml": "", "default/default.txt": "",
		"named/boilerplate.yml": "", "named/named.txt": "",
		"own/main.tf": "", "own/.boilerplate/boilerplate.yml": "", "own/.boilerplate/own.txt": "",
		"live/.keep": "",
	})
	for want, arguments := range map[string]args{
		"default.txt": {"source": "../modules/greeter"},
		"own.txt":     {"source": "../own"},
		"named.txt":   {"source": "../own", "template": "../named"},
	} {
		arguments["working_dir"], arguments["output_folder"] = "live", want
		equal(t, []string{want}, s.scaffold(arguments).Files)
	}
	equal(t, []string{"named.txt"}, s.scaffold(args{"source": "named", "output_folder": "itself"}).Files)
	mcptest.Write(t, s.root, files{"named/main.tf": "{{ if true }}# not HCL before it is rendered{{ end }}"})
	equal(t, 2, s.scaffold(args{"source": "named", "output_folder": "module"}).FileCount)
	s.refuses(args{"source": "own", "template": "modules", "output_folder": "new"}, "holds neither boilerplate.yml")
}

func TestValuesReachATemplate(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{
		"m/main.tf":         "variable \"a\" {}\nvariable \"b\" { default = \"$${x} \\\\b \\u0008\" }",
		"t/boilerplate.yml": "", "deaf/boilerplate.yml": "",
		"t/terragrunt.hcl": "inputs = {\n{{ range concat .requiredVariables .optionalVariables }}{{ .Name }} = {{ or .UserValue .DefaultValue }}\n{{ end }}}",
	})
	equal(t, nil, s.scaffold(args{"source": "m", "template": "t", "output_folder": "app", "values": args{"a": `"{{ fail 1 }}"`}}).Degraded)
	equal(t, map[string]any{"a": "{{ fail 1 }}", "b": "${x} \\b \b"}, s.inputs("app"))
	got := s.scaffold(args{"source": "m", "template": "deaf", "output_folder": "other", "values": args{"a": "1"}})
	mcptest.Says(t, strings.Join(got.Degraded, "\n"), "values were not written")
}

func TestTemplatesExecuteNothingWhateverIsGranted(t *testing.T) {
	t.Parallel()
	scratch := directory(t, nil)
	root := workTree(t, files{
		"t/boilerplate.yml": "hooks: {before: [{command: touch, args: [" + scratch + "/hook]}]}",
		"t/a.txt":           `{{ shell "touch" "` + scratch + `/shell" }} {{ env "PATH" "unset" }} [{{ readEnv "PATH" }}] {{ pathExists "` + scratch + `" }}`,
	})
	grants := capability.Grants{Capabilities: []capability.Capability{capability.Exec, capability.Env, capability.HTTP}, Commands: []string{"touch **"}}
	s := connect(t, root, newHost(t, local.Options{Root: root, Grants: grants}))
	got := s.scaffold(args{"source": "t", "output_folder": "app"})
	equal(t, "replace-me unset [] false", s.read("app/a.txt"))
	mcptest.Says(t, strings.Join(got.Degraded, "\n"), "hooks (1) did not run", "touch", `"PATH" has its default`)
	equal(t, 1, len(snapshot(t, scratch)))
}

func TestWhatTemplatesMayNotDo(t *testing.T) {
	t.Parallel()
	const config, text = "t/boilerplate.yml", "t/z.txt"
	variable := func(fields string) string { return "variables: [{name: A, " + fields + "}]" }
	doubling := func(start, step string) string {
		return "{{ $x := " + start + " }}{{ range 200 }}{{ $x = " + step + " }}{{ end }}"
	}
	for name, c := range map[string]struct{ file, admitted, refused, says string }{
		"dependencies":   {config, "dependencies: []", "dependencies: [{name: a, template-url: ../a}]", "dependencies are refused"},
		"jsonnet":        {config, "engines: [{path: a, template_engine: go-template}]", "engines: [{path: a, template_engine: jsonnet}]", "not supported"},
		"broken YAML":    {config, "\ufeffvariables:\r\n", "variables:\n\t- name: A", "boilerplate.yml: yaml: line 2"},
		"outer partials": {config, "partials: [a.*]", "partials: [../*.hcl]", "outside the template"},
		"no default":     {config, variable("default: ''"), variable("description: The name"), "A (string): The name"},
		"a wrong type":   {config, variable("type: int, default: '1'"), variable("type: int, default: one"), "not of type int"},
		"no option":      {config, variable("type: enum, options: [a], default: a"), variable("type: enum, options: [a], default: b"), "not one of a"},
		"a cycle":        {config, variable("default: '{{ .RootFileName }}'"), variable("default: '{{ .A }}'"), "variable A"},
		"required":       {config, variable("default: a, validations: required"), variable("default: '', validations: required"), "validation required"},
		"length":         {config, variable("default: ab, validations: ['length(1, 2)']"), variable("default: abc, validations: ['length(1, 2)']"), "validation length"},
		"regex":          {config, variable(`default: a1, validations: ['regex("^a\\d")']`), variable(`default: ab, validations: ['regex("^a\\d")']`), "validation regex"},
		"url":            {config, variable("default: a.example, validations: [url]"), variable("default: a b, validations: [url]"), "validation url"},
		"email":          {config, variable("default: a@b.example, validations: [email]"), variable("default: a, validations: [email]"), "validation email"},
		"semver":         {config, variable("default: v1.2.3, validations: [semver]"), variable("default: v1, validations: [semver]"), "validation semver"},
		"country":        {config, variable("default: DE, validations: [countrycode2]"), variable("default: DEU, validations: [countrycode2]"), "validation countrycode2"},
		"invalid HCL":    {"t/z.hcl", "a = 1", "a = = 1", "not valid HCL"},
		"a missing key":  {text, "{{ .sourceUrl }}", "{{ .Nope }}", `no entry for key "Nope"`},
		"snippet":        {text, `{{ snippet "a.txt" }}`, `{{ snippet "../root.hcl" }}`, "outside the template"},
		"include":        {text, `{{ include (print templateFolder "/a.txt") . }}`, `{{ include "/etc/hostname" . }}`, "outside the template"},
		"the network":    {text, `{{ upper "localhost" }}`, `{{ getHostByName "localhost" }}`, "not defined"},
		"checkpoints":    {text, `{{ upper "_leave" }}`, `{{ _leave }}`, "not defined"},
		"expandenv":      {text, `{{ upper "$PATH" }}`, `{{ expandenv "$PATH" }}`, "not defined"},
		"methods":        {text, `{{ now | date "2006" }}`, `{{ now.Format "2006" }}`, "can't evaluate field Format"},
		"silent loops":   {text, "{{ range 100 }}{{ range 100 }}{{ end }}{{ end }}", "{{ range 99999 }}{{ range 99999 }}{{ end }}{{ end }}", "loop turns"},
		"recursion": {
			text, `{{ define "a" }}{{ end }}{{ template "a" }}`,
			`{{ define "a" }}{{ if 1 }}{{ if 1 }}{{ template "a" }}{{ end }}{{ end }}{{ end }}{{ template "a" }}`, "within one another",
		},
		"including itself": {text, `{{ include "a.txt" . }}`, `{{ include "z.txt" . }}`, "included within one another"},
		"output":           {text, `{{ repeat 1000000 "x" }}`, `{{ $x := repeat 1000000 "x" }}{{ range 99 }}{{ $x }}{{ end }}`, "MiB of output"},
		"doubling text":    {text, doubling(`"x"`, `print $x "x"`), doubling(`"x"`, "print $x $x"), "for one text"},
		"doubling lists":   {text, doubling("list", "append $x 1"), doubling("list", "list $x $x"), "for one text"},
		"nesting":          {text, "{{ list (list 1) }}", doubling("list", "list $x"), "levels"},
		"busy work":        {text, `{{ $_ := repeat 1000000 "x" }}`, `{{ range 999 }}{{ $_ := repeat 1 (repeat 1000000 "x") }}{{ end }}`, "MiB of work"},
		"a map in itself":  {text, `{{ $d := dict }}{{ set $d "d" $d }}`, `{{ $d := dict }}{{ range 99 }}{{ $_ := set $d "d" $d }}{{ end }}`, "levels"},
		"parsing":          {text, strings.Repeat("x", 1<<20) + `{{ include "a.txt" . }}`, `{{ include "z.txt" . }}` + strings.Repeat("x", 1<<20), "MiB of work"},
		"split":            {text, `{{ split "," (repeat 999999 "x") }}`, `{{ split "" (repeat 999999 "x") }}`, "for one text"},
		"slow patterns":    {text, `{{ regexMatch "x+y" (repeat 999999 "x") }}`, `{{ regexMatch "x{999}y" (repeat 999999 "x") }}`, "for one text"},
		"an empty value":   {config, variable("default: [a], type: list"), variable("reference: B"), "refers to B, which has no value"},
		"repeat":           {text, `{{ repeat 9 "x" }}`, `{{ repeat 999999999999 "x" }}`, "for one text"},
		"indent":           {text, `{{ indent 9 "x" }}`, `{{ indent 999999999999 "x" }}`, "for one text"},
		"until":            {text, `{{ until 9 }}`, `{{ until 999999999999 }}`, "for one text"},
		"numRange":         {text, `{{ numRange 0 9 1 }}`, `{{ numRange 0 999999999999 1 }}`, "for one text"},
		"padding":          {text, `{{ printf "%9d" (until 99999) }}`, `{{ printf "%999999d" (until 99999) }}`, "for one text"},
		"join":             {text, `{{ join "x" (until 99999) }}`, `{{ join (repeat 999999 "x") (until 99999) }}`, "for one text"},
		"replaceAll":       {text, `{{ $x := repeat 999999 "x" }}{{ replaceAll "y" $x $x }}`, `{{ $x := repeat 999999 "x" }}{{ replaceAll "x" $x $x }}`, "for one text"},
		"regexReplaceAll":  {text, `{{ $x := repeat 99999 "x" }}{{ regexReplaceAll "y" $x $x }}`, `{{ $x := repeat 99999 "x" }}{{ regexReplaceAll "x" $x $x }}`, "for one text"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, files{config: "", "t/a.txt": "a"})
			mcptest.Write(t, s.root, files{c.file: c.refused})
			s.refuses(args{"source": "t", "output_folder": "a/b"}, c.says)
			mcptest.Write(t, s.root, files{c.file: c.admitted})
			s.scaffold(args{"source": "t", "output_folder": "a/b"})
		})
	}
}

func TestTemplatedNamesAreRefused(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"{{ .A }}.txt", "{{ .A }}/a.txt", "%7B%7b .A %7D%7D"} {
		newSite(t, files{"t/boilerplate.yml": "", "t/" + name: ""}).refuses(args{"source": "t", "output_folder": "new"}, "templated name")
	}
	s := newSite(t, files{"t/boilerplate.yml": "", "t/{a}/b.txt": ""})
	equal(t, []string{"{a}/b.txt"}, s.scaffold(args{"source": "t", "output_folder": "new"}).Files)
}

func TestVarsAndVarFiles(t *testing.T) {
	t.Parallel()
	outside := directory(t, files{"vars.yml": "A: secret"})
	s := newSite(t, files{
		"t/boilerplate.yml": "", "t/a.txt": `{{ printf "%T %v" .A .A }}`,
		"windows.yml": "\ufeffA: text\r\n", "wrong.tfvars": `A = "text"`,
	})
	for want, arguments := range map[string]args{
		"int 12345678":   {"vars": args{"A": 12345678}},
		"string 1.10":    {"vars": args{"A": "1.10"}},
		"string a/😀\x7f": {"vars": args{"A": "a/😀\x7f"}},
		"bool true":      {"vars": []string{"A=true"}},
		"string a=b":     {"vars": []string{"A=a=b"}},
		"string text":    {"var_files": []string{"windows.yml"}},
	} {
		arguments["source"], arguments["output_folder"] = "t", want
		s.scaffold(arguments)
		equal(t, want, s.read(want+"/a.txt"))
	}
	s.refuses(args{"source": "t", "output_folder": "new", "var_files": []string{outside + "/vars.yml"}}, "--allow-read")
	s.refuses(args{"source": "t", "output_folder": "new", "var_files": []string{"wrong.tfvars"}}, "wrong.tfvars", "Name: value")
}

func TestACatalogBlockFindsTheFilesBesideIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{
		"common.hcl": `locals { template = "absent" }`,
		"live/root.hcl": `
locals { common = read_terragrunt_config(find_in_parent_folders("common.hcl")) }
catalog {
  urls             = [dirname(find_in_parent_folders("root.hcl"))]
  default_template = "${get_parent_terragrunt_dir()}/${local.common.locals.template}"
}`,
		"live/common.hcl": `locals { template = "t" }`, "live/t/boilerplate.yml": "", "live/t/made.txt": "made",
	})
	terragrunt(t, s.root+"/live/theirs", "scaffold", s.root+"//modules/greeter")
	s.scaffold(args{"working_dir": "live", "source": "../modules/greeter", "output_folder": "ours"})
	equal(t, s.read("live/theirs/made.txt"), s.read("live/ours/made.txt"))
	equal(t, []string{s.root + "/live//t"}, s.catalog(args{"working_dir": "live"}).addresses())

	// A file with an include would find itself.
	s = newSite(t, files{"terragrunt.hcl": "", "app/terragrunt.hcl": "include { path = find_in_parent_folders() }\ncatalog { urls = [\"../modules\"] }"})
	equal(t, 1, s.catalog(args{"working_dir": "app"}).ComponentCount)
}

func TestScaffoldNeedsOnlyTheTemplateOfACatalogBlock(t *testing.T) {
	t.Parallel()
	arguments := args{"source": "modules/greeter", "output_folder": "app"}
	s := newSite(t, files{"root.hcl": `catalog { urls = [get_env("MODULES")] }`})
	s.scaffold(arguments)
	mcptest.Says(t, fmt.Sprint(s.catalog(nil).Failures), "root.hcl:1")
	newSite(t, files{"root.hcl": `catalog { default_template = get_env("TEMPLATE") }`}).refuses(arguments, "root.hcl:1")
}
