// Package auditlog is the format of the audit log, which the operator writes and the plugin reads.
package auditlog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// Format is the version of a Record.
const Format = 1

// Kind is what a record is of.
type Kind string

// The kinds.
const (
	Grant   Kind = "grant"
	Call    Kind = "call"
	Request Kind = "request"
	Approve Kind = "approve"
	Reject  Kind = "reject"
	Apply   Kind = "apply"
	Result  Kind = "result"
	Revoke  Kind = "revoke"
	Expiry  Kind = "expiry"
	// CallEnd is stored apart from its call, which is recorded before it runs. Collect makes one record of the two.
	CallEnd Kind = "call_end"
	// Damage stands for records that the store can no longer give.
	Damage Kind = "damage"
)

// causalOrder settles records of one second, since Kubernetes keeps no finer time.
var causalOrder = []Kind{Grant, Call, Request, Approve, Reject, Apply, Result, Revoke, Expiry}

// Record is one event. It holds no secret, and of a plan no value.
type Record struct {
	Format int `json:"format"`
	// ID is the same if an event is written twice.
	ID          string    `json:"id"`
	Time        time.Time `json:"time"`
	Kind        Kind      `json:"kind"`
	Namespace   string    `json:"namespace"`
	Environment string    `json:"environment"`
	User        string    `json:"user,omitempty"`

	Tool      string            `json:"tool,omitempty"`
	Arguments map[string]string `json:"arguments,omitempty"`
	// Outcome is nil while a call is under way, and if its server never told of its end.
	Outcome *Outcome `json:"outcome,omitempty"`
	// CallID is the ID of the call that a CallEnd belongs to.
	CallID string `json:"call_id,omitempty"`

	Grant string `json:"grant,omitempty"`
	// Grants are what a grant holds, or all that was in force at a call.
	capability.Grants
	ExpiresAt time.Time `json:"expires_at,omitzero"`

	Run       string `json:"run,omitempty"`
	Operation string `json:"operation,omitempty"`
	Commit    string `json:"commit,omitempty"`
	Round     int    `json:"round,omitempty"`
	Digest    string `json:"digest,omitempty"`
	// CoveredBy is the digest of the earlier round whose approval an apply rests on.
	CoveredBy string `json:"covered_by,omitempty"`
	// Changes sums up the plan of an apply's round, or the plans of all rounds in a result.
	Changes string `json:"changes,omitempty"`
	// Applied is the part of a result's Changes that was made.
	Applied string `json:"applied,omitempty"`
	Phase   string `json:"phase,omitempty"`
	Message string `json:"message,omitempty"`

	// Units are all that an apply sets out to change, or in a result all that the run's applies did.
	Units []Unit `json:"units,omitempty"`
	// UnitsMissing says why Units is incomplete.
	UnitsMissing string `json:"units_missing,omitempty"`
}

// Unit is one unit's part in one round of an apply.
type Unit struct {
	// Path is relative to the server root.
	Path  string `json:"path"`
	Round int    `json:"round"`
	// Result is set in a result: that of the unit's apply, or ResultUnknown.
	Result string `json:"result,omitempty"`
	// Applied means that all of the changes were made, even if a hook then failed.
	Applied bool `json:"applied,omitempty"`
	// Resources are the planned changes, deletions and replacements first. MoreResources counts those that were cut.
	Resources     []Resource `json:"resources,omitempty"`
	MoreResources int        `json:"more_resources,omitempty"`
}

// ResultUnknown is that of a unit whose apply left no report.
const ResultUnknown = "unknown"

// Resource is one change, with its addresses masked as in the review.
type Resource struct {
	Address   string   `json:"address"`
	Actions   []string `json:"actions"`
	MovedFrom string   `json:"moved_from,omitempty"`
	Importing bool     `json:"importing,omitempty"`
}

// Collect decodes a stream of JSON lines, and returns the records from since on: each once, oldest first,
// and each call with its outcome.
func Collect(stream io.Reader, since time.Time) ([]Record, error) {
	records := []Record{}
	seen := map[string]bool{}
	decoder := json.NewDecoder(stream)
	for {
		var r Record
		err := decoder.Decode(&r)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("read the audit log: %w", err)
		}
		if r.Format != Format {
			return nil, fmt.Errorf("an audit record has format %d and this program reads format %d; upgrade it", r.Format, Format)
		}
		if !seen[r.ID] && !r.Time.Before(since) {
			seen[r.ID] = true
			records = append(records, r)
		}
	}
	slices.SortStableFunc(records, compareTimes)
	return joinOutcomes(records), nil
}

func compareTimes(a, b Record) int {
	return cmp.Or(
		cmp.Compare(a.Time.Unix(), b.Time.Unix()),
		cmp.Compare(slices.Index(causalOrder, a.Kind), slices.Index(causalOrder, b.Kind)),
		a.Time.Compare(b.Time),
	)
}
