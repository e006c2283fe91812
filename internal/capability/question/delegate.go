package question

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"

	"github.com/mcpenv/mcpenv/internal/once"
)

// Delegate answers the questions that a server lacks the credentials for. The maps are those of another client's Answers.
type Delegate interface {
	// Known returns what is at hand, or nil.
	Known() map[string]Answer
	// Read has the workspace evaluated with the credentials.
	Read(ctx context.Context) (map[string]Answer, error)
}

// Delegation is one call's use of a Delegate. It reads at most once, also if that fails.
type Delegation struct {
	delegate Delegate
	read     once.Value[map[string]Answer]
}

// NewDelegation returns a delegation to d, or nil if d is nil.
func NewDelegation(d Delegate) *Delegation {
	if d == nil {
		return nil
	}
	return &Delegation{delegate: d}
}

// AskOrDelegate returns the text of an answer that needs credentials. It takes what
// the delegate knows already, or else calls ask. If that finds the answer
// unavailable, the delegate reads it. The delegation may be nil.
func (c *Client) AskOrDelegate(ctx context.Context, d *Delegation, action string, request Request, ask func() (Answer, error)) (string, error) {
	key := portableKey(request)
	delegated := func(answer Answer) (string, error) {
		return answer.Text, c.accept(action+" as the plan identity", request, answer)
	}
	if d != nil {
		if known, ok := d.delegate.Known()[key]; ok {
			return delegated(known)
		}
	}

	answer, err := ask()
	helperAnswered := err == nil || answer.Failure != ""
	if helperAnswered {
		c.remember(key, answer)
	}
	if d == nil || !errors.Is(err, ErrUnavailable) {
		return answer.Text, err
	}

	answers, readErr := d.read.Get(func() (map[string]Answer, error) { return d.delegate.Read(ctx) })
	if readErr != nil {
		return "", fmt.Errorf("%w; nor did a Job read it: %s", err, readErr.Error())
	}
	if read, ok := answers[key]; ok {
		return delegated(read)
	}
	return "", err
}

// Answers returns what AskOrDelegate was told by the helper, secrets and all.
func (c *Client) Answers() map[string]Answer {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return maps.Clone(c.told)
}

func (c *Client) remember(key string, answer Answer) {
	// Only this client's masker knows the secrets that the failure could quote.
	answer.Failure = c.masker.Mask(answer.Failure)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.told[key] = answer
}

// portableKey is the same wherever the workspace lies, and whoever asks. It is stored with a run.
func portableKey(request Request) string {
	parts := []any{request.Ask, filepath.Ext(request.FileName), request.Encrypted, request.Role.ARN}
	data, _ := json.Marshal(parts) // Text and bytes always encode.
	return fmt.Sprintf("%x", sha256.Sum256(data))
}
