// Package run describes a run and its results, the same wherever it executes.
// It holds data and pure functions, so the operator can use it without
// linking the evaluator.
package run

import (
	"time"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// Operation is what a run is for.
type Operation string

// The operations.
const (
	Plan    Operation = "Plan"
	Apply   Operation = "Apply"
	Destroy Operation = "Destroy"
)

// Command is the operation as configurations and tools spell it.
func (o Operation) Command() string {
	return map[Operation]string{Plan: "plan", Apply: "apply", Destroy: "destroy"}[o]
}

// Stage is one half of a round: planning, or applying what was planned.
type Stage string

// The stages.
const (
	StagePlan  Stage = "plan"
	StageApply Stage = "apply"
)

// Phase is where a run stands. The values are those of a McpRun's status.
type Phase string

// The phases.
const (
	Queued           Phase = "Queued"
	Planning         Phase = "Planning"
	AwaitingApproval Phase = "AwaitingApproval"
	Applying         Phase = "Applying"
	Succeeded        Phase = "Succeeded"
	Failed           Phase = "Failed"
	Rejected         Phase = "Rejected"
	Expired          Phase = "Expired"
	Cancelled        Phase = "Cancelled"
	Interrupted      Phase = "Interrupted"
)

// Ended reports whether the phase is final.
func (p Phase) Ended() bool {
	return p != Queued && p != Planning && p != AwaitingApproval && p != Applying
}

// Request is what a caller asks to run.
type Request struct {
	Operation Operation `json:"operation"`
	// WorkingDir is relative to the server root.
	WorkingDir  string   `json:"working_dir,omitempty"`
	Filter      []string `json:"filter,omitempty"`
	Parallelism int      `json:"parallelism,omitempty"`
	// IncludeSensitive keeps each plan's JSON document, secrets and all.
	IncludeSensitive bool `json:"include_sensitive,omitempty"`
}

// Need is a capability that a request needs, and what for.
type Need struct {
	Capability capability.Capability
	Action     string
}

// Needs lists what must be granted for the request to run.
func (r Request) Needs() []Need {
	var needs []Need
	switch r.Operation {
	case Apply:
		needs = append(needs, Need{capability.Apply, "apply"})
	case Destroy:
		needs = append(needs, Need{capability.Destroy, "destroy"})
	case Plan:
	}
	needs = append(needs, Need{capability.Exec, r.Operation.Command()})
	if r.IncludeSensitive {
		needs = append(needs, Need{capability.Sensitive, "include_sensitive"})
	}
	return needs
}

// State is a run as its executor knows it.
type State struct {
	Name string `json:"name"`
	Request
	Requester string    `json:"requester,omitempty"`
	Commit    string    `json:"commit,omitempty"`
	Created   time.Time `json:"created"`
	Phase     Phase     `json:"phase"`
	Round     int       `json:"round"`
	// Digest names the latest plan; an approval is for one digest.
	Digest string `json:"digest,omitempty"`
	// Message says why the run is in its phase, and what to do next.
	Message string `json:"message,omitempty"`
	// Steps are the stages that have a report, oldest first.
	Steps []Step `json:"steps,omitempty"`
}

// Step is one stage of one round. Rounds count from 1.
type Step struct {
	Round int   `json:"round"`
	Stage Stage `json:"stage"`
}
