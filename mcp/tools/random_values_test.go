package tools

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// dice makes every choice of a random estate, so that a seed names one.
type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func (d dice) oneOf(choices ...string) string { return choices[d.IntN(len(choices))] }

// someOf keeps each choice with the given chance, and shuffles them.
func (d dice) someOf(percent int, choices ...string) []string {
	var kept []string
	for _, i := range d.Perm(len(choices)) {
		if d.chance(percent) {
			kept = append(kept, choices[i])
		}
	}
	return kept
}

// grammar gives the spellings of each kind of expression. <kind> stands for
// another expression. The first spellings of a kind hold none that nest.
var grammar = map[string]struct{ flat, nested []string }{
	"string": {
		flat: []string{
			`"a"`, `"eu-west-1"`, `""`, `"two words"`, `" padded "`, `"é日本🙂"`, `"e\u0301"`, `"<a&b>"`, `"quote\" back\\"`, `"line\nbreak\t"`,
			`"$${literal}"`, `"%%{literal}"`, `"$HOME"`, `"true"`, `"007"`, `"a,b/c.d"`, `"null"`, `"# no comment"`, `"{\"a\":1}"`,
			`get_terragrunt_dir()`, `get_original_terragrunt_dir()`, `get_repo_root()`, `get_path_from_repo_root()`, `get_path_to_repo_root()`,
			`get_platform()`, `get_terraform_command()`, `get_env("UNSET", "fallback")`, `find_in_parent_folders("none.hcl", "fallback")`,
			`find_in_parent_folders("data.yaml")`, `file(find_in_parent_folders("data.yaml"))`, `get_terragrunt_source_cli_flag()`,
		},
		nested: []string{
			`"${<string>}-${<number>}"`, `"x${<bool>}"`, `"%{ if <bool> }${<string>}%{ else }no%{ endif }"`, `"%{ for s in <list> ~} ${s},%{ endfor }"`,
			`(<bool> ? <string> : <string>)`, `upper(<string>)`, `lower(<string>)`, `title(<string>)`, `trimspace(<string>)`, `chomp(<string>)`,
			`strrev(<string>)`, `basename(<string>)`, `dirname(<string>)`, `md5(<string>)`, `sha1(<string>)`, `sha256(<string>)`, `base64encode(<string>)`,
			`urlencode(<string>)`, `indent(2, <string>)`, `substr(<string>, 1, 3)`, `replace(<string>, "a", <string>)`, `replace(<string>, "/[a-e]+/", "<$0>")`,
			`trimprefix(<string>, "e")`, `trim(<string>, " a")`, `join(<string>, <list>)`, `format("%s=%05.1f %q", <string>, <number>, <string>)`,
			`format("%v", <any>)`, `jsonencode(<any>)`, `yamlencode(<any>)`, `tostring(<number>)`, `coalesce(<string>, "z")`, `lookup(<map>, "a", <string>)`,
			`try(<list>[1], "none")`, `try(<map>.b, "none")`, `try(regex("[a-z]+", <string>), "none")`, `element(concat(<list>, ["z"]), 3)`,
			`cidrsubnet("10.0.0.0/8", 8, length(<list>))`, `uuidv5("dns", <string>)`, `formatdate("DD MMM YY", timeadd("2020-02-28T23:00:00Z", "${length(<list>)}h"))`,
			`templatefile(find_in_parent_folders("list.tpl"), { items = <list> })`,
		},
	},
	"number": {
		flat: []string{`0`, `1`, `-3`, `2.5`, `0.1`, `1e3`, `65535`, `4294967296`, `9007199254740993`},
		nested: []string{
			`(<number> + <number>)`, `(<number> * 3)`, `(<number> / 7)`, `(<number> % 4)`, `length(<string>)`, `length(<list>)`, `length(<map>)`,
			`max(<number>, <number>)`, `floor(<number>)`, `abs(<number>)`, `sum([<number>, 1])`, `try(tonumber(<string>), -1)`, `try(index(<list>, "a"), -1)`,
		},
	},
	"bool": {
		flat: []string{`true`, `false`, `fileexists("terragrunt.hcl")`, `constraint_check("1.2.3", "~> 1.2")`},
		nested: []string{
			`!<bool>`, `(<bool> && <bool>)`, `(<bool> || <bool>)`, `(<string> == <string>)`, `(<number> < <number>)`, `contains(<list>, "a")`, `can(<map>.a)`,
			`startswith(<string>, "e")`, `endswith(<string>, <string>)`, `strcontains(<string>, " ")`, `alltrue([<bool>, <bool>])`, `anytrue([<bool>])`,
		},
	},
	"list": {
		flat: []string{`[]`, `["a"]`, `["b", "a", "b"]`, `get_terraform_commands_that_need_vars()`, `get_terraform_commands_that_need_locking()`},
		nested: []string{
			`[<string>, <string>]`, `concat(<list>, <list>)`, `flatten([<list>, [<list>]])`, `distinct(<list>)`, `compact(<list>)`, `sort(<list>)`, `reverse(<list>)`,
			`split(",", <string>)`, `keys(<map>)`, `values(<map>)`, `[for s in <list> : upper(s) if s != "a"]`, `[for k, v in <map> : "${k}=${v}"]`,
			`formatlist("%s!", <list>)`, `tolist(setunion(<list>, ["a"]))`, `regexall("[a-z]", <string>)`, `[{ n = <string> }, { n = "z" }][*].n`,
		},
	},
	"map": {
		flat: []string{`{}`, `{ a = "1" }`, `{ b = "2", "c.d" = "3" }`, `yamldecode(file(find_in_parent_folders("data.yaml"))).tags`},
		nested: []string{
			`{ a = <string>, b = <string> }`, `{ (<string>) = <string> }`, `merge(<map>, <map>)`, `tomap(<map>)`, `zipmap(["a", "z"], [<string>, <string>])`,
			`{ for s in distinct(<list>) : s => upper(s) }`, `jsondecode(jsonencode(<map>))`,
		},
	},
	"any": {
		flat: []string{`null`, `yamldecode(file(find_in_parent_folders("data.yaml")))`, `jsondecode(read_tfvars_file(find_in_parent_folders("data.tfvars")))`},
		nested: []string{
			`<string>`, `<string>`, `<number>`, `<bool>`, `<list>`, `<list>`, `<map>`, `<map>`, `{ a = <any>, b = <any> }`, `{ a = <any>, b = <any> }`, `[<any>, <any>]`,
			`toset(<list>)`, `range(3)`, `chunklist(<list>, 2)`, `setproduct(["a", "b"], ["c"])`, `{ for s in <list> : length(s) => s... }`,
		},
	},
}

