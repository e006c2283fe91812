package protocol

import (
	"fmt"

	"github.com/mcpenv/mcpenv/internal/run"
)

// Notice is what a webhook is told of a run.
type Notice struct {
	// Text sums the rest up, in the field that Slack and Mattermost show.
	Text        string        `json:"text"`
	Namespace   string        `json:"namespace"`
	Environment string        `json:"environment"`
	Run         string        `json:"run"`
	Operation   run.Operation `json:"operation"`
	Requester   string        `json:"requester"`
	Reason      string        `json:"reason,omitempty"`
	Phase       run.Phase     `json:"phase"`
	Round       int           `json:"round"`
	Commit      string        `json:"commit,omitempty"`
	Digest      string        `json:"digest,omitempty"`
	Changes     string        `json:"changes,omitempty"`
	Message     string        `json:"message"`
}

// Subject tells the notices of one run apart.
func (n Notice) Subject() string { return fmt.Sprintf("%d/%s", n.Round, n.Phase) }

// Receipt says that a server is done with a notice.
type Receipt struct {
	Subject string `json:"subject"`
	// Failure is why the webhook was given up on.
	Failure string `json:"failure,omitempty"`
}
