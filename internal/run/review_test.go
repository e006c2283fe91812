package run

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReviewPutsDestructionFirstAndKeepsTextHarmless(t *testing.T) {
	report := &Report{Units: []Unit{
		{Path: "quiet", Result: ResultSucceeded, Diff: &Diff{}},
		{Path: "later", Result: ResultSucceeded, Deferred: "mocks", Warnings: []string{"beware"}, Diff: &Diff{Resources: []Change{
			{Address: "a.b", Actions: []string{"create"}, Attributes: []Attribute{{Path: "id", After: `"mock"`}}},
		}}},
		{Path: "grows\n\x1b[2J\u202e", Result: ResultSucceeded, Diff: &Diff{Resources: []Change{{Address: "a.new", Actions: []string{"create"}}}}},
		{Path: "shrinks", Result: ResultSucceeded, Carried: []string{"code.zip"}, Diff: &Diff{Resources: []Change{
			{Address: "a.old", Actions: []string{"delete"}, Attributes: []Attribute{{Path: "id", Before: "1"}}},
		}}},
	}}
	want := `Deleted, replaced or forgotten:
  DELETE a.old in shrinks

shrinks: 0 to add, 0 to change, 1 to destroy
  DELETE a.old
      id = 1 -> null
  carries a file written while planning: code.zip

grows\n\x1b[2J\u202e: 1 to add, 0 to change, 0 to destroy
  create a.new

later: deferred to a later round: mocks
  likely: create a.b
  warning: beware

quiet: no changes

`
	if diff := cmp.Diff(want, report.Review()); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(Summary{Pending: 2, Deferred: 1, Counts: Counts{Add: 1, Destroy: 1}}, report.Summary()); diff != "" {
		t.Error(diff)
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	newer := []byte(`{"format": 2}`)
	_, reportErr := ParseReport(newer)
	_, manifestErr := ParseManifest(newer, Hash(newer))
	for _, err := range []error{reportErr, manifestErr} {
		if err == nil || !strings.Contains(err.Error(), "has format 2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestMasks(t *testing.T) {
	for shown, want := range map[string]bool{
		`a["pw"].b`: true, `(sensitive)`: true, `a["(sensitive)"].b`: true, `(sensitive)pw(sensitive)b`: true,
		`a["pw"]`: false, `b["(sensitive)"].b`: false, `a["(sensitive)"].c`: false, `(sensitive)x(sensitive)`: false, `a["pw"].b(sensitive).b`: false,
	} {
		if masks(shown, `a["pw"].b`) != want {
			t.Errorf("%s: want %v", shown, want)
		}
	}
}
