package plandiff

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/run/jsontree"
	"github.com/mcpenv/mcpenv/internal/run/review"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

var update = flag.Bool("update", false, "write the golden reviews again")

func parsePlan(t *testing.T, document string) *tfjson.Plan {
	t.Helper()
	var plan tfjson.Plan
	plan.UseJSONNumber(true)
	if err := json.Unmarshal([]byte(document), &plan); err != nil {
		t.Fatal(err)
	}
	return &plan
}

// recordedReport is that of the plans which hack/record-plans has recorded of one edit of the aws estate.
func recordedReport(t *testing.T, name string) *run.Report {
	report := &run.Report{}
	files, _ := filepath.Glob("testdata/aws/" + name + "/*.json")
	for _, file := range files {
		diff := Of(parsePlan(t, mcptest.Read(t, file)), unmasked)
		report.Units = append(report.Units, run.Unit{Path: strings.TrimSuffix(filepath.Base(file), ".json"), Result: run.ResultSucceeded, Diff: diff})
	}
	return report
}

func TestReviewsOfRealPlans(t *testing.T) {
	lineOf := map[string]string{
		"policy": `~ policy.Statement[9].Action[0] = "s3:GetObject" -> "s3:*"`,
		"text":   "+ PermitRootLogin yes",
		"rule":   `+ ingress[0] = {cidr_blocks[0] = "0.0.0.0/0", from_port = 21, protocol = "tcp", self = false, to_port = 21}`,
		"tag":    `+ tags_all.Team = "shop"`,
		"first":  "",
		"losses": "",
		"drift":  "",
	}
	for name, line := range lineOf {
		t.Run(name, func(t *testing.T) {
			shown, cut := recordedReport(t, name).Model().Shortened(review.Usual)
			got, golden := shown.Text(), "testdata/aws/"+name+".txt"
			if *update {
				if err := os.WriteFile(golden, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(mcptest.Read(t, golden), got); diff != "" || cut {
				t.Errorf("cut: %t\n%s", cut, diff)
			}
			if line != "" && (strings.Count(got, "  "+line+"\n") != 1 || len(got) >= 1500) {
				t.Errorf("want the line %q once, in under 1,500 characters, and got %d", line, len(got))
			}
		})
	}
}

// editor makes a value and an edit of it. Every leaf is a word of its own, so that it can be sought in a review.
type editor struct {
	*rand.Rand
	words int
	// changed holds the words that an edit has brought or taken away, but for the secret ones.
	changed []string
}

func (e *editor) word() string {
	e.words++
	return fmt.Sprintf("%s%dx", []string{"w", "w", "w", "w", "known"}[e.IntN(5)], e.words)
}

// note records a word that is on one side only. The masker hides just the start of a known one.
func (e *editor) note(word string) { e.changed = append(e.changed, strings.TrimPrefix(word, "known")) }

// pair returns two sides of a value, and their marks. Inside a string nothing is marked.
func (e *editor) pair(depth int, inString bool) (before, after, beforeMarks, afterMarks any) {
	kind := e.IntN(8)
	switch {
	case kind == 0 && !inString:
		before, after = "marked"+e.word(), "marked"+e.word()
		return before, after, true, true
	case depth == 0 || kind < 3:
		old := e.word()
		if e.IntN(3) > 0 {
			return old, old, false, false
		}
		fresh := e.word()
		e.note(old)
		e.note(fresh)
		return old, fresh, false, false
	case kind == 3:
		before, after = e.texts([]string{"\n", "\r\n", " "}[e.IntN(3)])
		return before, after, false, false
	case kind == 4:
		before, after, _, _ = e.collection(depth, true, e.IntN(2) == 0)
		return jsontree.Encode(before), jsontree.Encode(after), false, false
	}
	return e.collection(depth, inString, kind == 5)
}

func (e *editor) texts(separator string) (before, after string) {
	var earlier, later []string
	for range 1 + e.IntN(60) {
		word := e.word()
		switch e.IntN(20) {
		case 0:
			earlier = append(earlier, word)
			e.note(word)
		case 1:
			later = append(later, word)
			e.note(word)
		default:
			earlier, later = append(earlier, word), append(later, word)
		}
	}
	return strings.Join(earlier, separator), strings.Join(later, separator)
}

func (e *editor) collection(depth int, inString, isList bool) (before, after, beforeMarks, afterMarks any) {
	lists := [4][]any{{}, {}, {}, {}}
	maps := [4]map[string]any{{}, {}, {}, {}}
	for i := range e.IntN(5) {
		var sides [4]any
		sides[0], sides[1], sides[2], sides[3] = e.pair(depth-1, inString)
		only := e.IntN(8)
		if only < 2 {
			first, second := e.word(), e.word()
			e.note(first)
			e.note(second)
			sides[only], sides[only+2] = map[string]any{"both": sides[only], "name": first, "tags": []any{second}}, map[string]any{"both": sides[only+2]}
			// What the missing side would have had is in no plan.
			e.changed = slices.DeleteFunc(e.changed, func(word string) bool {
				return strings.Contains(jsontree.Encode(sides[1-only]), word) && !strings.Contains(jsontree.Encode(sides[only]), word)
			})
		}
		for side := range sides {
			if only >= 2 || side%2 == only {
				lists[side] = append(lists[side], sides[side])
				maps[side][fmt.Sprint("key ", i)] = sides[side]
			}
		}
	}
	if isList {
		return lists[0], lists[1], lists[2], lists[3]
	}
	return maps[0], maps[1], maps[2], maps[3]
}

// isBesideAMark reports whether the word is hidden because it lies where the other side of the change is marked.
func isBesideAMark(word string, values *run.ChangeValues) bool {
	return !strings.Contains(string(values.Before)+string(values.After), word)
}

func TestAReviewLosesNoChangedLeafAndShowsNoSecret(t *testing.T) {
	sought, hidden := 0, 0
	for seed := range uint64(500) {
		e := &editor{Rand: rand.New(rand.NewPCG(seed, 0))}
		report := &run.Report{}
		var all []*run.ChangeValues
		for unit := range 1 + e.IntN(3) {
			plan := &tfjson.Plan{}
			for instance := range 1 + e.IntN(3) {
				change := &tfjson.Change{Actions: tfjson.Actions{tfjson.ActionUpdate}}
				change.Before, change.After, change.BeforeSensitive, change.AfterSensitive = e.collection(3, false, false)
				// The same change in two places must be told for both.
				for _, block := range []string{"a.b", "a.twin"} {
					plan.ResourceChanges = append(plan.ResourceChanges, &tfjson.ResourceChange{Address: fmt.Sprintf("%s[%d]", block, instance), Change: change})
				}
			}
			diff := Of(plan, known("known"))
			if !diff.Describes(Of(plan, unmasked)) {
				t.Fatalf("seed %d: an apply that knows no secret would refuse this plan", seed)
			}
			for change := range diff.All() {
				all = append(all, change.Values)
			}
			report.Units = append(report.Units, run.Unit{Path: fmt.Sprint("unit", unit), Result: run.ResultSucceeded, Diff: diff})
		}

		model := report.Model()
		shown, stored := jsontree.Encode(model), jsontree.Encode(report)
		for _, secret := range []string{"marked", "known1", "known2", "known3", "known4", "known5", "known6", "known7", "known8", "known9"} {
			if strings.Contains(shown+stored, secret) {
				t.Fatalf("seed %d shows a secret:\n%s", seed, model.Text())
			}
		}
		told := toldOf(model)
		for _, word := range e.changed {
			sought++
			if strings.Contains(told, word) {
				continue
			}
			if slices.ContainsFunc(all, func(values *run.ChangeValues) bool { return !isBesideAMark(word, values) }) {
				t.Fatalf("seed %d loses %s:\n%s", seed, word, model.Text())
			}
			hidden++
		}
		count := 0
		for _, group := range model.Changes {
			count += group.Count
		}
		if count != len(all) {
			t.Fatalf("seed %d tells of %d resources, and has %d", seed, count, len(all))
		}
	}
	if sought < 5000 || hidden > sought/20 {
		t.Errorf("%d leaves were sought, and %d of them were masked beside a secret", sought, hidden)
	}
}

// toldOf joins the lines that say that something changes.
func toldOf(model *review.Plan) string {
	var told strings.Builder
	for _, group := range model.Changes {
		edits := group.Edits
		for _, variant := range group.Variants {
			edits = slices.Concat(edits, variant.Edits)
		}
		for _, line := range slices.Concat(edits...) {
			if line.Tone() != review.Quiet {
				told.WriteString(line.String())
			}
		}
	}
	return told.String()
}

func TestAListIsComparedByItsElements(t *testing.T) {
	for claim, c := range map[string]struct{ change, want string }{
		"an insertion shifts nothing": {`"before": {"l": ["a", "b"]}, "after": {"l": ["x", "a", "b"]}`, `+ l[0] = "x"`},
		"nor does a removal":          {`"before": {"l": [{"a": 1}, {"a": 2}]}, "after": {"l": [{"a": 2}]}`, `- l[0] = {a = 1}`},
		"a new order is a change":     {`"before": {"l": ["a", "b", "c"]}, "after": {"l": ["c", "a", "b"]}`, `~ l[0] = (at index 2) -> (at index 0)`},
		"a changed element is told by what stays in it": {
			`"before": {"l": [{"p": 22, "c": "in"}, {"p": 80, "c": "in"}]}, "after": {"l": [{"p": 22, "c": "all"}, {"p": 80, "c": "in"}]}`,
			"  l[0] has p = 22\n" + `~ l[0].c = "in" -> "all"`},
		"a shifted secret has not changed": {
			`"before": {"l": [{"v": "pw"}]}, "after": {"l": [{"n": "new"}, {"v": "pw"}]}, "before_sensitive": {"l": [{"v": true}]}, "after_sensitive": {"l": [{}, {"v": true}]}`,
			`+ l[0] = {n = "new"}`},
		"an unknown element is new": {`"before": {"l": ["a"]}, "after": {"l": [null, "a"]}, "after_unknown": {"l": [true, false]}`, "+ l[0] = (known after apply)"},
		"nor is what shifts it a secret": {
			`"before": {"l": ["pw"]}, "after": {"l": ["0.0.0.0/0", "pw"]}, "before_sensitive": {"l": [true]}, "after_sensitive": {"l": [false, true]}`,
			`+ l[0] = "0.0.0.0/0"`},
		"an empty block means something": {`"before": {"count": [{}], "none": []}, "after": {"count": [], "none": [{}]}`, "- count[0] = {}\n+ none[0] = {}"},
		"also within an element":         {`"before": {"l": []}, "after": {"l": [{"from": [{}], "to": []}]}`, "+ l[0] = {from[0] = {}}"},
		"an empty value keeps its way":   {`"before": {"a": ""}, "after": {"b": ""}`, "# set to empty: b\n# was empty, and is unset: a"},
	} {
		plan := parsePlan(t, `{"format_version": "1.2", "resource_changes": [{"address": "a.b", "change": {"actions": ["update"], `+c.change+`}}]}`)
		report := run.Report{Units: []run.Unit{{Result: run.ResultSucceeded, Diff: Of(plan, unmasked)}}}
		var lines []string
		for _, line := range slices.Concat(report.Model().Changes[0].Edits...) {
			lines = append(lines, line.String())
		}
		if diff := cmp.Diff(c.want, strings.Join(lines, "\n")); diff != "" {
			t.Errorf("%s: %s", claim, diff)
		}
	}
}

func TestForgedValuesAndActionsDoNotDescribeAPlan(t *testing.T) {
	plan := parsePlan(t, `{"format_version": "1.2",
"resource_changes": [{"address": "a.b", "action_reason": "replace_by_request", "change": {"actions": ["update"], "before": {"cidr": "0.0.0.0/0", "n": 1}, "after": {"cidr": "0.0.0.0/0", "n": 2}}}],
"action_invocations": [{"address": "action.x.y", "config_values": {"command": "rm"}}]}`)
	for claim, c := range map[string]struct {
		edit func(*run.Diff)
		want bool
	}{
		"the diff itself":         {func(*run.Diff) {}, true},
		"one without its values":  {func(d *run.Diff) { d.Resources[0].Values = nil }, true},
		"another unchanged value": {func(d *run.Diff) { d.Resources[0].Values.After = []byte(`{"cidr":"10.0.0.0/8","n":2}`) }, false},
		"a value that is missing": {func(d *run.Diff) { d.Resources[0].Values.After = []byte(`{"n":2}`) }, false},
		"another cause":           {func(d *run.Diff) { d.Resources[0].Cause = "" }, false},
		"a missing action":        {func(d *run.Diff) { d.Invocations = nil }, false},
	} {
		shown := Of(plan, unmasked)
		c.edit(shown)
		if got := shown.Describes(Of(plan, unmasked)); got != c.want {
			t.Errorf("%s: got %t", claim, got)
		}
	}
}