// grammarFiles lie at the top of every random estate.
var grammarFiles = map[string]string{
	"data.yaml":   "tags: {a: one, team: \"é: x\"}\nsizes: [1, 2.50, 0x10]\nnothing: ~\nday: 2020-01-02\nswitch: on\n",
	"data.tfvars": "zones = [\"a\", \"b\"]\nlimits = { cpu = 0.5 }\n",
	"list.tpl":    "%{ for i, item in items ~}\n${i}: ${item}\n%{ endfor ~}\n",
}

// expressions writes well-typed expressions from the grammar and from the references in scope.
type expressions struct {
	dice
	references map[string][]string
}

func (e expressions) declare(kind, reference string) {
	e.references[kind] = append(e.references[kind], reference)
	if kind != "any" {
		e.declare("any", reference)
	}
}

func (e expressions) of(kind string, depth int) string {
	switch {
	case len(e.references[kind]) > 0 && e.chance(35):
		return e.oneOf(e.references[kind]...)
	case depth <= 0 || e.chance(20):
		return e.oneOf(grammar[kind].flat...)
	}
	return e.fillTo(e.oneOf(grammar[kind].nested...), depth-1)
}

// fill replaces each <kind> in template.
func (e expressions) fill(template string) string { return e.fillTo(template, 2) }

func (e expressions) fillTo(template string, depth int) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(template, "<")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		kind, rest, _ := strings.Cut(after, ">")
		if _, ok := grammar[kind]; ok {
			out.WriteString(e.of(kind, depth))
			template = rest
		} else {
			out.WriteString("<")
			template = after
		}
	}
}

// settings writes the required lines and about half of the optional ones.
func (e expressions) settings(header string, required []string, optional ...string) string {
	return e.fill(fmt.Sprintf("%s {\n%s\n}\n", header, strings.Join(append(e.someOf(100, required...), e.someOf(45, optional...)...), "\n")))
}

// randomLocals writes locals that refer to one another, in no order, and declares them.
func (e expressions) randomLocals(lines ...string) (block string, kinds map[string]string) {
	kinds = map[string]string{}
	for i := range e.IntN(6) {
		name, kind := fmt.Sprintf("l%d", i), e.oneOf("string", "string", "number", "bool", "list", "map", "any")
		lines, kinds[name] = append(lines, name+" = "+e.of(kind, 3)), kind
		e.declare(kind, "local."+name)
	}
	if len(lines) == 0 && e.chance(70) {
		return "", nil
	}
	return "locals {\n" + strings.Join(e.someOf(100, lines...), "\n") + "\n}\n", kinds
}
