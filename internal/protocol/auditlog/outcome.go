package auditlog

import (
	"fmt"
	"slices"
	"time"
)

// Status is how a call ended.
type Status string

// The statuses.
const (
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	// Refused means that a grant, a right or a setting of the environment ruled the call out.
	Refused Status = "refused"
	// Cancelled means that the client gave up on the call. A run that it started goes on.
	Cancelled Status = "cancelled"
)

// maxRunName is that of any Kubernetes object.
const maxRunName = 253

// Outcome is the end of a call. It holds nothing of the result's text, which may have secrets.
type Outcome struct {
	Status     Status `json:"status"`
	DurationMS int64  `json:"duration_ms"`
	// Run is the one that the call started.
	Run string `json:"run,omitempty"`
}

// Validate refuses what no call can have ended with.
func (o Outcome) Validate() error {
	switch {
	case !slices.Contains([]Status{Succeeded, Failed, Refused, Cancelled}, o.Status):
		return fmt.Errorf("%.32q is no status of a call", o.Status)
	case o.DurationMS < 0:
		return fmt.Errorf("a call cannot take %d ms", o.DurationMS)
	case len(o.Run) > maxRunName:
		return fmt.Errorf("a run's name has at most %d characters", maxRunName)
	}
	return nil
}

// String is the outcome in words.
func (o Outcome) String() string {
	text := fmt.Sprintf("%s after %s", o.Status, time.Duration(o.DurationMS)*time.Millisecond)
	if o.Run != "" {
		text += ", started " + o.Run
	}
	return text
}

// joinOutcomes moves each outcome into its call. The records are sorted, so a call's first outcome stands.
func joinOutcomes(records []Record) []Record {
	outcomes := map[string]*Outcome{}
	for _, r := range records {
		if r.Kind == CallEnd && outcomes[r.CallID] == nil {
			outcomes[r.CallID] = r.Outcome
		}
	}
	for i, r := range records {
		if r.Kind == Call && r.Outcome == nil {
			records[i].Outcome = outcomes[r.ID]
		}
	}
	return slices.DeleteFunc(records, func(r Record) bool { return r.Kind == CallEnd })
}
