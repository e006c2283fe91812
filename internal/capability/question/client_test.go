package question

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability/mask"
)

// answering returns a client whose helper prints the variable ANSWER, and a count of its starts.
func answering(t *testing.T) (client *Client, starts func() int) {
	log := filepath.Join(t.TempDir(), "starts")
	client = NewClient([]string{"sh", "-c", `echo >> "$0"; printf %s "$ANSWER"`, log}, &mask.Masker{})
	return client, func() int {
		lines, _ := os.ReadFile(log)
		return len(lines)
	}
}

func told(answer string) Asker {
	return Asker{Environ: []string{"ANSWER=" + answer}, Credentials: map[string]string{"ANSWER": answer}}
}

func TestAnAnswerIsSharedOnlyUnderTheSameCredentials(t *testing.T) {
	client, starts := answering(t)
	for _, account := range []string{"first", "second", "first"} {
		answer, err := client.AskOnce(t.Context(), told(`{"Text": "`+account+`"}`), "asking", Request{Ask: AccountID})
		if answer.Text != account {
			t.Errorf("got %q and %v, want %q", answer.Text, err, account)
		}
	}
	if starts() != 2 {
		t.Errorf("the helper started %d times, want 2", starts())
	}
}

func TestAFailureIsMaskedWithItsOwnSecrets(t *testing.T) {
	client, _ := answering(t)
	_, err := client.Ask(t.Context(), told(`{"Failure": "bad key s3cret-key", "Secrets": ["s3cret-key"]}`), "reading", Request{Ask: Outputs})
	if want := "reading: bad key " + mask.Placeholder; err == nil || err.Error() != want {
		t.Errorf("got %v, want %q", err, want)
	}
}

// job is a Delegate that has the answers of another client once it has read.
type job struct {
	answers map[string]Answer
	reads   int
}

func (*job) Known() map[string]Answer { return nil }

func (j *job) Read(context.Context) (map[string]Answer, error) {
	j.reads++
	return j.answers, nil
}

func TestADelegateReadsOnceAndOnlyWhatIsUnavailable(t *testing.T) {
	ask := func(client *Client, d *Delegation, kind Kind, answer string) (string, error) {
		request := Request{Ask: kind}
		return client.AskOrDelegate(t.Context(), d, "asking", request, func() (Answer, error) {
			return client.Ask(t.Context(), told(answer), "asking", request)
		})
	}
	inJob, _ := answering(t)
	if _, err := ask(inJob, nil, AccountID, `{"Text": "123"}`); err != nil {
		t.Fatal(err)
	}
	inServer, _ := answering(t)
	delegate := &job{answers: inJob.Answers()}
	delegation := NewDelegation(delegate)

	_, err := ask(inServer, delegation, AccountID, `{"Failure": "malformed"}`)
	if err == nil || !strings.Contains(err.Error(), "malformed") || delegate.reads != 0 {
		t.Errorf("a request at fault: got %v after %d reads", err, delegate.reads)
	}
	const unavailable = `{"Failure": "no credentials", "Unavailable": true}`
	if got, err := ask(inServer, delegation, AccountID, unavailable); got != "123" {
		t.Errorf("what the Job read: got %q and %v", got, err)
	}
	if _, err := ask(inServer, delegation, CallerARN, unavailable); !errors.Is(err, ErrUnavailable) || delegate.reads != 1 {
		t.Errorf("what the Job did not read: got %v after %d reads", err, delegate.reads)
	}
}
