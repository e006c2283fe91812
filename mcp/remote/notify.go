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
	// webhookPatience is how long a notice is tried, while later ones wait.
	webhookPatience = time.Minute
)

// notify passes the broker's notices on to the environment's webhook, each at least once, until ctx ends.
func (h *Host) notify(ctx context.Context, log *slog.Logger) {
	// The broker's cache may offer a notice again just after its receipt.
	var settled map[protocol.Notice]bool
	for pause := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		notices, err := h.pod.Broker.Notices(ctx)
		earlier := settled
		settled, pause = map[protocol.Notice]bool{}, 250*time.Millisecond
		for _, notice := range notices {
			if settled[notice] = earlier[notice]; !settled[notice] {
				err = h.settle(ctx, notice)
				settled[notice] = err == nil
			}
		}
		if err != nil {
			log.WarnContext(ctx, "cannot pass notices on", "error", err)
			pause = retryInterval
		}
	}
}

func (h *Host) settle(ctx context.Context, notice protocol.Notice) error {
	patient, cancel := context.WithTimeout(ctx, webhookPatience)
	defer cancel()
	receipt := protocol.Receipt{Subject: notice.Subject()}
	if err := protocol.Retry(patient, func(context.Context) error { return h.post(ctx, notice) }); err != nil {
		receipt.Failure = err.Error()
	}
	return protocol.Retry(ctx, func(ctx context.Context) error { return h.pod.Broker.SettleNotice(ctx, notice.Run, receipt) })
}

// chatEscaper keeps a repository's or a user's text from becoming a link or a mention.
var chatEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "](", "] (")

func (h *Host) post(ctx context.Context, n protocol.Notice) error {
	n.Text = chatEscaper.Replace(run.Printable(fmt.Sprintf("%s of %s/%s by %s (%s) is %s. %s", n.Operation, n.Namespace, n.Environment, n.Requester, cmp.Or(n.Changes, "no plan"), n.Phase, n.Message)))
	body, err := json.Marshal(n)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, cmp.Or(h.webhookSecret("address"), h.env.Notify.URL), bytes.NewReader(body))
	if err != nil || req.URL.Host == "" {
		return &protocol.Error{Status: http.StatusBadRequest, Message: `its Secret is missing, or has no key "address" with an http:// or https:// address`}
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
	switch failure := "it answered " + resp.Status; {
	case resp.StatusCode == http.StatusTooManyRequests:
		return errors.New(failure)
	case resp.StatusCode >= http.StatusMultipleChoices:
		return &protocol.Error{Status: resp.StatusCode, Message: failure}
	}
	return nil
}

func (h *Host) webhookSecret(key string) string {
	value, _ := os.ReadFile(filepath.Join(h.pod.NotifyDir, key)) // each key is optional
	return strings.TrimSpace(strings.TrimPrefix(string(value), "\ufeff"))
}
