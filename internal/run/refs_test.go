package run

import (
	"strings"
	"testing"
)

func TestRefsBoundWhatIsPlannedAndWhatIsApplied(t *testing.T) {
	commit := strings.Repeat("a", 40)
	for claim, c := range map[string]struct {
		allowed, approved []string
		request           Request
		refusal           string
	}{
		"the own ref is applied":            {request: Request{Operation: Apply, Ref: "main"}},
		"no other is read by default":       {request: Request{Operation: Plan, Ref: "agent/x"}, refusal: "allowedRefs"},
		"an allowed ref is planned":         {allowed: []string{"agent/*"}, request: Request{Operation: Plan, Ref: "agent/x", PatchDigest: "d"}},
		"one star stops at a slash":         {allowed: []string{"agent/*"}, request: Request{Operation: Plan, Ref: "agent/x/y"}, refusal: "allowedRefs"},
		"no wildcard admits a commit":       {allowed: []string{"**"}, request: Request{Operation: Plan, Ref: commit}, refusal: "allowedRefs"},
		"a listed commit is admitted":       {allowed: []string{commit}, request: Request{Operation: Plan, Ref: commit}},
		"no wildcard admits a full name":    {allowed: []string{"**"}, request: Request{Operation: Plan, Ref: "refs/pull/1/head"}, refusal: "allowedRefs"},
		"a full pattern does":               {allowed: []string{"refs/pull/*/head"}, request: Request{Operation: Plan, Ref: "refs/pull/1/head"}},
		"an allowed ref is not applied":     {allowed: []string{"*"}, request: Request{Operation: Apply, Ref: "x"}, refusal: "spec.approval.refs"},
		"nor destroyed":                     {allowed: []string{"*"}, request: Request{Operation: Destroy, Ref: "x"}, refusal: "spec.approval.refs"},
		"an approved ref is":                {allowed: []string{"*"}, approved: []string{"v*"}, request: Request{Operation: Apply, Ref: "v1"}},
		"but only if it is allowed":         {approved: []string{"v*"}, request: Request{Operation: Apply, Ref: "v1"}, refusal: "allowedRefs"},
		"approved refs replace the own":     {approved: []string{"v*"}, request: Request{Operation: Apply}, refusal: `ref "main"`},
		"a patch is applied on no ref":      {approved: []string{"**"}, request: Request{Operation: Apply, PatchDigest: "d"}, refusal: "patched"},
		"a patch is destroyed from on none": {request: Request{Operation: Destroy, PatchDigest: "d"}, refusal: "patched"},
	} {
		err := Refs{Environment: "staging", Own: "main", Allowed: c.allowed, Approved: c.approved}.Check(c.request)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v", claim, err)
		}
	}
}
