package scaffold_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

type component struct {
	Kind, Title, Description, Source, Dir, Version, URL, Doc string
	Address                                                  string `json:"component_source"`
	Tags                                                     []string
}

type listing struct {
	Components     []component
	ComponentCount int    `json:"component_count"`
	NextCursor     string `json:"next_cursor"`
	Failures       []struct{ Source, Error string }
	Degraded       []string
}

func (s *site) catalog(arguments args) listing {
	s.t.Helper()
	return call[listing](s, "catalog", arguments)
}

func (l listing) addresses() (addresses []string) {
	for _, c := range l.Components {
		addresses = append(addresses, c.Address)
	}
	return addresses
}

func TestTheCatalogListsEveryKind(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{
		"live/root.hcl": `
locals {
  only_for_units = read_terragrunt_config(find_in_parent_folders("account.hcl"))
  top            = "${get_repo_root()}/c"
}
catalog { urls = [local.top, "../c", "absent"] }`,
		"live/app/terragrunt.hcl": `terraform { source = "../../modules/greeter" }`,
		"c/main.tf":               "",
		"c/a/b/main.tofu":         "", "c/a/b/README.md": "# Deep\n\nProse.",
		"c/own/main.tf": "", "c/own/.boilerplate/boilerplate.yml": "", "c/own/.boilerplate/terragrunt.hcl": "",
		"c/stack/terragrunt.stack.hcl": "",
		"c/template/boilerplate.yml":   "", "c/template/part/terragrunt.hcl": "",
		"c/unit/terragrunt.hcl": "", "c/unit/main.tf": "", "c/unit/.terragrunt-cache/x/main.tf": "",
		"c/docs/README.md": "",
	})
	s.link(s.root+"/modules", "c/linked")
	top := s.root + "/c"
	got := s.catalog(args{"working_dir": "live/app", "include_docs": true})
	equal(t, []component{
		{Kind: "module", Title: "c", Source: top, Dir: ".", Address: top},
		{Kind: "module", Title: "Deep", Description: "Prose.", Doc: "# Deep\n\nProse.", Source: top, Dir: "a/b", Address: top + "//a/b"},
		{Kind: "template", Title: "own", Source: top, Dir: "own", Address: top + "//own"},
		{Kind: "stack", Title: "stack", Source: top, Dir: "stack", Address: top + "//stack"},
		{Kind: "template", Title: "template", Source: top, Dir: "template", Address: top + "//template"},
		{Kind: "unit", Title: "unit", Source: top, Dir: "unit", Address: top + "//unit"},
	}, got.Components)
	equal(t, 1, len(got.Failures))
	equal(t, s.root+"/live/absent", got.Failures[0].Source)
	for _, c := range got.Components[1:] {
		s.scaffold(args{"source": c.Address, "output_folder": "made/" + c.Title})
	}
	equal(t, "", s.catalog(args{"working_dir": "live"}).Components[1].Doc)
	equal(t, listing{Components: []component{}}, s.catalog(nil))
}

func TestABrokenCatalogBlockIsAFailure(t *testing.T) {
	t.Parallel()
	for block, why := range map[string]string{"catalog { urls = [local.nope] }": "root.hcl:1", "catalog {": "root.hcl:1", "catalog {}": `"urls" is required`} {
		mcptest.Says(t, fmt.Sprint(newSite(t, files{"root.hcl": block}).catalog(nil).Failures), why)
	}
}

func TestWhatAReadmeSays(t *testing.T) {
	t.Parallel()
	const front = "---\nname: Front\ndescription: >\n  From the\n  top.\ntags: [a, 1]\n---\n# Heading\n\nProse.\n"
	fromFront, fromProse := component{Title: "Front", Description: "From the top.", Tags: []string{"a", "1"}}, component{Title: "Heading", Description: "Prose and a link."}
	for readme, want := range map[string]component{
		front:                                    fromFront,
		strings.ReplaceAll(front, " ", "\u00a0"): fromFront,
		"\ufeff\r\n" + strings.ReplaceAll(front, "\n", "\r\n"):                                      fromFront,
		"<!-- Frontmatter\nname: Front\ndescription: From the top.\ntags: a, 1\n-->":                fromFront,
		"[![badge](a)](b)\n<!-- # no -->\n# Heading #\n![x](y)\n\nProse and\n[a link](u).\n\nMore.": fromProse,
		"Heading\n===\nProse and a link.\n## Next\nMore.":                                           fromProse,
		"---\nname: [broken\n---\n# Heading\nProse and a link.":                                     fromProse,
		"---\n---\n```\n# code\n```\n":                                                              {Title: "greeter"},
	} {
		got := newSite(t, files{"root.hcl": `catalog { urls = ["modules"] }`, "modules/greeter/readme.md": readme}).catalog(nil)
		c := got.Components[0]
		equal(t, want, component{Title: c.Title, Description: c.Description, Tags: c.Tags})
		equal(t, strings.Contains(readme, "broken"), strings.Contains(fmt.Sprint(got.Degraded), "front matter"))
	}
}

func TestTheIgnoreFile(t *testing.T) {
	t.Parallel()
	for rules, want := range map[string]string{
		"":                                     "a a/test examples/x examples/y",
		"# why\nexamples":                      "a a/test",
		"\ufeff/examples/ \r\n\r\n**/test\r\n": "a",
		"examples/**\n!examples/y":             "a a/test examples/y",
		"!examples/y\nexamples/*":              "a a/test",
		"a\n[":                                 ".terragrunt-catalog-ignore:2",
	} {
		got := newSite(t, files{
			"root.hcl": `catalog { urls = ["c"] }`, "c/.terragrunt-catalog-ignore": rules,
			"c/a/main.tf": "", "c/a/test/main.tf": "", "c/examples/x/main.tf": "", "c/examples/y/main.tf": "",
		}).catalog(nil)
		var listed []string
		for _, c := range got.Components {
			listed = append(listed, c.Dir)
		}
		for _, f := range got.Failures {
			place, _, _ := strings.Cut(f.Error, ": ")
			listed = append(listed, place)
		}
		equal(t, want, strings.Join(listed, " "))
	}
}

func TestTheCatalogComesInPages(t *testing.T) {
	t.Parallel()
	content := files{"root.hcl": `catalog { urls = ["c"] }`}
	for i := range 600 {
		content[fmt.Sprintf("c/%03d/main.tf", i)] = ""
	}
	s := newSite(t, content)
	all := s.catalog(args{"limit": 100000})
	var paged []component
	for cursor := "0"; cursor != ""; {
		page := s.catalog(args{"cursor": cursor})
		if page.ComponentCount != 600 || len(page.Components) > 500 {
			t.Fatalf("a page has %d of %d components", len(page.Components), page.ComponentCount)
		}
		paged, cursor = append(paged, page.Components...), page.NextCursor
	}
	equal(t, 600, len(paged))
	equal(t, all.Components, paged)
}
