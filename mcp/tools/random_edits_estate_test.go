package tools

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
)

// marker stands in each file of an editedEstate for a text that reaches the plan of a unit which reads the file.
const marker = "MARKER"

// editedEstate is a random estate with one change for each of its files, and for some that it lacks.
type editedEstate struct {
	*rand.Rand
	// files and absent hold contents with a marker.
	files, absent map[string]string
	units         []string
}

// fileChange gives one file this content, or deletes it if that is empty.
type fileChange struct{ name, content string }

const editedModules = 5

func newEditedEstate(seed uint64) *editedEstate {
	e := &editedEstate{Rand: rand.New(rand.NewPCG(seed, 0)), absent: map[string]string{"docs/new.md": marker}}
	e.files = map[string]string{
		"README.md":                marker,
		"root.hcl":                 `inputs = { root = "MARKER" }`,
		"env.hcl":                  `locals { name = "MARKER" }`,
		"live/base/terragrunt.hcl": "# MARKER",
	}
	for i := range editedModules {
		e.addModule(i)
	}
	for i := range 3 {
		dir := fmt.Sprintf("live/env%d/unit%d", e.IntN(2), i)
		e.addUnit(dir, path.Dir(dir), `""`)
		e.units = append(e.units, dir)
	}
	e.addUnit("templates/app", "live/stack", "values.text")
	e.files["live/stack/terragrunt.stack.hcl"] = fmt.Sprintf(
		"unit \"app\" {\nsource = \"../../templates/app\"\npath = \"app\"\nvalues = { text = [\"MARKER\", file(\"../../%s\")] }\n}", e.someFile("shared", marker))
	e.units = append(e.units, "live/stack/.terragrunt-stack/app")
	return e
}

// someFile names one of a few files in dir, so that units share some. It adds another that nobody may read.
func (e *editedEstate) someFile(dir, content string) string {
	name := fmt.Sprintf("%s/%d", dir, e.IntN(3))
	e.files[name], e.files[dir+"/spare"] = content, content
	return name
}

// perhaps makes a file exist either before its change or only after it.
func (e *editedEstate) perhaps(name, content string) string {
	if e.files[name] == "" && e.absent[name] == "" {
		[]map[string]string{e.files, e.absent}[e.IntN(2)][name] = content
	}
	return name
}

func (e *editedEstate) someSet(dir string) string {
	dir = fmt.Sprintf("%s/%d", dir, e.IntN(2))
	e.files[dir+"/a.txt"], e.files[dir+"/a.md"], e.absent[dir+"/b.txt"] = marker, marker, marker
	return dir
}

// pick returns what n of the makers make.
func (e *editedEstate) pick(n int, makers ...func() string) string {
	var made []string
	for _, i := range e.Perm(len(makers))[:n] {
		made = append(made, makers[i]())
	}
	return strings.Join(made, ",\n")
}

func resourceOf(name, input string) string {
	return fmt.Sprintf("resource \"terraform_data\" %q {\ninput = [%s]\n}\n", name, input)
}

func (e *editedEstate) addModule(i int) {
	dir := fmt.Sprint("modules/m", i)
	beside := func(name string) string { return "${path.module}/.." + strings.TrimPrefix(name, "modules") }
	reads := e.pick(2,
		func() string { return `file("` + beside(e.someFile(dir+"/data", marker)) + `")` },
		func() string { return `templatefile("` + beside(e.someFile("modules/common", marker)) + `", {})` },
		func() string { return `try(file("` + beside(e.perhaps("modules/optional", marker)) + `"), "")` },
		func() string {
			return fmt.Sprintf(`[for f in fileset("%s", "*.txt") : file("%[1]s/${f}")]`, beside(e.someSet("modules/sets")))
		},
	)
	code := resourceOf("all", `"MARKER", var.root, var.given, var.from_file, `+reads)
	for _, name := range []string{"root", "given", "from_file"} {
		code += fmt.Sprintf("variable %q { default = \"\" }\n", name)
	}
	if called := i + 1 + e.IntN(2); called < editedModules {
		code += fmt.Sprintf("module \"called\" { source = \"../m%d\" }\n", called)
	}
	e.files[dir+"/main.tf"] = code
	e.perhaps(dir+"/extra.tf", resourceOf("extra", `"MARKER"`))
}

