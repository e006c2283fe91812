package workdir

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/mcpenv/mcpenv/runner/internal/rules"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// signalsFile gets the signals of an ignore block.
const signalsFile = "error-signals.json"

// IgnoredError is a failure that the unit in UnitDir counts as a success.
type IgnoredError struct {
	error
	UnitDir string
	Rule    rules.Ignore
}

// RunWithRetries is Run until it succeeds, or the unit's errors block has no further attempt for it.
func (w *Workdir) RunWithRetries(ctx context.Context, command string, action func(tofu.CLI) error) error {
	for attempt := 1; ; attempt++ {
		err := w.Run(ctx, command, action)
		if err == nil {
			if attempt > 1 {
				w.host.retried.Store(w.UnitDir, true)
			}
			return nil
		}

		err = w.MarkIfIgnored(ctx, err)
		_, ignored := errors.AsType[*IgnoredError](err)
		if ignored || !mayRecover(ctx, err) {
			return err
		}
		rule, found := w.Rules.RetryFor(err)
		if !found {
			return err
		}
		if attempt >= rule.MaxAttempts {
			return fmt.Errorf("retry %q gave up after %d attempts: %w", rule.Name, attempt, err)
		}

		log := w.host.Log(w.UnitDir)
		log.Note("attempt %d of %d failed; retry %q tries again in %d s", attempt, rule.MaxAttempts, rule.Name, rule.SleepSeconds)
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Duration(rule.SleepSeconds) * time.Second):
			w.host.Gate.ForgetFailures()
		}
	}
}

// MarkIfIgnored returns the failure as an *IgnoredError if a rule of the unit covers it, and writes that rule's signals.
func (w *Workdir) MarkIfIgnored(ctx context.Context, failure error) error {
	if !mayRecover(ctx, failure) {
		return failure
	}
	rule, found := w.Rules.IgnoreFor(failure)
	if !found {
		return failure
	}
	if rule.Signals != "" && !w.detached {
		file := filepath.Join(w.UnitDir, signalsFile)
		if err := w.host.replaceFile(file, []byte(rule.Signals+"\n"), 0o644); err != nil {
			return errors.Join(failure, err)
		}
	}
	return &IgnoredError{error: failure, UnitDir: w.UnitDir, Rule: rule}
}

// mayRecover keeps a configuration from talking its way past a refusal or a cancellation.
func mayRecover(ctx context.Context, failure error) bool {
	return !isRefusal(failure) && ctx.Err() == nil
}
