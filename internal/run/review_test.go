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
		{Path: "shrinks", Result: ResultSucceeded, Carried: []string{"code.zip"}, Warnings: []string{"beware"}, Diff: &Diff{Resources: []Change{
			{Address: "a.old", Actions: []string{"delete"}, Attributes: []Attribute{{Path: "id", Before: "1"}}},
			{Address: "a.twice", Actions: []string{"forget", "create"}},
		}}},
	}}
	want := `The apply also:
  carries a file written while planning: code.zip (in shrinks)

Deleted, replaced or forgotten:
  DELETE a.old in shrinks
    - id = 1
  FORGET AND CREATE a.twice in shrinks
    # this is no replacement: the old object stays beside the new one, and is no longer managed

Changes:
  create a.new in grows\n\x1b[2J\u202e

Deferred to a later round:
  mocks (in later)
  likely: create a.b in later

Warnings:
  beware (in later, shrinks)

Units:
  quiet: no changes
  later: deferred
  grows\n\x1b[2J\u202e: 1 to add, 0 to change, 0 to destroy
  shrinks: 1 to add, 0 to change, 1 to destroy, 1 to forget

`
	if diff := cmp.Diff(want, report.Review()); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(Summary{Pending: 2, Deferred: 1, Counts: Counts{Add: 2, Destroy: 1, Forget: 1}}, report.Summary()); diff != "" {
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