// addUnit writes a unit to dir. It runs in a directory under parent.
func (e *editedEstate) addUnit(dir, parent, values string) {
	fromTop := func(name string) string { return `"${get_repo_root()}/` + name + `"` }
	reads := e.pick(3,
		func() string { return "file(" + fromTop(e.someFile("shared", marker)) + ")" },
		func() string { return "fileexists(" + fromTop(e.perhaps("shared/flag", marker)) + ")" },
		func() string {
			e.files["shared/inner"] = marker
			return "templatefile(" + fromTop(e.someFile("texts", `MARKER ${file("${top}/shared/inner")}`)) + ", { top = get_repo_root() })"
		},
		func() string {
			set := e.someSet("sets")
			return fmt.Sprintf(`[for f in fileset(%s, "*.txt") : file(%s)]`, fromTop(set), fromTop(set+"/${f}"))
		},
		func() string {
			e.perhaps(parent+"/env.hcl", e.files["env.hcl"])
			return `read_terragrunt_config(find_in_parent_folders("env.hcl")).locals.name`
		},
		func() string {
			e.files["outputs/mock"] = marker
			return "file(" + fromTop("outputs/${dependency.base.outputs.name}") + ")"
		},
	)
	const variables = `from_file = "MARKER"`
	varFile := e.pick(1,
		func() string { return "required_var_files = [" + fromTop(e.someFile("vars", variables)) + "]" },
		func() string {
			return "optional_var_files = [" + fromTop(e.perhaps(parent+"/env.tfvars", variables)) + "]"
		},
		func() string {
			return `arguments = ["-var-file=${get_repo_root()}/` + e.someFile("vars", variables) + `"]`
		},
	)
	// The last two modules are no unit's source, which would then call itself.
	call := fmt.Sprintf(`module "own" { source = "../m%d" }`, editedModules-1-e.IntN(2))
	generate := e.pick(1,
		func() string { return "# " + e.perhaps(dir+"/own.tf", call+"\n"+resourceOf("own", `"MARKER"`)) },
		func() string {
			return "generate \"call\" {\npath = \"call.tf\"\nif_exists = \"overwrite\"\ncontents = <<EOT\n" + call + "\nEOT\n}"
		},
	)
	e.files[dir+"/terragrunt.hcl"] = fmt.Sprintf(`include "root" { path = find_in_parent_folders("root.hcl") }
terraform {
  source = "${get_repo_root()}/modules//m%d"
  extra_arguments "variables" {
    commands = ["plan"]
    %s
  }
}
dependency "base" {
  config_path  = "${get_repo_root()}/live/base"
  skip_outputs = true
  mock_outputs = { name = "mock" }
}
%s
inputs = { given = jsonencode(["MARKER", %s, %s]) }
`, e.IntN(editedModules-2), varFile, generate, values, reads)
}

func marked(name, content, version string) string {
	return strings.ReplaceAll(content, marker, name+"@"+version)
}

// before returns the files as they are first committed.
func (e *editedEstate) before() map[string]string {
	files := map[string]string{}
	for name, content := range e.files {
		files[name] = marked(name, content, "old")
	}
	return files
}

// changes edits, deletes or adds each file. It deletes no unit, which could then not be planned.
func (e *editedEstate) changes() []fileChange {
	var changes []fileChange
	for _, name := range slices.Sorted(maps.Keys(e.files)) {
		change := fileChange{name: name}
		if e.IntN(3) > 0 || strings.HasPrefix(path.Base(name), "terragrunt.") {
			change.content = marked(name, e.files[name], "new")
		}
		changes = append(changes, change)
	}
	for _, name := range slices.Sorted(maps.Keys(e.absent)) {
		changes = append(changes, fileChange{name, marked(name, e.absent[name], "new")})
	}
	return changes
}
