package history

import (
	"fmt"
	"strings"
)

// source is where a unit has its module.
type source int

const (
	inline source = iota
	wholeDirectory
	// subdirectory is named after a //, and calls a module beside it.
	subdirectory
)

// channel is the way in which a value reaches a variable.
type channel int

const (
	input channel = iota
	heredoc
	environment
	argument
	requiredFile
	optionalFile
	generatedFile
	commandArguments
	hookFile
	applyHookFile
)

// edgeKind is what a unit takes from one that it follows.
type edgeKind int

const (
	outputs edgeKind = iota
	orderOnly
	moduleFileLookup
	configFileLookup
	remoteStateLookup
)

const mocksForDestroy = `["plan", "destroy"]`

type edge struct {
	to   *unit
	kind edgeKind
	// strategy is empty for a dependency without mocks, and commands if all may use them.
	strategy, commands string
}

type unit struct {
	name   string
	source source
	crlf   bool
	// hidden adds hidden files, a directory that holds only one, and a link that leads nowhere.
	hidden bool
	// notes generates a file in the unit's own directory.
	notes bool
	// extra adds a file of code and one of data.
	extra bool
	// habit has the plan written to a file, as for an apply by hand.
	habit   bool
	values  [2]string
	channel [2]channel
	edges   []edge
}

// unitText collects the parts of one unit.
type unitText struct {
	blocks, terraform, inputs, module string
	// seen are the module's expressions for what it takes from other units.
	seen, after []string
	// files lie in the unit's directory.
	files map[string]string
}

const varCommands = "get_terraform_commands_that_need_vars()"

func (e *estate) writeUnit(t Tree, u *unit, dir string) {
	text := &unitText{files: map[string]string{}, inputs: "world = \"${get_repo_root()}/.world\"\n"}
	for i, name := range []string{"a", "b"} {
		text.addValue(u.channel[i], name, u.values[i])
	}
	for i, d := range u.edges {
		e.addEdge(text, fmt.Sprint("up", i), d)
	}
	if text.after != nil {
		text.blocks += fmt.Sprintf("dependencies { paths = [%s] }\n", strings.Join(text.after, ", "))
	}
	if u.notes {
		text.blocks += generate("notes", "${get_terragrunt_dir()}/notes.txt", u.values[0])
	}
	if u.habit {
		text.terraform += extraArguments("saved", `["plan"]`, `arguments = ["-out", "saved.tfplan", "-detailed-exitcode"]`)
		text.terraform += extraArguments("quiet", `["apply", "destroy"]`, `arguments = ["-auto-approve", "-compact-warnings", "-lock-timeout=1m"]`)
	}
	module := e.placeModule(t, u, text, dir)
	e.writeModule(t, u, text, module)

	text.files["terragrunt.hcl"] = "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }\n" +
		text.blocks + "terraform {\n" + text.terraform + "}\ninputs = {\n" + text.inputs + "}\n"
	for name, content := range text.files {
		if u.crlf {
			content = strings.ReplaceAll(content, "\n", "\r\n")
		}
		t.Files[dir+"/"+name] = content
	}
	if u.hidden {
		// A shallow merge keeps only the included file's lists.
		t.Files[dir+"/terragrunt.hcl"] = strings.Replace(t.Files[dir+"/terragrunt.hcl"], `{ path = find_in_parent_folders("root.hcl") }`,
			"{\npath = find_in_parent_folders(\"root.hcl\")\nmerge_strategy = \"deep\"\n}", 1)
	}
}

func (text *unitText) addValue(c channel, name, value string) {
	assignment := fmt.Sprintf("%s = %q", name, value)
	writing := func(commands string) string {
		return fmt.Sprintf("before_hook %q {\ncommands = [%s]\nexecute = [\"sh\", \"-c\", %q]\n}\n", name, commands, "echo '"+assignment+"' > "+name+".auto.tfvars")
	}
	switch c {
	case input:
		text.inputs += assignment + "\n"
	case heredoc:
		text.inputs += fmt.Sprintf("%s = <<-EOT\n  %s\n    indented\n  EOT\n", name, value)
	case environment:
		text.inputs += name + " = \"outranked\"\n"
		text.terraform += extraArguments(name, varCommands, fmt.Sprintf("env_vars = { TF_VAR_%s }", assignment))
	case argument:
		text.terraform += extraArguments(name, varCommands, fmt.Sprintf("arguments = [\"-var\", %q]", name+"="+value))
	case requiredFile:
		text.files[name+".tfvars"] = assignment + "\n"
		text.terraform += extraArguments(name, varCommands, fmt.Sprintf(`required_var_files = ["${get_terragrunt_dir()}/%s.tfvars"]`, name))
	case optionalFile:
		text.files[name+".tfvars.json"] = fmt.Sprintf("{%q: %q}\n", name, value)
		text.terraform += extraArguments(name, varCommands, fmt.Sprintf(`optional_var_files = ["${get_terragrunt_dir()}/%s.tfvars.json", "${get_terragrunt_dir()}/absent.tfvars"]`, name))
	case generatedFile:
		text.blocks += generate(name, name+".auto.tfvars", assignment)
	case commandArguments:
		text.terraform += extraArguments(name, `["apply"]`, fmt.Sprintf("env_vars = { TF_CLI_ARGS_apply = %q }", "-var '"+name+"="+value+"'"))
	case hookFile:
		text.terraform += writing(`"plan", "apply", "destroy"`)
	case applyHookFile:
		text.terraform += writing(`"apply"`)
	}
}

