package tools

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// randomEstate is a tree of configuration that is nearly always valid. It keeps
// clear of most of the differences that docs/conformance.md lists.
type randomEstate struct {
	dice
	files map[string]string
	// command is the one to order the units for.
	command string
	// units each depend only on those before them.
	units []string
	// locals gives the kind of each local of the shared files.
	locals map[string]map[string]string
	// inputs are those that any file may set. Each keeps to one kind, as in real estates.
	inputs []string
}

func newRandomEstate(seed uint64) *randomEstate {
	r := &randomEstate{dice: dice{rand.New(rand.NewPCG(seed, 0))}, files: maps.Clone(grammarFiles), locals: map[string]map[string]string{}}
	r.units = r.someOf(100, "vpc", "prod/db", "prod/app", "prod/eu/app", "dev/app", "dev/two words", "dev/ünï", "prod/app/job", "dev/.hidden", "10")[:3+r.IntN(3)]
	r.units = append([]string{"base"}, r.units...)
	r.files["base/terragrunt.hcl"], r.command = "", r.oneOf("plan", "apply", "destroy")

	for _, name := range []string{"a", "b", `"a-b c"`} {
		r.inputs = append(r.inputs, name+" = <"+r.oneOf("string", "number", "bool", "list", "map")+">")
	}

	e := r.scope()
	block, kinds := e.randomLocals()
	r.files["lib/common.hcl"], r.locals["lib/common.hcl"] = block+e.fill("inputs = { a = <any> }\n"), kinds
	for _, name := range []string{"root.hcl", "env.hcl"} {
		r.files[name] = r.sharedFile(name)
	}
	for i, unit := range r.units[1:] {
		if r.chance(8) {
			r.files[unit+"/terragrunt.hcl.json"] = r.jsonUnit(unit)
			r.units[i+1] = "base" // Terragrunt 1.0.6 finds no such unit, so none depends on it
		} else {
			r.files[unit+"/terragrunt.hcl"] = r.unitFile(unit, r.units[:i+1])
		}
	}
	return r
}

func (r *randomEstate) scope() expressions {
	return expressions{dice: r.dice, references: map[string][]string{}}
}

func (r *randomEstate) declareLocals(e expressions, prefix, file string) {
	for _, name := range slices.Sorted(maps.Keys(r.locals[file])) {
		e.declare(r.locals[file][name], prefix+".locals."+name)
	}
}

func (r *randomEstate) sharedFile(name string) string {
	e := r.scope()
	for _, function := range []string{"path_relative_to_include", "path_relative_from_include", "get_parent_terragrunt_dir"} {
		e.declare("string", function+"()")
	}
	owner := strings.TrimSuffix(name, ".hcl")
	parts := r.features(e, owner)
	block, kinds := r.localsWithRead(e)
	r.locals[name] = kinds
	if r.chance(20) {
		parts = append(parts, r.dependency(e, "base", "${get_repo_root()}/base", "true"))
	} else if r.chance(15) {
		parts = append(parts, "dependencies {\npaths = [\"${get_repo_root()}/base\"]\n}\n")
	}
	return strings.Join(r.someOf(100, slices.Concat(parts, []string{block}, r.body(e, owner))...), "")
}

func (r *randomEstate) localsWithRead(e expressions) (string, map[string]string) {
	if r.chance(70) {
		return e.randomLocals()
	}
	const read = `read_terragrunt_config(find_in_parent_folders("lib/common.hcl"))`
	r.declareLocals(e, "local.common", "lib/common.hcl")
	e.declare("any", read+".inputs")
	e.declare("map", `read_terragrunt_config("none.hcl", { inputs = { a = "default" } }).inputs`)
	return e.randomLocals("common = " + read)
}

