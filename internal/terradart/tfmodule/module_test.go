package tfmodule

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

func TestParseRefuses(t *testing.T) {
	local := func(expr string) string { return "locals {\n  a = " + expr + "\n}" }
	for name, c := range map[string]struct{ source, want string }{
		"bad syntax":             {"resource \"a\" \"b\" {\n  x = \n}", "main.tf:2:7: Invalid expression"},
		"an argument at the top": {"region = 1", "main.tf:1:1: Unexpected argument"},
		"a missing label":        {`resource "a" {}`, "main.tf:1:1: Wrong labels; a resource block has 2"},
		"a name with a space":    {`variable "a b" {}`, `main.tf:1:1: Invalid name "a b"`},
		"a duplicate":            {"variable \"a\" {}\nvariable \"a\" {}", "main.tf:2:1: Duplicate variable.a"},
		"a block among locals":   {"locals {\n  a {}\n}", "main.tf:2:3: Unexpected a block"},
		"UTF-16":                 {"\xff\xfel\x00", "main.tf:1:1: The text is not UTF-8"},
		"deep brackets":          {local(strings.Repeat("[", 100)), "nest deeper than 100"},
		"brackets just within":   {local(strings.Repeat("[", 99) + strings.Repeat("]", 99)), ""},
		"a chain of operators":   {local(strings.Repeat("!", 500_000) + "a"), "more than 10000 operators"},
		"a long heredoc":         {local("<<A\n" + strings.Repeat("x\n", 10_001) + "A"), "lines of text"},
		"a long list":            {local("[" + strings.Repeat("-1,", 20_000) + "]"), ""},
		"many blocks":            {strings.Repeat("moved {\n  to = a.b\n}\n", 20_000), ""},
		"a huge number":          {local("1e1000"), "more than 999 digits"},
		"a large number":         {local("1e999"), ""},
		"bad JSON":               {"{\n  \"a\": }", "main.tf.json:2:"},
		"a bad JSON template":    {`{"locals": {"a": "${"}}`, "main.tf.json:1:"},
		"deep JSON":              {`{"a": ` + strings.Repeat("[", 100_000), "nest deeper than 100"},
		"deep, broken JSON":      {strings.Repeat(`{"a":],"b":`, 90_000), "invalid JSON at byte 5"},
		"brackets in JSON text":  {`{"locals": {"a": "\"` + strings.Repeat("[", 200) + `"}}`, ""},
		"a deep JSON template":   {`{"locals": {"a": "${` + strings.Repeat("(", 200) + `"}}`, "nest deeper than 100"},
		"a JSON string as block": {`{"resource": "a"}`, "an object is needed"},
	} {
		_, problems := Parse(c.source, c.source[0] == '{')
		if got := strings.Join(problems, "\n"); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %.200q, want %q", name, got, c.want)
		}
	}
}

func resolveValue(t *testing.T, expr string) (Value, error) {
	t.Helper()
	module, problems := Parse("output \"o\" {\ncount = 1\nvalue = "+expr+"\n}", false)
	if problems != nil || len(module.Blocks) != 1 {
		t.Skip(problems)
	}
	_, instances, _ := module.Blocks[0].Instances()
	body, err := new(Resolver).Body(module.Blocks[0], instances[0])
	return body.Get("value"), err
}

func TestResolvingIsBounded(t *testing.T) {
	module, _ := Parse(fmt.Sprintf("resource \"a\" \"b\" {\nfor_each = {k = %q}\nv = [%s]\n}", strings.Repeat("x", 100_000), strings.Repeat("each.value,", 1000)), false)
	_, instances, _ := module.Blocks[0].Instances()
	if _, err := new(Resolver).Body(module.Blocks[0], instances[0]); !errors.Is(err, ErrTooLarge) {
		t.Errorf("100 MB of text gave %v", err)
	}
	if value, _ := resolveValue(t, `"1e99999999" + 1`); value.Kind != Expression {
		t.Errorf("a huge number was computed: %.20s", value.Text)
	}
}

