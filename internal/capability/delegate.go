package capability

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"sync"
)

// Delegate answers the questions that a server lacks the credentials for. The maps are those of another gate's Answers.
type Delegate interface {
	// Known returns what is at hand, or nil.
	Known() map[string]HelperAnswer
	// Read has the workspace evaluated with the credentials.
	Read(ctx context.Context) (map[string]HelperAnswer, error)
}

// delegation reads at most once in a call, also if that fails.
type delegation struct {
	Delegate
	once    sync.Once
	answers map[string]HelperAnswer
	err     error
}

// WithDelegate returns g with a way to the values that it cannot get itself, or with none for nil.
func (g *Gate) WithDelegate(d Delegate) *Gate {
	derived := *g
	if derived.delegation = nil; d != nil {
		derived.delegation = &delegation{Delegate: d}
	}
	return &derived
}

// Answers returns what Decrypt and AskAWS were told, secrets and all.
func (g *Gate) Answers() map[string]HelperAnswer {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return maps.Clone(g.told)
}

// questionKey is the same wherever the workspace lies, and whoever asks.
func questionKey(request HelperRequest) string {
	data, _ := json.Marshal([]any{request.Ask, filepath.Ext(request.FileName), request.Encrypted, request.Role.ARN}) // only text
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// answer gets a value that needs credentials: with the gate's own, and else from its delegate.
func (g *Gate) answer(ctx context.Context, action string, request HelperRequest, own func() (HelperAnswer, error)) (string, error) {
	key, d := questionKey(request), g.delegation
	if d != nil {
		if known, ok := d.Known()[key]; ok {
			return g.textOf(action, request, known)
		}
	}
	answer, err := own()
	if err == nil || answer.Failure != "" {
		// Only this gate knows the secrets that its failure could quote.
		answer.Failure = g.Mask(answer.Failure)
		g.mu.Lock()
		g.told[key] = answer
		g.mu.Unlock()
	}
	if d == nil || !errors.Is(err, ErrUnavailable) {
		return answer.Text, err
	}
	d.once.Do(func() { d.answers, d.err = d.Read(ctx) })
	if d.err != nil {
		return "", fmt.Errorf("%w; nor did a Job read it: %s", err, d.err.Error())
	}
	if read, ok := d.answers[key]; ok {
		return g.textOf(action, request, read)
	}
	return "", err
}

func (g *Gate) textOf(action string, request HelperRequest, answer HelperAnswer) (string, error) {
	return answer.Text, g.judge(action+" as the plan identity", request, answer)
}
