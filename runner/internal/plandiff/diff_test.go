package plandiff

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/run/jsontree"
)

var unmasked = NoSecrets{}

// known masks one word.
type known string

func (k known) Mask(text string) string { return strings.ReplaceAll(text, string(k), run.Sensitive) }

func (k known) Find(text string) []capability.Secret {
	if !strings.Contains(text, string(k)) {
		return nil
	}
	return []capability.Secret{{Value: string(k), Origin: "a test"}}
}

func TestDiffOf(t *testing.T) {
	var plan tfjson.Plan
	plan.UseJSONNumber(true)
	err := json.Unmarshal([]byte(`{"format_version": "1.2",
"resource_changes": [
  {"address": "a.same", "change": {"actions": ["no-op"], "before": {"x": 1}, "after": {"x": 1}}},
  {"address": "a.moved", "previous_address": "a.old", "change": {"actions": ["no-op"]}},
  {"address": "a.imported", "change": {"actions": ["no-op"], "importing": {"id": "i"}}},
  {"address": "module.m[\"k]\"].a.updated[0]", "change": {"actions": ["update"],
    "before": {"same": 1, "big": 9007199254740993, "tags": {"a b": "x"}, "list": [1, 2], "pin": "old", "shape": "flat"},
    "after": {"same": 1, "big": 9007199254740995, "tags": {}, "list": [1], "pin": "new", "shape": {"in": "hidden"}},
    "after_unknown": {"id": true}, "after_sensitive": {"pin": true, "shape": {"in": true}}}},
  {"address": "z.replaced", "change": {"actions": ["create", "delete"],
    "before": {"keep": {"k": "1"}}, "after": {"keep": {"k": "2"}}, "replace_paths": [["keep"]]}}],
"configuration": {"root_module": {"module_calls": {"m": {"module": {"resources": [{"address": "a.updated", "provisioners": [{}]}]}}}}},
"output_changes": {"same": {"actions": ["no-op"]}, "gone": {"actions": ["delete"], "before": "x"}}}`), &plan)
	if err != nil {
		t.Fatal(err)
	}
	want := &run.Diff{
		Resources: []run.Change{
			{Address: "z.replaced", Actions: []string{"create", "delete"}, Attributes: []run.Attribute{{Path: "keep.k", Before: `"1"`, After: `"2"`, ForcesReplacement: true}}},
			{Address: "a.imported", Actions: []string{"no-op"}, Importing: true, ImportID: "i"},
			{Address: "a.moved", Actions: []string{"no-op"}, MovedFrom: "a.old"},
			{Address: `module.m["k]"].a.updated[0]`, Actions: []string{"update"}, Provisioners: 1, Attributes: []run.Attribute{
				{Path: "big", Before: "9007199254740993", After: "9007199254740995"},
				{Path: "id", After: run.Unknown},
				{Path: "list[1]", Before: "2", Element: "list[1]"},
				{Path: "pin", Before: run.Sensitive, After: run.Sensitive},
				{Path: "shape", Before: run.Sensitive, After: run.Sensitive},
				{Path: `tags["a b"]`, Before: `"x"`},
			}},
		},
		Outputs: []run.Change{{Address: "gone", Actions: []string{"delete"}, Attributes: []run.Attribute{{Before: `"x"`}}}},
	}
	got := Of(&plan, unmasked)
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(run.Change{}, "Values")); diff != "" {
		t.Error(diff)
	}
	wantValues := `{"before":{"big":9007199254740993,"list":[1,2],"pin":"(sensitive)","same":1,"shape":"(sensitive)","tags":{"a b":"x"}},` +
		`"after":{"big":9007199254740995,"id":"(known after apply)","list":[1],"pin":"(sensitive)","same":1,"shape":"(sensitive)","tags":{}}}`
	if diff := cmp.Diff(wantValues, jsontree.Encode(got.Resources[3].Values)); diff != "" {
		t.Error(diff)
	}
	if counts := got.Counts(); counts != (run.Counts{Add: 1, Change: 1, Destroy: 1, Import: 1, Outputs: 1}) {
		t.Errorf("the counts are %+v", counts)
	}
}

// randomTree returns a value and its sensitivity marks. Marked leaves say "marked", and some others "known".
func randomTree(rng *rand.Rand, depth int, secret bool) (value, marks any) {
	marked := !secret && rng.IntN(6) == 0
	secret = secret || marked
	switch kind := rng.IntN(4); {
	case depth == 0 || kind == 0:
		word := []string{"plain", "plain", "known"}[rng.IntN(3)]
		if secret {
			word = "marked"
		}
		value, marks = fmt.Sprint(word, rng.IntN(3)), false
	case kind == 1:
		values, below := make([]any, rng.IntN(3)), make([]any, 2)
		for i := range values {
			values[i], below[i] = randomTree(rng, depth-1, secret)
		}
		value, marks = values, below
	default:
		values, below := map[string]any{}, map[string]any{}
		for range rng.IntN(4) {
			key := []string{"k0", "k1", "k2", "a-known-key"}[rng.IntN(4)]
			values[key], below[key] = randomTree(rng, depth-1, secret)
		}
		value, marks = values, below
	}
	if marked {
		marks = true
	}
	return value, marks
}

func TestADiffHidesEverySecretAndNoChange(t *testing.T) {
	mask := known("known")
	for seed := range uint64(5000) {
		rng := rand.New(rand.NewPCG(seed, 0))
		change := &tfjson.Change{Actions: tfjson.Actions{tfjson.ActionUpdate}}
		change.Before, change.BeforeSensitive = randomTree(rng, 3, false)
		change.After, change.AfterSensitive = randomTree(rng, 3, false)
		plan := &tfjson.Plan{OutputChanges: map[string]*tfjson.Change{"o": change}}

		diff := Of(plan, mask)
		shown := jsontree.Encode(diff)
		switch {
		case strings.Contains(shown, "marked") || strings.Contains(shown, "known"):
			t.Fatalf("seed %d shows a secret: %s", seed, shown)
		case (len(diff.Outputs[0].Attributes) == 0) != cmp.Equal(change.Before, change.After):
			t.Fatalf("seed %d: %s -> %s shows as %s", seed, jsontree.Encode(change.Before), jsontree.Encode(change.After), shown)
		case !diff.Describes(Of(plan, unmasked)):
			t.Fatalf("seed %d: an apply that knows no secret would refuse this plan", seed)
		}
	}
}
