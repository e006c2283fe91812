package run

import "testing"

func TestUnappliedChangesAreToldFromDrift(t *testing.T) {
	change := func(address string, actions []string, attributes ...Attribute) Change {
		return Change{Address: address, Actions: actions, Attributes: attributes}
	}
	create, update, remove, replace := []string{"create"}, []string{"update"}, []string{"delete"}, []string{"delete", "create"}
	tag := Attribute{Path: "tags.Name", Before: `"a"`, After: `"b"`}
	size := Attribute{Path: "size", Before: "1", After: "2"}
	retagged, gone := change("a.x", update, tag), change("a.x", remove)
	for claim, c := range map[string]struct {
		drift, planned []Change
		want           bool
	}{
		"a change without drift is unapplied":        {nil, []Change{retagged}, true},
		"setting back what drifted is not":           {[]Change{retagged}, []Change{retagged}, false},
		"nor is setting back the map that holds it":  {[]Change{retagged}, []Change{change("a.x", update, Attribute{Path: "tags"})}, false},
		"an attribute that only begins alike is":     {[]Change{retagged}, []Change{change("a.x", update, Attribute{Path: "tags.Names"})}, true},
		"another attribute beside it is":             {[]Change{retagged}, []Change{change("a.x", update, tag, size)}, true},
		"making again what has gone is not":          {[]Change{gone}, []Change{change("a.x", create, size)}, false},
		"nor is what follows from that elsewhere":    {[]Change{gone}, []Change{change("a.y", replace, size, Attribute{Path: "x_id", After: Unknown, ForcesReplacement: true})}, false},
		"a replacement with a cause of its own is":   {[]Change{gone}, []Change{change("a.y", replace, Attribute{Path: "size", After: "2", ForcesReplacement: true})}, true},
		"a new resource beside drift is":             {[]Change{gone}, []Change{change("a.y", create)}, true},
		"a deletion of the resource that drifted is": {[]Change{retagged}, []Change{gone}, true},
	} {
		if got := (&Diff{Drift: c.drift, Resources: c.planned}).HasUnapplied(); got != c.want {
			t.Errorf("%s: got %t", claim, got)
		}
	}
}

func TestANewOutputIsUnappliedBesideDrift(t *testing.T) {
	drift := []Change{{Address: "a.x", Actions: []string{"delete"}}}
	for action, want := range map[string]bool{"create": true, "delete": true, "update": false} {
		if got := (&Diff{Drift: drift, Outputs: []Change{{Address: "id", Actions: []string{action}}}}).HasUnapplied(); got != want {
			t.Errorf("%s: got %t", action, got)
		}
	}
}

func TestAReviewOfARefreshMustShowAllDrift(t *testing.T) {
	drift := []Change{{Address: "a.x", Actions: []string{"delete"}}, {Address: "a.y", Actions: []string{"delete"}}}
	actual := &Diff{RefreshOnly: true, Drift: drift}
	if !actual.Describes(actual) || (&Diff{RefreshOnly: true, Drift: drift[:1]}).Describes(actual) {
		t.Error("want only the whole drift to describe the plan")
	}
}

func TestTheDigestCoversTheRepair(t *testing.T) {
	digests := map[string]bool{}
	repairs := []Repair{{}, {Target: []string{"a.x"}}, {Target: []string{"a.y"}}, {Replace: []string{"a.x"}}, {RefreshOnly: true}}
	for _, repair := range repairs {
		_, digest, _ := Manifest{Run: "r", Repair: repair}.Encode()
		digests[digest] = true
	}
	if len(digests) != len(repairs) {
		t.Errorf("%d repairs have %d digests", len(repairs), len(digests))
	}
}