func (r *randomEstate) unitFile(unit string, earlier []string) string {
	e := r.scope()
	if r.chance(20) {
		r.files[unit+"/terragrunt.values.hcl"] = "name = " + r.oneOf(`"v"`, `upper("é")`) + "\nsizes = { a = [1, null] }\n"
		e.declare("string", "values.name")
		e.declare("any", "values.sizes")
	}
	var parts, includes []string
	for _, label := range r.someOf(60, "root", "env") {
		include := fmt.Sprintf("include %q {\npath = find_in_parent_folders(\"%s.hcl\")\n", label, label)
		if strategy := r.oneOf("", "shallow", "deep", "deep", "no_merge"); strategy != "" {
			include += fmt.Sprintf("merge_strategy = %q\n", strategy)
		}
		if r.chance(40) {
			include += "expose = true\n"
			r.declareLocals(e, "include."+label, label+".hcl")
		}
		e.declare("string", fmt.Sprintf("path_relative_to_include(%q)", label))
		includes = append(includes, include+"}\n")
	}
	parts = append(parts, r.features(e, "unit")...)
	block, _ := r.localsWithRead(e)
	relative := func(target string) string {
		rel, _ := filepath.Rel(unit, target)
		return r.oneOf(rel, rel, rel+"/", "${get_terragrunt_dir()}/"+rel)
	}
	var paths []string
	for _, target := range r.someOf(20, earlier...) {
		paths = append(paths, `"`+relative(target)+`"`)
	}
	if paths != nil {
		parts = append(parts, "dependencies {\npaths = ["+strings.Join(paths, ", ")+"]\n}\n")
	}
	for _, target := range r.someOf(35, slices.Compact(slices.Sorted(slices.Values(earlier)))...) {
		label, enabled := fmt.Sprintf("d%d", slices.Index(earlier, target)), r.oneOf("true", "false")
		if target == "base" {
			label, enabled = target, "true" // as in the shared files, so that the blocks merge
		}
		parts = append(parts, r.dependency(e, label, relative(target), enabled))
	}
	return strings.Join(r.someOf(100, slices.Concat(includes, parts, []string{block}, r.body(e, "unit"))...), "")
}

func (r *randomEstate) features(e expressions, owner string) []string {
	var blocks []string
	for _, kind := range r.someOf(15, "string", "bool", "map", "list") {
		name := r.oneOf(kind, owner+kind, owner+kind)
		blocks = append(blocks, fmt.Sprintf("feature %q {\ndefault = %s\n}\n", name, r.oneOf(grammar[kind].flat[:3]...)))
		e.declare(kind, "feature."+name+".value")
	}
	return blocks
}

// dependency writes a block, and declares its outputs for the inputs alone.
func (r *randomEstate) dependency(e expressions, label, target, enabled string) string {
	e.references["output"] = append(e.references["output"], "dependency."+label+".outputs"+r.oneOf("", ".id", ".tags"))
	return e.settings(fmt.Sprintf("dependency %q", label),
		[]string{`config_path = "` + target + `"`, `mock_outputs = { id = <string>, tags = <map>, ` + r.oneOf("more", "other") + ` = <list> }`},
		"enabled = "+enabled, "skip_outputs = "+r.oneOf("true", "false"),
		"mock_outputs_allowed_terraform_commands = "+r.oneOf(`["render", "plan"]`, `["render"]`, `[]`),
		"mock_outputs_merge_strategy_with_state = "+r.oneOf(`"shallow"`, `"deep_map_only"`, `"no_merge"`))
}

