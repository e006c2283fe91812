package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/unitlog"
)

const signalsFile = "error-signals.json"

// retryRule and ignoreRule are those of an errors block.
type retryRule struct {
	Name         string   `json:"name"`
	Patterns     []string `json:"patterns"`
	MaxAttempts  int      `json:"max_attempts"`
	SleepSeconds int      `json:"sleep_seconds"`
}

type ignoreRule struct {
	Name     string   `json:"name"`
	Patterns []string `json:"patterns"`
	Message  string   `json:"message,omitempty"`
	// Signals is the content of signalsFile.
	Signals string `json:"signals,omitempty"`
}

func errorRulesOf(block *terragrunt.Errors) (retry []retryRule, ignore []ignoreRule, err error) {
	for _, b := range block.Retry {
		retry = append(retry, retryRule{b.Name, b.RetryableErrors, b.MaxAttempts, b.SleepIntervalSec})
	}
	for _, b := range block.Ignore {
		var signals []byte
		if len(b.Signals) > 0 {
			if signals, err = (ctyjson.SimpleJSONValue{Value: cty.ObjectVal(b.Signals)}).MarshalJSON(); err != nil {
				return nil, nil, fmt.Errorf("the signals of ignore %q: %w", b.Name, err)
			}
		}
		ignore = append(ignore, ignoreRule{b.Name, b.IgnorableErrors, b.Message, string(signals)})
	}
	return retry, ignore, nil
}

// ignoredError is a failure that the unit in dir counts as a success.
type ignoredError struct {
	error
	dir  string
	rule ignoreRule
}

// retrying runs action until it succeeds, or the unit's errors block has no further attempt for it.
func (s *step) retrying(ctx context.Context, w *workdir, action func() error) error {
	for attempt := 1; ; attempt++ {
		err := s.ignoring(ctx, w, action())
		if err == nil && attempt > 1 {
			s.retried.Store(w.UnitDir, true)
		}
		if _, ignored := errors.AsType[*ignoredError](err); ignored || !mayRecover(ctx, err) {
			return err
		}
		i := slices.IndexFunc(w.Rules.Retry, func(rule retryRule) bool { return matches(rule.Patterns, err) })
		if i < 0 {
			return err
		}
		rule := w.Rules.Retry[i]
		if attempt >= rule.MaxAttempts {
			return fmt.Errorf("retry %q gave up after %d attempts: %w", rule.Name, attempt, err)
		}
		s.logOf(w.UnitDir).Note("attempt %d of %d failed; retry %q tries again in %d s", attempt, rule.MaxAttempts, rule.Name, rule.SleepSeconds)
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Duration(rule.SleepSeconds) * time.Second):
			s.Gate.ForgetFailures()
		}
	}
}

// ignoring returns err as an *ignoredError if a rule of the unit covers it.
func (s *step) ignoring(ctx context.Context, w *workdir, err error) error {
	if !mayRecover(ctx, err) {
		return err
	}
	i := slices.IndexFunc(w.Rules.Ignore, func(rule ignoreRule) bool { return matches(rule.Patterns, err) })
	if i < 0 {
		return err
	}
	rule := w.Rules.Ignore[i]
	if rule.Signals != "" && !s.detached {
		if writeErr := s.replaceFile(filepath.Join(w.UnitDir, signalsFile), []byte(rule.Signals+"\n"), 0o644); writeErr != nil {
			return errors.Join(err, writeErr)
		}
	}
	return &ignoredError{err, w.UnitDir, rule}
}

// mayRecover keeps a configuration from talking its way past a refusal or a cancellation.
func mayRecover(ctx context.Context, err error) bool {
	_, refused := errors.AsType[*capability.Refusal](err)
	return err != nil && !refused && ctx.Err() == nil
}

// matches lets the first pattern that fits the failure decide; one that starts with "!" says no.
func matches(patterns []string, err error) bool {
	text := err.Error()
	if failure, ok := errors.AsType[*unitlog.ProgramError](err); ok {
		text = failure.Printed() + "\n" + text
	}
	// OpenTofu wraps its messages, which a pattern should not have to foresee.
	text = strings.Join(strings.Fields(text), " ")
	for _, pattern := range patterns {
		pattern, veto := strings.CutPrefix(pattern, "!")
		if fits, _ := regexp.MatchString(pattern, text); fits { // checkPatterns has compiled it
			return !veto
		}
	}
	return false
}
