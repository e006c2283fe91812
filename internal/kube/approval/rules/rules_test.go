package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
)

const keepDatabases = "changes.exists(c, c.type == 'aws_db_instance' && 'delete' in c.actions)"

func unit(path, deferred string, changes ...run.Change) run.Unit {
	return run.Unit{Path: path, Result: run.ResultSucceeded, Deferred: deferred, Diff: &run.Diff{Resources: changes}}
}

var plan = &run.Report{Units: []run.Unit{
	unit("data/db", "", run.Change{Address: "module.a.aws_db_instance.main", Type: "aws_db_instance", Actions: []string{"create", "delete"}}),
	unit("vpc", "", run.Change{Address: "aws_vpc.main", Type: "aws_vpc", Actions: []string{"update"}}),
	unit("app", "mocks", run.Change{Address: "aws_iam_role.app", Type: "aws_iam_role", Actions: []string{"create"}}),
}}

func TestWhatARuleSees(t *testing.T) {
	for when, want := range map[string]bool{
		keepDatabases: true,
		"changes.exists(c, c.type == 'aws_vpc' && 'delete' in c.actions)":                   false,
		"changes.exists(c, c.unit.startsWith('data/') && c.address.matches(r'^module\\.'))": true,
		"changes.exists(c, c.unit == 'app')":                                                false,
		"changes.filter(c, c.actions == ['update']).size() == 1":                            true,
		"'aws_vpc' in changes.map(c, c.type)":                                               true,
		"\r\n\tchanges.all(c,\r\n  c.type in ['aws_vpc'] || c.actions == [])  // why\r\n":   false,
	} {
		var matches []v1alpha1.RuleMatch
		if want {
			matches = []v1alpha1.RuleMatch{{Name: "r", Required: 2, Message: "why"}}
		}
		if diff := cmp.Diff(matches, Judge([]v1alpha1.ApprovalRule{{Name: "r", When: when, Required: 2, Message: "why"}}, plan).Matched); diff != "" {
			t.Errorf("%s: %s", when, diff)
		}
	}
}

func TestARuleSeesValuesOrFails(t *testing.T) {
	change := run.Change{
		Address:    "a.b",
		Attributes: []run.Attribute{{Path: "cidr", Before: `"10.0.0.0/8"`, After: `"0.0.0.0/0"`}, {Path: "port", After: "22"}},
		Values:     &run.ChangeValues{After: []byte(`{"cidr": "0.0.0.0/0", "port": 22, "pw": "(sensitive)", "rules": "(known after apply)"}`)},
	}
	judge := func(when string, c run.Change) string {
		report := &run.Report{Units: []run.Unit{unit("app", "", c)}}
		report.Units[0].Diff.Invocations = []run.Change{{Type: "local_command", Actions: []string{run.Invoke}, Values: &run.ChangeValues{}}}
		return fmt.Sprintf("%+v", Judge([]v1alpha1.ApprovalRule{{Name: "r", When: when, Deny: true}}, report).Matched)
	}
	const holds, fails = "Deny:true", "Failed:true"
	for when, want := range map[string]string{
		"changes.exists(c, has(c.after.port) && c.after.port < 1024 && c.after.pw == '(sensitive)')": holds,
		"changes.all(c, size(c.before) == 0)":                                                        holds,
		"changes.exists(c, c.attributes.exists(a, a.after == '0.0.0.0/0' && a.before != ''))":        holds,
		"changes.exists(c, c.attributes.exists(a, a.path == 'port' && a.after == '22'))":             holds,
		"changes.exists(c, 'invoke' in c.actions)":                                                   holds,
		"changes.exists(c, has(c.after.cidr) && c.after.cidr == '10.0.0.0/8')":                       "[]",
		"changes.exists(c, has(c.after.rules) && c.after.rules.exists(r, r.open))":                   fails,
		"changes.exists(c, c.after.missing == 1)":                                                    fails,
	} {
		if got := judge(when, change); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", when, got, want)
		}
	}
	change.Values = nil
	if got := judge("changes.exists(c, c . attributes.size() > 9)", change); !strings.Contains(got, "has not kept") {
		t.Errorf("without values: %s", got)
	}
	if got := judge("changes.exists(c, c.type == 'other')", change); got != "[]" {
		t.Errorf("without values, a rule that reads none: %s", got)
	}
}