func evaluate(expr hclsyntax.Expression, problems hcl.Diagnostics, withCount bool) (cty.Value, bool) {
	if problems.HasErrors() {
		return cty.NilVal, false
	}
	row := cty.ObjectVal(map[string]cty.Value{"b": cty.TupleVal([]cty.Value{cty.StringVal("p"), cty.StringVal("q")})})
	context := &hcl.EvalContext{
		Variables: map[string]cty.Value{"var": cty.ObjectVal(map[string]cty.Value{
			"n": cty.NumberIntVal(2), "s": cty.StringVal("{s"), "rows": cty.TupleVal([]cty.Value{row, row}),
		})},
		Functions: map[string]function.Function{"max": stdlib.MaxFunc, "upper": stdlib.UpperFunc},
	}
	if withCount {
		context.Variables["count"] = cty.ObjectVal(map[string]cty.Value{"index": cty.Zero})
	}
	value, problems := expr.Value(context)
	return value, !problems.HasErrors()
}

func evaluateTemplate(text string) (cty.Value, bool) {
	expr, problems := hclsyntax.ParseTemplate([]byte(text), "", hcl.InitialPos)
	return evaluate(expr, problems, false)
}

// An expression means the same after it is rewritten, both as HCL and as a string of Terraform JSON.
func FuzzExpression(f *testing.F) {
	for _, expr := range []string{
		`var.n - (count.index - 1) * -var.n`, `!(var.n > 1 && true) ? "a" : "b${count.index}"`, `max([1, var.n]...)`, `"${var.n}"`, `"${""}${var.n}"`,
		`var.rows.*.b[0]`, `var.rows[*].b[0]`, `var.rows[*].b[*]`, `var.rows[count.index].b.1`, `[for count in [{index = 7}] : count.index]`,
		`{for i, r in var.rows : "k" => i... if i >= count.index}`, `{(var.s) = 1, a = 2, "b c" = null, 3 = 4}`, `{a = 1, a = 2}`,
		`"%{if var.n > 1}${var.n}%{endif}"`, `"%{for r in var.rows~} ${r.b[0]}$%{endfor}"`, `"\u0024${var.s}$${a}%%{b}"`,
		"upper(<<-A\n  a ${var.s}\n    \"b\"\\\n  A\n)", "[\n  1, # one\n  0.1 + 0.2,\n]", `true ? [1] : []`,
	} {
		f.Add(expr)
	}
	f.Fuzz(func(t *testing.T, source string) {
		// The oracle has none of the limits of the code under test.
		if len(source) > 200 || strings.ContainsAny(source, "E") || strings.Count(source, "for") > 4 || strings.Contains(source, "e9") {
			return
		}
		value, err := resolveValue(t, source)
		expr, problems := hclsyntax.ParseExpression([]byte(source+"\n"), "", hcl.InitialPos)
		want, ok := evaluate(expr, problems, true)
		if !ok || err != nil {
			return
		}
		template, parts := "", value.Parts()
		for i, part := range parts {
			template += part.Template(i == len(parts)-1)
		}
		for _, text := range []string{template, "${" + value.HCL() + "}"} {
			if got, ok := evaluateTemplate(text); !ok || !got.RawEquals(want) && !got.Equals(want).RawEquals(cty.True) {
				t.Errorf("%s became %s: got %#v, want %#v", source, text, got, want)
			}
		}
	})
}

func FuzzText(f *testing.F) {
	for _, text := range []string{"", "${a}", "$${a}", "$$${~", "%{", "%$", "a$", "$\n{", "\ufeff$\r", "a\r\n\rb", `"\$"`, "$\u0301"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		value := Value{Kind: String, Text: cty.NormalizeString(text)}
		for template, want := range map[string]string{
			value.Template(true):                                       text,
			value.Template(false) + "${var.s}":                         text + "{s",
			"${var.s}" + value.Template(true):                          "{s" + text,
			"${" + Quote(value.Text) + "}":                             text,
			`${"` + escape(value.Text, false) + `${var.s}${""}` + `"}`: text + "{s",
		} {
			if got, ok := evaluateTemplate(template); !ok || !got.RawEquals(cty.StringVal(want)) {
				t.Errorf("%q gives %#v, not %q", template, got, want)
			}
		}
	})
}
