package review

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/run/jsontree"
)

func textOf(edits ...Edit) string {
	var lines []string
	for _, edit := range edits {
		for _, line := range edit {
			lines = append(lines, line.String())
		}
	}
	return strings.Join(lines, "\n")
}

func changed(path, before, after string) Attribute {
	return Attribute{Path: path, Before: jsontree.Encode(before), After: jsontree.Encode(after)}
}

func TestAStringIsToldByWhatDiffersInIt(t *testing.T) {
	long := strings.Repeat("the same; ", 30)
	for claim, c := range map[string]struct{ before, after, want string }{
		"a short one is shown whole": {"a", "b", `~ v = "a" -> "b"`},
		"JSON by path":               {`{"a": {"b c": 1}}`, `{"a": {"b c": 2}}`, `~ v.a["b c"] = 1 -> 2`},
		"a null is not nothing":      {`{"a": 1}`, `{"a": 1, "b": null}`, `+ v.b = null`},
		"nor is a list a map":        {`{"a": []}`, `{"a": {}}`, `~ v.a = [] -> {}`},
		"nor a number a string":      {`{"a": 1}`, `{"a": "1"}`, `~ v.a = 1 -> "1"`},
		"an inserted statement":      {`[{"s": 1}, {"s": 2}]`, `[{"s": 0}, {"s": 1}, {"s": 2}]`, `+ v[0] = {"s":0}`},
		"JSON within JSON":           {`{"a": "{\"b\":1}"}`, `{"a": "{\"b\":2}"}`, `~ v.a.b = 1 -> 2`},
		"JSON that is only respelt":  {"{\"a\": 1,\r\n\"b\": 2}", `{"b":2,"a":1}`, `~ v (the same JSON, written differently)`},
		"a repeated key hides nothing": {`{"e":"Deny"}`, `{"e":"Allow","e":"Deny"}`,
			`~ v = "{\"e\":\"Deny\"}" -> "{\"e\":\"Allow\",\"e\":\"Deny\"}"`},
		"text by line": {"1\n2\n3\n4\n5\n6\n7\n", "1\n2\n3\nfour\n5\n6\n7\n", "~ v\n      2\n      3\n    - 4\n    + four\n      5\n      6"},
		"two places in it": {"a\n1\n2\n3\n4\n5\nb", "A\n1\n2\n3\n4\n5\nB",
			"~ v\n    - a\n    + A\n      1\n      2\n      …\n      4\n      5\n    - b\n    + B"},
		"a last line break": {"a\nb", "a\nb\n", "~ v\n      a\n      b\n    + "},
		"a long line by its changed part": {long + "Login no; " + long, long + "Login yes; " + long,
			`~ v = "…me; the same; the same; Login no; the same; the same; the same…" -> "…me; the same; the same; Login yes; the same; the same; the same…"`},
		"a secret within it": {"a\nb " + Sensitive, "a\nb " + Sensitive, "~ v (only a masked part differs)"},
	} {

		if diff := cmp.Diff(c.want, textOf(EditsOf([]Attribute{changed("v", c.before, c.after)}, nil)...)); diff != "" {
			t.Errorf("%s: %s", claim, diff)
		}
	}
}

func update(unit, address string, attributes ...Attribute) Change {
	block, _, _ := strings.Cut(address, "[")
	return Change{Verb: Update, Unit: unit, Address: address, Block: block, Edits: EditsOf(attributes, nil)}
}

func TestWhatRepeatsIsToldOnce(t *testing.T) {
	tag, other := changed("tag", "a", "b"), changed("tag", "a", "c")
	id := func(before string) Attribute { return Attribute{Path: "id", Before: before, After: Unknown} }
	opened := func(unit string, port int) Change {
		after := map[string]any{"l": []any{map[string]any{"cidr": "all", "port": port}, map[string]any{}}}
		return Change{Verb: Update, Unit: unit, Address: "a.x", Block: "a.x", Edits: EditsOf([]Attribute{changed("l[0].cidr", "in", "all")}, after)}
	}
	for claim, c := range map[string]struct {
		changes []Change
		want    string
	}{
		"in many units": {[]Change{update("u1", "a.x", tag), update("u2", "a.x", tag)}, `
  update a.x in u1, u2
    ~ tag = "a" -> "b"`},
		"in different resources": {[]Change{update("u1", "a.x", tag), update("u2", "b.y", tag)}, `
  update 2 alike:
    ~ tag = "a" -> "b"
    a.x in u1
    b.y in u2`},
		"with who differs": {[]Change{update("u", "a.x[0]", other), update("u", "a.x[1]", tag), update("u", "a.x[2]", tag)}, `
  update 3 alike:
    a.x[1], a.x[2] in u
      ~ tag = "a" -> "b"
    differs: a.x[0] in u
      ~ tag = "a" -> "c"`},
		"whatever IDs they had": {[]Change{update("u1", "a.x", id("1")), update("u2", "a.x", id("2"))}, `
  update a.x in u1, u2
    ~ id = (each its own) -> (known after apply)`},
		"but not a line that changes in different places": {[]Change{update("u1", "a.x", changed("t", "one\nno", "one\nyes")), update("u2", "a.x", changed("t", "two\nno", "two\nyes"))}, `
  update a.x in u1
    ~ t
          one
        - no
        + yes
  update a.x in u2
    ~ t
          two
        - no
        + yes`},
		"each with the element that it is in": {[]Change{opened("u1", 22), opened("u2", 443)}, `
  update 2 alike:
    ~ l[0].cidr = "in" -> "all"
    a.x in u1
        l[0] has port = 22
    a.x in u2
        l[0] has port = 443`},
		"but not what has nothing in common": {[]Change{update("u1", "a.x", tag), update("u2", "a.x", other)}, `
  update a.x in u1
    ~ tag = "a" -> "b"
  update a.x in u2
    ~ tag = "a" -> "c"`},
	} {
		if diff := cmp.Diff("Changes:"+c.want+"\n\n", (&Plan{Changes: Gather(c.changes)}).Text()); diff != "" {
			t.Errorf("%s: %s", claim, diff)
		}
	}
}

