// Package rules evaluates spec.approval.rules, which are CEL, over a plan's changes.
package rules

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"cel.dev/cel-go/interpreter"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
)

// budget is the CEL cost that an environment's rules may have in all, on one plan.
const budget = 5_000_000

// Check names the first rule that does not compile, and says why.
func Check(rules []v1alpha1.ApprovalRule) error {
	for _, rule := range rules {
		if _, err := compile(rule.When, budget); err != nil {
			return fmt.Errorf("rule %q of spec.approval.rules %.500s; nothing is applied until it is corrected", rule.Name, err.Error())
		}
	}
	return nil
}

// Hash changes when the rules do.
func Hash(rules []v1alpha1.ApprovalRule) string {
	data, _ := json.Marshal(rules) // API types always encode
	return run.Hash(data)
}

// Judge asks every rule about the changes that an approval of the plan would apply.
func Judge(rules []v1alpha1.ApprovalRule, plan *run.Report) *v1alpha1.RulesVerdict {
	verdict := &v1alpha1.RulesVerdict{RulesHash: Hash(rules)}
	e := newEvaluation(plan)
	for _, rule := range rules {
		holds, err := e.holds(rule.When)
		switch {
		case err != nil:
			verdict.Matched = append(verdict.Matched, failed(rule, err))
		case holds:
			verdict.Matched = append(verdict.Matched, matched(rule))
		}
	}
	return verdict
}

// Unjudged is the verdict on a plan whose changes cannot be read: every rule fails.
func Unjudged(rules []v1alpha1.ApprovalRule, cause error) *v1alpha1.RulesVerdict {
	verdict := &v1alpha1.RulesVerdict{RulesHash: Hash(rules)}
	for _, rule := range rules {
		verdict.Matched = append(verdict.Matched, failed(rule, fmt.Errorf("cannot read the plan: %w", cause)))
	}
	return verdict
}

func matched(rule v1alpha1.ApprovalRule) v1alpha1.RuleMatch {
	return v1alpha1.RuleMatch{Name: rule.Name, Deny: rule.Deny, Required: rule.Required, Message: rule.Message}
}

func failed(rule v1alpha1.ApprovalRule, err error) v1alpha1.RuleMatch {
	return v1alpha1.RuleMatch{Name: rule.Name, Failed: true, Message: fmt.Sprintf("%.256s", err)}
}

var (
	readsAddress = regexp.MustCompile(`\baddress\b`)
	readsValues  = regexp.MustCompile(`\.\s*(before|after|attributes)\b`)
)

// evaluation spends one budget on several rules.
type evaluation struct {
	changes []Change
	units   []Unit
	left    uint64
	// decodeValues is called for each rule that reads values, and works once.
	decodeValues func() error
}

func newEvaluation(plan *run.Report) *evaluation {
	e := &evaluation{changes: changesOf(plan), units: unitsOf(plan), left: budget}
	e.decodeValues = sync.OnceValue(func() error {
		for i := range e.changes {
			if err := e.changes[i].decodeValues(); err != nil {
				return err
			}
		}
		return nil
	})
	return e
}

// checkAddressesReadable fails a rule that reads addresses while one is masked.
// It would not recognize the resource that it is there to protect.
func (e *evaluation) checkAddressesReadable(when string) error {
	if !readsAddress.MatchString(when) {
		return nil
	}
	for _, c := range e.changes {
		if strings.Contains(c.Address, run.Sensitive) {
			return fmt.Errorf("reads addresses, and a secret is masked in %.100s; "+
				"go by type and unit, or take that word out of the identity's Secret", c.Address)
		}
	}
	return nil
}

func (e *evaluation) holds(when string) (bool, error) {
	program, err := compile(when, e.left)
	if err != nil {
		return false, err
	}
	if err := e.checkAddressesReadable(when); err != nil {
		return false, err
	}
	if readsValues.MatchString(when) {
		if err := e.decodeValues(); err != nil {
			return false, err
		}
	}
	value, details, err := program.Eval(map[string]any{"changes": e.changes, "units": e.units})
	if _, overspent := errors.AsType[interpreter.EvalCancelledError](err); overspent {
		e.left = 0
		return false, fmt.Errorf("is over the cost limit that the rules share, on %d changes; "+
			"simplify the rules, or run fewer units at a time", len(e.changes))
	}
	if cost := details.ActualCost(); cost != nil {
		e.left -= min(e.left, *cost)
	}
	if err != nil {
		return false, fmt.Errorf("fails on this plan: %w", err)
	}
	return value.Value() != false, nil
}
