package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
)

const (
	webhookTimeout = 10 * time.Second
	// webhookRetryPeriod is how long a notice is tried, while later ones wait.
	webhookRetryPeriod = time.Minute
	// noticePause lies between two requests for notices.
	noticePause = 250 * time.Millisecond
)

// notify passes the broker's notices on to the environment's webhook, each at least once, until ctx ends.
func (h *Host) notify(ctx context.Context, log *slog.Logger) {
	var settled map[protocol.Notice]bool
	for ctx.Err() == nil {
		var err error
		settled, err = h.settleNotices(ctx, settled)
		pause := noticePause
		if err != nil {
			log.WarnContext(ctx, "cannot pass notices on", "error", err)
			pause = retryInterval
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// settleNotices waits for notices, and returns which of them are settled. It skips those that
// were settled in the turn before: the broker's cache may offer one again just after its receipt.
func (h *Host) settleNotices(ctx context.Context, before map[protocol.Notice]bool) (map[protocol.Notice]bool, error) {
	settled := map[protocol.Notice]bool{}
	notices, err := h.pod.Broker.Notices(ctx)
	for _, notice := range notices {
		if before[notice] {
			settled[notice] = true
			continue
		}
		err = h.settle(ctx, notice)
		settled[notice] = err == nil
	}
	return settled, err
}

// settle posts a notice, and then tells the broker that it was sent or given up on.
func (h *Host) settle(ctx context.Context, notice protocol.Notice) error {
	receipt := protocol.Receipt{Subject: notice.Subject()}
	err := protocol.RetryFor(ctx, webhookRetryPeriod, func() error { return h.post(ctx, notice) })
	if err != nil {
		receipt.Failure = err.Error()
	}
	return protocol.Retry(ctx, func(ctx context.Context) error {
		return h.pod.Broker.SettleNotice(ctx, notice.Run, receipt)
	})
}

// chatEscaper keeps a repository's or a user's text from becoming a link or a mention.
var chatEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "](", "] (")

func chatText(n protocol.Notice) string {
	text := fmt.Sprintf("%s of %s/%s by %s (%s) is %s. %s",
		n.Operation, n.Namespace, n.Environment, n.Requester, cmp.Or(n.Changes, "no plan"), n.Phase, n.Message)
	return chatEscaper.Replace(run.Printable(text))
}

// post sends a notice once. A failure that is not worth a retry is a protocol.Error below 500.
func (h *Host) post(ctx context.Context, n protocol.Notice) error {
	n.Text = chatText(n)
	body, err := json.Marshal(n)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
	defer cancel()
	address := cmp.Or(h.webhookSecret("address"), h.env.Notify.URL)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil || req.URL.Host == "" {
		return &protocol.Error{
			Status:  http.StatusBadRequest,
			Message: `its Secret is missing, or has no key "address" with an http:// or https:// address`,
		}
	}
	req.Header.Set("Content-Type", "application/json")
	if token := h.webhookSecret("token"); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	// A client would follow a redirect with a GET, and quote the address, which may be the secret.
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	failure := "it answered " + resp.Status
	switch {
	case resp.StatusCode == http.StatusTooManyRequests:
		return errors.New(failure)
	case resp.StatusCode >= http.StatusMultipleChoices:
		return &protocol.Error{Status: resp.StatusCode, Message: failure}
	}
	return nil
}

func (h *Host) webhookSecret(key string) string {
	value, _ := os.ReadFile(filepath.Join(h.pod.NotifyDir, key)) // Each key is optional.
	return strings.TrimSpace(strings.TrimPrefix(string(value), "\ufeff"))
}