// body writes what may refer to locals. Its sources and backends lead nowhere off the machine.
func (r *randomEstate) body(e expressions, owner string) []string {
	commands := "commands = " + r.oneOf(`["plan", "apply"]`, `["destroy"]`, `get_terraform_commands_that_need_vars()`)
	label := func(kind string) string { return fmt.Sprintf("%s %q", kind, r.oneOf("one", "two", "a b")) }
	hook := func(kind string) string {
		return e.settings(label(kind), []string{commands, `execute = ["echo", <string>]`}, "run_on_error = <bool>", "working_dir = <string>", "suppress_stdout = true", "if = <bool>")
	}
	terraform := e.settings("terraform", nil, `source = "${get_repo_root()}/modules//`+r.oneOf("app", "db")+`"`,
		`include_in_copy = [".`+owner+`"]`, `exclude_from_copy = ["`+owner+`"]`, "copy_terraform_lock_file = <bool>", hook("before_hook"), hook("after_hook"),
		e.settings(label("error_hook"), []string{commands, `execute = ["echo"]`, `on_errors = [".*"]`}, "suppress_stdout = <bool>"),
		e.settings(label("extra_arguments"), []string{commands}, "arguments = <list>", "env_vars = <map>", "optional_var_files = <list>", "required_var_files = []"))
	backend := r.oneOf(`backend = "local"`, `backend = "pg"`)
	remoteState := e.settings(r.oneOf("remote_state", "remote_state", "remote_state ="), []string{backend, "config = { path = <string>, " + owner + " = <any> }"},
		`generate = { path = "backend.tf", if_exists = "overwrite" }`, "disable_init = <bool>", "disable_dependency_optimization = <bool>")
	generate := e.settings(fmt.Sprintf("generate %q", r.oneOf(owner, owner, owner, owner, "shared")),
		[]string{`path = "` + owner + `.tf"`, "if_exists = " + r.oneOf(`"skip"`, `"overwrite"`, `"overwrite_terragrunt"`, `"error"`),
			"contents = " + r.oneOf("<string>", "<<-EOT\n    a = \"${<string>}\"\n\n      $${b}\n  EOT")},
		"disable = <bool>", "disable_signature = <bool>", `comment_prefix = "// "`, `if_disabled = "remove"`)
	failures := e.settings("errors", nil,
		e.settings(label("retry"), []string{`retryable_errors = ["^never ` + owner + `"]`, "max_attempts = " + r.oneOf("1", "3"), "sleep_interval_sec = " + r.oneOf("1", "5")}),
		e.settings(label("ignore"), []string{`ignorable_errors = ["^never ` + owner + `", "!fatal"]`}, "message = <string>", "signals = { "+owner+" = <string> }"))
	exclude := e.settings("exclude", []string{"if = <bool>", "actions = " + r.oneOf(`["all"]`, `["plan"]`, `["apply", "destroy"]`, `["all_except_output"]`)},
		"exclude_dependencies = "+r.oneOf("true", "false"), "no_run = false")
	parts := append(r.someOf(55, terraform), r.someOf(30, remoteState, generate, failures, exclude)...)
	protection := "prevent_destroy = <bool>"
	if r.command == "destroy" {
		protection = "prevent_destroy = false"
	}
	for _, attribute := range r.someOf(12, protection, `download_dir = "${get_repo_root()}/blocked/`+owner+`"`, `terraform_version_constraint = ">= 1"`,
		"iam_assume_role_session_name = <string>", "iam_assume_role_duration = 900") {
		parts = append(parts, e.fill(attribute)+"\n")
	}
	if r.chance(85) {
		inputs := append(r.someOf(50, r.inputs...), r.someOf(50, "tags = <map>", "nested = { tags = <map>, zones = <list> }", "unset = "+r.oneOf("null", `""`, `"a"`), owner+" = <any>")...)
		for i, output := range e.references["output"] {
			inputs = append(inputs, fmt.Sprintf("%s%d = %s", owner, i, output))
		}
		parts = append(parts, e.fill("inputs = {\n"+strings.Join(inputs, "\n")+"\n}\n"))
	}
	return parts
}

func (r *randomEstate) jsonUnit(unit string) string {
	e := r.scope()
	template := func(kind string) string { return "${" + e.of(kind, 2) + "}" }
	config := map[string]any{"locals": map[string]any{"a": template("string"), "b": []any{1.5, nil, "${local.a}"}}}
	e.declare("string", "local.a")
	config["inputs"] = map[string]any{"json": template("any"), "local": "${local.b}", "tags": map[string]any{"unit": unit}}
	if r.chance(50) {
		config["include"] = map[string]any{"root": map[string]any{"path": `${find_in_parent_folders("root.hcl")}`, "merge_strategy": r.oneOf("shallow", "deep")}}
	}
	if r.chance(50) {
		config["terraform"] = map[string]any{"before_hook": map[string]any{"one": map[string]any{"commands": []string{"plan"}, "execute": []string{"echo", template("string")}}}}
	}
	text, _ := json.MarshalIndent(config, "", " ")
	return string(text)
}

// filter writes one or two queries. It leaves out the forms in which
// docs/filters.md says that we differ from Terragrunt 1.0.6.
func (r *randomEstate) filter() []string {
	atom := func() string {
		unit := r.oneOf(r.units...)
		return r.oneOf("name="+path.Base(unit), "./"+unit, "{"+unit+"}", "app", "*a*", "./prod/**", "./*/*", "./**/app", "{./[a-d]*/**}",
			"type=unit", "external=false", "source=**app", "reading=root.hcl", "reading=lib/common.hcl", "reading=*.hcl")
	}
	switch r.IntN(6) {
	case 0:
		return []string{atom(), "!" + atom()}
	case 1:
		return []string{atom() + " | " + atom(), atom()}
	case 2:
		return []string{"!" + atom(), "!" + atom()}
	}
	query := atom()
	if !strings.HasPrefix(query, "source=") && !strings.HasPrefix(query, "reading=") {
		query = r.oneOf("", "", "...", "1...", "...^") + query + r.oneOf("", "...", "...1")
	}
	if !strings.Contains(query, "...") && r.chance(60) {
		query += " | " + r.oneOf("", "!") + atom()
	}
	return []string{query}
}