func (e *estate) addEdge(text *unitText, name string, d edge) {
	if d.kind != outputs {
		text.after = append(text.after, `"../`+d.to.name+`"`)
	}
	if d.kind == orderOnly {
		return
	}
	seen := "var." + name
	text.module += fmt.Sprintf("variable %q { default = \"\" }\n", name)
	switch d.kind {
	case moduleFileLookup:
		seen = fmt.Sprintf(`file("${var.world}/%s")`, d.to.name)
	case configFileLookup:
		text.inputs += fmt.Sprintf("%s = file(\"${get_repo_root()}/.world/%s\")\n", name, d.to.name)
	case remoteStateLookup:
		text.module += fmt.Sprintf("data \"terraform_remote_state\" %q {\nbackend = \"local\"\nconfig = { path = \"${var.world}/../.state/%s/default/terraform.tfstate\" }\n}\n", name, e.dirOf(d.to))
		seen = "data.terraform_remote_state." + name + ".outputs.id"
	default:
		text.blocks += dependencyBlock(name, d)
		reads := "${dependency.NAME.outputs.id}/${dependency.NAME.outputs.groups.web.id}"
		if e.newOutput {
			reads += "/${dependency.NAME.outputs.added}"
		}
		text.inputs += fmt.Sprintf("%s = \"%s\"\n", name, strings.ReplaceAll(reads, "NAME", name))
	}
	text.seen = append(text.seen, seen)
}

func dependencyBlock(name string, d edge) string {
	block := fmt.Sprintf("dependency %q {\nconfig_path = \"../%s\"\n", name, d.to.name)
	if d.strategy != "" {
		block += `mock_outputs = { id = "mock", added = "mock", unread = "mock", groups = { web = { id = "mock" }, other = { id = "mock" } } }` + "\n"
		block += fmt.Sprintf("mock_outputs_merge_strategy_with_state = %q\n", d.strategy)
		if d.commands != "" {
			block += "mock_outputs_allowed_terraform_commands = " + d.commands + "\n"
		}
	}
	return block + "}\n"
}

// placeModule returns the directory of the unit's module.
func (e *estate) placeModule(t Tree, u *unit, text *unitText, dir string) string {
	module := "modules/" + u.name
	switch u.source {
	case wholeDirectory:
		text.terraform += fmt.Sprintf("source = \"${get_repo_root()}/%s\"\n", module)
	case subdirectory:
		up := strings.Repeat("../", strings.Count(e.dirOf(u), "/")+1)
		text.terraform += fmt.Sprintf("source = \"%smodules//%s\"\n", up, u.name)
		t.Files["modules/label/main.tf"] = "output \"text\" { value = \"label\" }\n"
		text.module += "module \"label\" { source = \"../label\" }\n"
		text.seen = append(text.seen, "module.label.text")
	default:
		module = dir
	}
	return module
}

func (e *estate) writeModule(t Tree, u *unit, text *unitText, module string) {
	check := "true"
	t.Files[module+"/data/kept.txt"] = "kept"
	if u.hidden {
		t.Files[module+"/data/.wanted"], t.Files[module+"/data/.unwanted"] = "wanted", "unwanted"
		t.Files[module+"/data/dropped.log"], t.Files[module+"/build/.gitkeep"] = "dropped", ""
		text.terraform += "include_in_copy = [\"**/.wanted\"]\nexclude_from_copy = [\"**/*.log\"]\n"
		check = "test -d build"
		if !e.stack {
			t.Links[module+"/.#main.tf"] = "editor@host.1"
		}
	}
	if u.extra {
		t.Files[module+"/extra.tf"], t.Files[module+"/data/extra.txt"] = "resource \"terraform_data\" \"extra\" {}\n", "extra"
	}
	if e.backend == partial || e.backend == fromInitArguments {
		text.module += "terraform {\nbackend \"local\" {}\n}\n"
	}
	if e.encryption == keyInModule {
		text.module += encrypted(`"` + Passphrase + `"`)
	}
	if e.newOutput {
		text.module += "output \"added\" { value = \"added-${var.a}\" }\n"
	}
	t.Files[module+"/main.tf"] = text.module + fmt.Sprintf(mainModule, u.name, strings.Join(text.seen, ", "), check)
}

// mainModule keeps all that it sees in its state, and leaves its id in a file for others to look up.
const mainModule = `
variable "world" {}
variable "a" { default = "default" }
variable "b" { default = "default" }
locals {
  seen = [%[2]s]
  id   = "%[1]s-${terraform.workspace}-${md5(jsonencode([var.a, var.b, local.seen]))}"
}
resource "terraform_data" "main" {
  input            = { a = var.a, seen = local.seen, files = sort(fileset("${path.module}/data", "{*.txt,*.log,.*wanted}")) }
  triggers_replace = local.id
  provisioner "local-exec" {
    command     = "%[3]s && mkdir -p \"$WORLD\" && printf %%s \"$ID\" > \"$WORLD/%[1]s\""
    environment = { WORLD = var.world, ID = local.id }
  }
}
# Only the apply can work this out, so it shows which value the apply has.
resource "terraform_data" "late" { input = "${length(terraform_data.main.id)}/${var.b}" }
output "id" { value = local.id }
output "groups" { value = { web = { id = "web-${local.id}" } } }
`
