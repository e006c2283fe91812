package remote

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
)

const (
	// valuesLifetime is how long a workspace keeps what a Job has read for it, and
	// failureLifetime how long it does if the Job could not read something.
	valuesLifetime  = 15 * time.Minute
	failureLifetime = 30 * time.Second
)

// values are the answers that need the plan identity's credentials. One Job reads all of a workspace's.
type values struct {
	// reading makes the calls that need a Job share one.
	reading sync.Mutex

	mu      sync.Mutex
	answers map[string]capability.HelperAnswer
	// under is the grants that the Job had. With others it may have met other questions.
	under   string
	expires time.Time
}

// valueSource implements capability.Delegate for one call.
type valueSource struct {
	host   *Host
	ws     *workspace
	values *values
	grants string
}

// Known implements capability.Delegate.
func (s valueSource) Known() map[string]capability.HelperAnswer {
	s.values.mu.Lock()
	defer s.values.mu.Unlock()
	if s.values.under != s.grants || time.Now().After(s.values.expires) {
		return nil
	}
	return s.values.answers
}

// Read implements capability.Delegate.
func (s valueSource) Read(ctx context.Context) (map[string]capability.HelperAnswer, error) {
	start := s.ws.runOf(run.Request{Operation: run.Output, OutputsOf: run.OfValues})
	if err := start.Request.Authorize(s.ws.Gate); err != nil {
		return nil, err
	}
	s.values.reading.Lock()
	defer s.values.reading.Unlock()
	if known := s.Known(); known != nil {
		return known, nil
	}
	name, err := s.host.runOutput(ctx, s.ws, start)
	if err != nil {
		return nil, err
	}
	read, err := s.host.pod.Broker.Values(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("read the values of run %s: %w", name, err)
	}
	lifetime := valuesLifetime
	for _, answer := range read.Answers {
		if answer.Failure != "" {
			lifetime = failureLifetime
		}
	}
	s.values.mu.Lock()
	defer s.values.mu.Unlock()
	s.values.answers, s.values.under, s.values.expires = read.Answers, s.grants, time.Now().Add(lifetime)
	return read.Answers, nil
}
