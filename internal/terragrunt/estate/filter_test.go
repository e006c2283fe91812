package estate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

func TestDefaultFilters(t *testing.T) {
	for name, c := range map[string]struct{ file, want, wantErr string }{
		"add to the call's":           {file: "!b\n", want: "a"},
		"as an editor may save them":  {file: "\ufeff# not yet\r\n\r\n\t !b \r\n", want: "a"},
		"a positive one narrows":      {file: "b\nc", want: "b"},
		"none":                        {file: "# nothing", want: "a b"},
		"a mistake is given its line": {file: "!b\n\ntype=module\n", wantErr: ".terragrunt-filters:3: "},
		"UTF-16 is named":             {file: "\xff\xfe!\x00b\x00", wantErr: "save it as UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			root := writeUnits(t, map[string]string{"a": "", "b": "", "c": ""})
			if err := os.WriteFile(filepath.Join(root, filtersFile), []byte(c.file), 0o644); err != nil {
				t.Fatal(err)
			}
			switch e, err := discover(t, root, "plan", "!c"); {
			case err != nil && (c.wantErr == "" || !strings.Contains(err.Error(), c.wantErr)):
				t.Errorf("got %v, want %q", err, c.wantErr)
			case err == nil && (c.wantErr != "" || paths(e.Units) != c.want):
				t.Errorf("got %q, want %q and the error %q", paths(e.Units), c.want, c.wantErr)
			}
		})
	}
}

func TestGlobs(t *testing.T) {
	root := writeUnits(t, map[string]string{"a1": "", "a2": "", "b1": "", "a*": "", "x/a1": "", "x/y/é": "", "[old] (v1)": "", "1": ""})
	for query, want := range map[string]string{
		"a?":             "a* a1 a2 x/a1",
		`a\*`:            "a*",
		"{[ab]1}":        "a1 b1",
		"{a[0-9]}":       "a1 a2",
		"{[!a]1}":        "b1",
		"x/**/?":         "x/y/é",
		"x/**/a1":        "",
		`{\[old\] (v1)}`: "[old] (v1)",
		"{1}...1":        "1",
		"../*/b1":        "b1",
	} {
		if e, err := discover(t, root, "plan", query); err != nil {
			t.Errorf("%s: %v", query, err)
		} else if got := paths(e.Units); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

func TestBadFilters(t *testing.T) {
	for query, want := range map[string]string{
		"":                        "is missing",
		"a |":                     "is missing",
		"{a":                      "not closed",
		"a}":                      "unexpected '}'",
		"a......":                 `unexpected "..."`,
		"main...HEAD":             "in brackets",
		"{a[}":                    "[ is not closed",
		"{[z-a]}":                 "not a set of characters",
		"colour=red":              "unknown attribute",
		"type=module":             "unit or stack",
		"name=":                   "needs a value",
		"[main":                   "ends with ]",
		"[]":                      "ref is missing",
		"[main...]":               "ref is missing",
		"[main..HEAD]":            "three dots",
		"[--output=x]":            "not a git ref",
		"[a\x00]":                 "not a git ref",
		"[a][b]":                  "not a git ref",
		"a...(dir)":               "bounded-discovery",
		"(dir)...a":               "bounded-discovery",
		"![main]...(../dir)":      "bounded-discovery",
		strings.Repeat("!", 5000): "limit is 4096 bytes",
	} {
		if _, err := parseFilter(query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", query, err, want)
		}
	}
}

func FuzzFilter(f *testing.F) {
	for _, seed := range []string{
		"2...^{a|b}...1 | !type=unit", "../../**/a?", "reading=\xff*", "...^[main...HEAD@{1}]... | ![v1]", `{[!a-z]\[}`, "(a)...b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		terms, err := parseFilter(query)
		if (err == nil) != (len(terms) > 0) {
			t.Fatalf("got %d terms and %v", len(terms), err)
		}
		for _, term := range terms {
			atom, _ := term.innermost()
			atom.matcher("/live", func(u *Unit) []string { return u.Outline.FilesRead })(&Unit{Dir: "/live/a", ConfigPath: "/live/a/terragrunt.hcl", Outline: &terragrunt.Outline{Source: query}})
			if r := atom.revisions; r != nil && (r.from[0] == '-' || r.to[0] == '-') {
				t.Errorf("git would take a ref of %s for an option", r)
			}
		}
	})
}