func TestALargeValueHidesNoOther(t *testing.T) {
	var changes []Change
	for i, large := range []string{strings.Repeat("x", 5<<20), strings.Repeat("a line\n", 100_000), strings.Repeat(strings.Repeat("y", 640)+"\n", 200)} {
		changes = append(changes, update("first", fmt.Sprint("a.large", i), Attribute{Path: "blob", After: jsontree.Encode(large)}, changed("beside", "a", "b")))
	}
	plan := &Plan{Changes: Gather(append(changes, update("last", "a.small", changed("size", "s", "m"),
		Attribute{Path: "config", After: jsontree.Encode(strings.Repeat("# a comment\n", 30) + "PermitRootLogin yes")},
		changed(strings.Repeat("k", 1<<20), "a", "b"))))}
	short, cut := plan.Within(100_000)
	text := short.Text()
	for _, words := range []string{"(shortened by 5240882 bytes)", "shortened by 99801 lines", `~ beside = "a" -> "b"`, `~ size = "s" -> "m"`, "+ PermitRootLogin yes"} {
		if !strings.Contains(text, words) || !cut || len(text) > 50_000 {
			t.Errorf("%q is missing from %d bytes (cut: %t)", words, len(text), cut)
		}
	}
	if len(plan.Text()) < 5<<20 {
		t.Error("shortening has changed the model")
	}
}

func TestNoLimitDropsAResource(t *testing.T) {
	var changes []Change
	for i := range 3000 {
		changes = append(changes, update("u", fmt.Sprintf("a.r%d", i), changed("n", "a", fmt.Sprint(i))))
	}
	short, cut := (&Plan{Changes: Gather(changes)}).Within(1000)
	if got := strings.Count(short.Text(), "  update a.r"); got != 3000 || !cut {
		t.Errorf("%d are left (cut: %t)", got, cut)
	}
}

func TestALongDiffOfTheCodeIsOnlyNamed(t *testing.T) {
	plan := func(lines int) *Plan {
		return &Plan{Code: &Code{Files: []File{
			FileOf("main.tf", "", CompareText("old\n", strings.Repeat("new\n", lines)), Usual),
			FileOf("a.zip", "", NoteOf("not text"), Usual),
		}}}
	}
	for lines, want := range map[int]string{48: "  main.tf\n    - old\n    + new\n", 3000: "  main.tf: +3000 -1\n  a.zip: not text\n"} {
		if short, cut := plan(lines).Shortened(Usual); !strings.Contains(short.Text(), want) || cut != (lines == 3000) {
			t.Errorf("%d lines (cut: %t):\n%s", lines, cut, short.Text())
		}
	}
}

func TestManyChangesOfATextAreEachFound(t *testing.T) {
	var before, after strings.Builder
	for i := range 3000 {
		fmt.Fprintln(&before, "line", i)
		fmt.Fprintln(&after, "line", i, map[bool]string{true: "changed"}[i%10 == 0])
	}
	diff := CompareText(before.String(), strings.ReplaceAll(after.String(), " \n", "\n"))
	if diff.count(Added) != 300 || diff.count(Removed) != 300 {
		t.Errorf("got +%d -%d", diff.count(Added), diff.count(Removed))
	}
	rewritten := FileOf("", "", CompareText(before.String(), "all new\n"), Usual)
	if !strings.Contains(textOf(rewritten.Lines), "+ all new") {
		t.Error("shortening has dropped what the text becomes")
	}
}

func TestLongLinesSideBySideKeepTheirChanges(t *testing.T) {
	long := strings.Repeat("x", 2500)
	if got := textOf(CompareText(long+"1\n"+long+"2", long+"3\n"+long+"4")); !strings.Contains(got, "x3\n") || !strings.HasSuffix(got, "x4") || len(got) > 200 {
		t.Errorf("got %s", got)
	}
}

func TestAnElementThatDoesNotFitALineIsNotFoldedInPart(t *testing.T) {
	field := func(name, value string) Attribute {
		return Attribute{Path: "l[0]." + name, Element: "l[0]", After: value}
	}
	got := textOf(EditsOf([]Attribute{field("about", strings.Repeat("9", 300)), field("port", "22")}, nil)...)
	if !strings.HasSuffix(got, "\n+ l[0].port = 22") {
		t.Errorf("got %s", got)
	}
}
