package rules

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/unitlog"
)

// Retry is a retry block in an errors block.
type Retry struct {
	Name         string   `json:"name"`
	Patterns     []string `json:"patterns"`
	MaxAttempts  int      `json:"max_attempts"`
	SleepSeconds int      `json:"sleep_seconds"`
}

// Ignore is an ignore block in an errors block.
type Ignore struct {
	Name     string   `json:"name"`
	Patterns []string `json:"patterns"`
	Message  string   `json:"message,omitempty"`
	// Signals is JSON, which is written to a file in the unit's directory.
	Signals string `json:"signals,omitempty"`
}

func retriesOf(block *terragrunt.Errors) []Retry {
	var retries []Retry
	for _, b := range block.Retry {
		retries = append(retries, Retry{
			Name:         b.Name,
			Patterns:     b.RetryableErrors,
			MaxAttempts:  b.MaxAttempts,
			SleepSeconds: b.SleepIntervalSec,
		})
	}
	return retries
}

func ignoresOf(block *terragrunt.Errors) ([]Ignore, error) {
	var ignores []Ignore
	for _, b := range block.Ignore {
		rule := Ignore{Name: b.Name, Patterns: b.IgnorableErrors, Message: b.Message}
		if len(b.Signals) > 0 {
			signals, err := ctyjson.SimpleJSONValue{Value: cty.ObjectVal(b.Signals)}.MarshalJSON()
			if err != nil {
				return nil, fmt.Errorf("the signals of ignore %q: %w", b.Name, err)
			}
			rule.Signals = string(signals)
		}
		ignores = append(ignores, rule)
	}
	return ignores, nil
}

// RetryFor returns the first retry block that covers the failure.
func (r Rules) RetryFor(failure error) (rule Retry, found bool) {
	for _, rule := range r.Retry {
		if matches(rule.Patterns, failure) {
			return rule, true
		}
	}
	return Retry{}, false
}

// IgnoreFor returns the first ignore block that covers the failure.
func (r Rules) IgnoreFor(failure error) (rule Ignore, found bool) {
	for _, rule := range r.Ignore {
		if matches(rule.Patterns, failure) {
			return rule, true
		}
	}
	return Ignore{}, false
}

// matches lets the first pattern that fits the failure decide. One that starts with "!" says no.
func matches(patterns []string, failure error) bool {
	text := failure.Error()
	if program, ok := errors.AsType[*unitlog.ProgramError](failure); ok {
		text = program.Printed() + "\n" + text
	}
	// OpenTofu wraps its messages, which a pattern should not have to foresee.
	text = strings.Join(strings.Fields(text), " ")
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		fits, _ := regexp.MatchString(pattern, text) // checkPatterns has compiled it.
		if fits {
			return !negated
		}
	}
	return false
}