func TestARuleSeesHowAUnitWasPlanned(t *testing.T) {
	update := run.Change{Address: "a.b", Actions: []string{"update"}}
	for when, edit := range map[string]func(*run.Unit){
		"units.exists(u, u.path == 'live/app' && 'a.b' in u.target)": func(u *run.Unit) { u.Scope.Target = []string{"a.b"} },
		"units.exists(u, u.exclude.size() > 0)":                      func(u *run.Unit) { u.Scope.Exclude = []string{"a.c"} },
		"units.exists(u, u.replace == ['a.b'])":                      func(u *run.Unit) { u.Scope.Replace = []string{"a.b"} },
		"units.exists(u, u.state_moved)":                             func(u *run.Unit) { u.StateMove = &run.StateMove{} },
		"units.exists(u, u.orphan)":                                  func(u *run.Unit) { u.Orphan = true },
		"changes.size() == 0 && units.exists(u, u.refresh_only)": func(u *run.Unit) {
			u.Scope.RefreshOnly = true
			u.Diff = &run.Diff{RefreshOnly: true, Drift: []run.Change{update}}
		},
	} {
		rules := []v1alpha1.ApprovalRule{{Name: "r", When: when, Deny: true}}
		report := &run.Report{Dir: "live", Units: []run.Unit{unit("app", "", update)}}
		if matched := Judge(rules, report).Matched; len(matched) > 0 {
			t.Errorf("%s holds for a usual plan: %v", when, matched)
		}
		edit(&report.Units[0])
		if diff := cmp.Diff([]v1alpha1.RuleMatch{{Name: "r", Deny: true}}, Judge(rules, report).Matched); diff != "" {
			t.Errorf("%s: %s", when, diff)
		}
	}
}

func TestARuleThatDoesNotCompileIsNamedAndFails(t *testing.T) {
	doubled := strings.Repeat(".map(x, x + x)", 60) + ".exists(x, 'b' in x)"
	for when, words := range map[string]string{
		"changes.exists(c, c.typ == 'a')":        "1:20: undefined field 'typ'",
		"changes.exists(c, c.actions == 'a')":    "no matching overload",
		"changes.exists(c,":                      "Syntax error",
		"size(changes)":                          "must give true or false",
		"changes.exists(c, c.type.matches('('))": "invalid matches argument",
		"[['a']]" + doubled:                      "list of lists",
		"changes.map(c, c.actions)" + doubled:    "list of lists",
		"[dyn(['a'])]" + doubled:                 "list of lists",
		"{'a': changes}.size() > 0":              "a map",
		"rules.Change{} in changes":              "an object",
	} {
		rules := []v1alpha1.ApprovalRule{{Name: "good", When: "false", Deny: true}, {Name: "bad", When: when, Required: 1}}
		if err := fmt.Sprint(Check(rules)); !strings.Contains(err, `rule "bad"`) || !strings.Contains(err, words) {
			t.Errorf("%.60s: got %s", when, err)
		}
		if matched := Judge(rules, plan).Matched; len(matched) != 1 || !matched[0].Failed {
			t.Errorf("%.60s: got %+v", when, matched)
		}
	}
}

func TestARuleThatFailsOnAPlanSaysSo(t *testing.T) {
	rules := []v1alpha1.ApprovalRule{{Name: "second", When: "changes.exists(c, c.actions[1] == 'read')", Required: 1}}
	if matched := Judge(rules, plan).Matched; Check(rules) != nil || len(matched) != 1 || !matched[0].Failed || !strings.Contains(matched[0].Message, "out of bounds") {
		t.Errorf("got %+v", matched)
	}
}

func TestARuleOnAddressesIsNotPassedByAMaskOrADeposedObject(t *testing.T) {
	rules := []v1alpha1.ApprovalRule{{Name: "named", When: "changes.exists(c, c.address == 'db.postgres')", Deny: true}, {Name: "typed", When: "changes.exists(c, c.type == 'other')", Deny: true}}
	for address, failed := range map[string]bool{"db.postgres (deposed 1a2b)": false, "db.(sensitive)": true} {
		matched := Judge(rules, &run.Report{Units: []run.Unit{unit("a", "", run.Change{Address: address, Type: "db", Actions: []string{"delete"}})}}).Matched
		if len(matched) != 1 || matched[0].Name != "named" || matched[0].Failed != failed {
			t.Errorf("%s: got %+v", address, matched)
		}
	}
}

func TestTheRulesShareOneBudget(t *testing.T) {
	e := evaluation{changes: make([]Change, 100), left: 1000}
	if _, err := e.holds(keepDatabases); err != nil {
		t.Fatal(err)
	}
	if _, err := e.holds(keepDatabases); !strings.Contains(fmt.Sprint(err), "over the cost limit") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkJudge(b *testing.B) {
	for name, c := range map[string]struct {
		when           string
		rules, changes int
		failed         bool
	}{
		"10 rules, 1,000 changes":  {keepDatabases, 10, 1000, false},
		"32 rules, 10,000 changes": {keepDatabases, 32, 10_000, false},
		"up to the limit":          {"changes.exists(a, changes.exists(b, a.type != b.type))", 1, 10_000, true},
	} {
		b.Run(name, func(b *testing.B) {
			large, rules := &run.Report{Units: []run.Unit{unit("a", "", make([]run.Change, c.changes)...)}}, make([]v1alpha1.ApprovalRule, c.rules)
			for i := range rules {
				rules[i].When = c.when
			}
			for b.Loop() {
				if matched := Judge(rules, large).Matched; len(matched) > 0 != c.failed {
					b.Fatal(matched)
				}
			}
		})
	}
}
