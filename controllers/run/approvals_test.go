package run

import (
	"testing"
	"time"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

func ruled(matches ...v1alpha1.RuleMatch) change {
	return func(s *scene) { s.rulesVerdict = &v1alpha1.RulesVerdict{Matched: matches} }
}

func deferring(policy v1alpha1.DeferredPolicy) change {
	return func(s *scene) { s.env.Spec.Approval.DeferredUnits = policy }
}

// reportDeferring reports a plan with a deferred unit, as the broker does.
func reportDeferring(s *scene) {
	reportPlan(1, 1)(s)
	s.run.Status.Plan.DeferredPolicy = s.env.Spec.Approval.DeferredUnits
}

func TestRulesAndLaterRounds(t *testing.T) {
	var (
		denies      = ruled(v1alpha1.RuleMatch{Name: "keep", Deny: true, Message: "ask the DBAs"})
		fails       = ruled(v1alpha1.RuleMatch{Name: "odd", Failed: true, Message: "fails on this plan"})
		wantsTwo    = ruled(v1alpha1.RuleMatch{Name: "one", Required: 1}, v1alpha1.RuleMatch{Name: "iam", Required: 2})
		broken      = func(s *scene) { s.env.Spec.Approval.Rules = []v1alpha1.ApprovalRule{{Name: "typo", When: "change"}} }
		planOnly    = func(s *scene) { s.run.Spec.Operation = v1alpha1.OperationPlan }
		destructive = func(s *scene) { s.run.Status.Plan.Destructive = true }
		allowSelf   = func(allow bool) change { return func(s *scene) { s.env.Spec.Approval.AllowSelf = allow } }

		optIn, optOut = deferring(v1alpha1.ApplyUnlessDestructive), deferring(v1alpha1.AskAgain)
		first         = steps(planning, reportDeferring, pass)
		// next applies a round and reports the plan of the one after.
		next   = steps(pass, claim, report, pass, planning, reportDeferring)
		second = steps(optIn, first, approvedBy("reviewer"), next)

		previewed = steps(deferring(v1alpha1.ApplyAsPreviewed), first, approvedBy("reviewer"), next)
		compared  = func(round, differing int32) change {
			return func(s *scene) {
				s.run.Status.Plan.Preview = &v1alpha1.PreviewCheck{Round: round, Differs: v1alpha1.UnitList{Count: differing, Names: []string{"db"}}}
			}
		}
	)
	const asks = "AwaitingApproval AwaitingApproval"
	for claim, c := range map[string]struct {
		given      change
		want, says string
	}{
		"a denied plan asks nobody":                {steps(planning, reportPlan(1, 0), denies), "Rejected DeniedByRule", `rule "keep" denies this plan: ask the DBAs`},
		"a new rule reaches an approved plan":      {steps(approved, denies), "Rejected DeniedByRule", "keep"},
		"a rule that fails lets nothing through":   {steps(approved, fails), "Failed InvalidRules", "odd"},
		"a rule asks for more approvers":           {steps(approved, wantsTwo), asks, `1 of 2 approvals, as rule "iam" requires`},
		"and is content with them":                 {steps(approved, wantsTwo, approvedBy("colleague")), "Applying Applying", ""},
		"it cannot ask for fewer":                  {steps(approved, needsTwo, ruled(v1alpha1.RuleMatch{Required: 1})), asks, "1 of 2 approvals. "},
		"a rule that is taken out asks no more":    {steps(approved, wantsTwo, pass, ruled()), "Applying Applying", ""},
		"a broken rule stops an apply at once":     {broken, "Failed InvalidRules", `"typo" of spec.approval.rules does not compile`},
		"but no plan":                              {steps(broken, planOnly), "Planning Planning", ""},
		"a denied Plan run keeps no plans for use": {withPlanRunOf(denies), "Failed PlanUnusable", "saved no plans"},
		"as another does":                          {steps(withPlanRunOf(wantsTwo), pass), asks, ""},

		"a round that is its preview follows unasked": {steps(previewed, compared(1, 0)), "Applying Applying", "under the approval of round 1"},
		"even if it deletes":                          {steps(previewed, compared(1, 0), destructive), "Applying Applying", "under the approval of round 1"},
		"one that differs asks again":                 {steps(previewed, compared(1, 1)), asks, "differs from its preview in db"},
		"as does one that was not compared":           {previewed, asks, "previews cannot be read"},
		"or compared with a round that nobody saw":    {steps(previewed, compared(2, 0)), asks, "previews cannot be read"},
		"a looser policy does not reach back":         {steps(previewed, compared(1, 1), optIn), asks, "differs from its preview"},
		"nor is a preview above the rules":            {steps(previewed, compared(1, 0), wantsTwo), asks, "needs more approvers"},

		"the approver is told what follows":     {steps(optIn, first), asks, "also cover the deferred units"},
		"a later round follows unasked":         {second, "Applying Applying", "r-apply-2, under the approval of round 1"},
		"and the one after":                     {steps(second, next), "Applying Applying", "r-apply-3, under the approval of round 1"},
		"not if it deletes":                     {steps(second, destructive), asks, "deletes or replaces"},
		"whose approval covers the rest":        {steps(second, destructive, pass, decided(v1alpha1.DecisionApprove, "digest2", "colleague"), next), "Applying Applying", "approval of round 2"},
		"not if the approver was not told":      {steps(first, optIn, approvedBy("reviewer"), next), asks, "0 of 1"},
		"nor if the last approver was not":      {steps(second, func(s *scene) { s.run.Status.Plan.DeferredPolicy = "" }, destructive, pass, decided(v1alpha1.DecisionApprove, "digest2", "colleague"), next), asks, "0 of 1"},
		"not once the environment opts out":     {steps(second, optOut), asks, "deferredUnits has changed"},
		"not after the approved plan's expiry":  {steps(second, later(time.Hour)), asks, "expired"},
		"not if a rule wants more approvers":    {steps(second, wantsTwo), asks, "needs more approvers"},
		"unless it had them":                    {steps(optIn, first, approvedBy("reviewer"), approvedBy("colleague"), next, wantsTwo), "Applying Applying", "r-apply-2"},
		"not if a rule denies it":               {steps(second, denies), "Rejected DeniedByRule", "Round 2"},
		"not on an own approval that lapsed":    {steps(optIn, allowSelf(true), first, approvedBy("agent"), next, allowSelf(false)), asks, "needs more approvers"},
		"not without the capability":            {steps(second, revoked), "Failed NotGranted", ""},
		"not without the admission policy":      {steps(second, unenforced), "Failed PolicyNotEnforced", ""},
		"not as another identity":               {steps(second, reconfigured), "Failed EnvironmentChanged", ""},
		"not beside another apply":              {steps(second, busy), "AwaitingApproval Queued", "sibling"},
		"and meanwhile it can still be refused": {steps(second, busy, pass, decided(v1alpha1.DecisionReject, "digest2", "colleague")), "Rejected Rejected", ""},
	} {
		t.Run(claim, func(t *testing.T) { requireNext(t, c.given, c.want, c.says) })
	}
}

// withPlanRunOf is withSavedPlans for a Plan run that met the rules.
func withPlanRunOf(rules change) change {
	return func(s *scene) {
		s.planRun = newScene(func(s *scene) { s.run.Name, s.run.Spec.Operation = "p", v1alpha1.OperationPlan },
			planning, reportPlan(1, 0), func(s *scene) { s.run.Status.Plan.Appliable = true }, rules, pass).run
		s.run.Spec.PlanRun = "p"
	}
}
