package address

import (
	"fmt"
	"strings"
	"testing"
)

func TestCovers(t *testing.T) {
	for _, c := range []struct {
		pattern, instance string
		want              bool
	}{
		{`a.b`, `a.b`, true},
		{`a.b`, `a.b[0]`, true},
		{`a.b`, `a.b["x.y]"]`, true},
		{`a.b`, `a.bc`, false},
		{`a.b`, `data.a.b`, false},
		{`a.b`, `module.m.a.b`, false},
		{`data.a.b`, `data.a.b[1]`, true},
		{`resource.a.b`, `a.b`, true},
		{`a.b[0]`, `a.b`, false},
		{`a.b[0]`, `a.b["0"]`, false},
		{`a.b[1]`, `a.b[10]`, false},
		{` a . b [ 01 ] `, `a.b[1]`, true},
		{`a.b["x y"]`, `a.b["xy"]`, false},
		{`a.b["\u00e9\"$${"]`, `a.b["é\"$${"]`, true},
		{`module.m`, `module.m.a.b`, true},
		{`module.m`, `module.m["x"].module.n[0].a.b[2]`, true},
		{`module.m`, `module.mm.a.b`, false},
		{`module.m[0]`, `module.m[0].a.b`, true},
		{`module.m[0]`, `module.m[1].a.b`, false},
		{`module.m.a.b`, `module.m[0].a.b`, false},
		{`module.m.module.n`, `module.m[0].module.n.a.b`, false},
		{`module.m[0].module.n`, `module.m[0].module.n[3].a.b`, true},
		{`module.m.a.b`, `module.m`, false},
		{``, `a.b`, false},
		{`a.b`, `a.b[`, false},
	} {
		if got := Covers(c.pattern, c.instance); got != c.want {
			t.Errorf("Covers(%s, %s) = %v", c.pattern, c.instance, got)
		}
	}
}

func TestCheckAdmitsAddresses(t *testing.T) {
	for _, text := range []string{`a.b`, `data.a.b[0]`, `module.m`, `module.data.module.module["a.b"].x_y.größe-1`, "\ta.b [\"\"]\r\n"} {
		if err := Check(text); err != nil {
			t.Error(err)
		}
	}
}

func TestCheckNamesTheMistakeAndShowsAnExample(t *testing.T) {
	for text, want := range map[string]string{
		``:           "a name is missing",
		`a.b.`:       "a name is missing",
		`-lock.b`:    "a name is missing",
		`a.*`:        "a name is missing",
		`a`:          `a name must follow "a"`,
		`data.a`:     `a name must follow "a"`,
		`module.m.a`: `a name must follow "a"`,
		`a.b.id`:     `nothing can follow the resource, as "id" does`,
		`a[0].b`:     `"a" takes no key`,
		`a.b[x]`:     "a string in double quotes",
		`a.b['x']`:   "a string in double quotes",
		`a.b[-1]`:    "a whole number",
		`a.b["\q"]`:  "unknown escape",
		`a.b[0][1]`:  "a dot must come before",
		`a.b c.d`:    "a dot must come before",
	} {
		got := fmt.Sprint(Check(text))
		if !strings.Contains(got, want) || !strings.Contains(got, "aws_instance.web[0]") {
			t.Errorf("Check(%s) = %s, want %s", text, got, want)
		}
	}
	if got := fmt.Sprint(Check("a." + strings.Repeat("b", MaxLength))); !strings.Contains(got, "the limit is 1024") {
		t.Errorf("a long address gives %s", got)
	}
}

func TestNearestPutsTheLikeliestFirst(t *testing.T) {
	known := []string{
		`aws_instance.web[0]`, `aws_instance.web[1]`, `aws_instance.worker`, `aws_subnet.public`, `aws_subnet.public`,
		`module.network["eu"].aws_subnet.private`, `data.aws_ami.base`, `random_password.db`,
	}
	for wanted, want := range map[string]string{
		`aws_instance.wroker`:  `aws_instance.worker`,
		`aws_instance.web[2]`:  `aws_instance.web[0]`,
		`aws_subnet . private`: `module.network["eu"].aws_subnet.private`,
		`aws_ami.base`:         `data.aws_ami.base`,
		`module.netwrk`:        `module.network["eu"].aws_subnet.private`,
		`DB`:                   `random_password.db`,
	} {
		if got := Nearest(wanted, known); len(got) != suggestions || got[0] != want {
			t.Errorf("Nearest(%s) = %q, want %s first", wanted, got, want)
		}
	}
	if got := Nearest("a.b", []string{"c.d", "c.d"}); len(got) != 1 {
		t.Errorf("a repeated address gives %q", got)
	}
}

func TestMapKeysSeesEachKeyAsItWasGiven(t *testing.T) {
	for _, key := range []string{"", `a"b\`, "${x} %{y} $${z}", "tab\t bell\a é\u200b", `"].c["`} {
		instance := "module.m[" + Quote(key) + "].a.b[" + Quote(key) + "]"
		if err := Check(instance); err != nil {
			t.Error(err)
		}
		got := MapKeys(instance, func(seen string) string { return fmt.Sprint(seen == key) })
		if got != `module.m["true"].a.b["true"]` {
			t.Errorf("%s gives %s", instance, got)
		}
	}
}
