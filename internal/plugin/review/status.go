package review

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/mcp/bridge"
)

// Status is what an environment has deployed, and what waits there.
type Status struct {
	protocol.Status
	// Drift is nil unless the environment checks for it.
	Drift   *metav1.Condition `json:"drift,omitempty"`
	Waiting []WaitingRun      `json:"waiting"`
}

// WaitingRun is a run that awaits approval.
type WaitingRun struct {
	Name      string    `json:"name"`
	Operation string    `json:"operation"`
	Requester string    `json:"requester"`
	Changes   string    `json:"changes"`
	Created   time.Time `json:"created"`
}

// StatusOf asks the environment's server for the units, and the API server for the rest.
func (c *Client) StatusOf(ctx context.Context, environment string) (*Status, error) {
	data, err := c.read(ctx, environment, protocol.StatusPath)
	if err != nil {
		return nil, fmt.Errorf("ask the server what is deployed: %w", err)
	}
	status := &Status{}
	if err := json.Unmarshal(data, &status.Status); err != nil {
		return nil, fmt.Errorf("decode the server's answer: %w", err)
	}
	env, err := c.Environment(ctx, environment)
	if err != nil {
		return nil, err
	}
	status.Drift = meta.FindStatusCondition(env.Status.Conditions, v1alpha1.ConditionDrifted)
	status.Waiting, err = waitingRuns(ctx, c.Cluster, environment)
	return status, err
}

// waitingRuns lists the oldest first.
func waitingRuns(ctx context.Context, cluster *bridge.Cluster, environment string) ([]WaitingRun, error) {
	var runs v1alpha1.McpRunList
	err := cluster.List(ctx, &runs, client.InNamespace(cluster.Namespace), client.MatchingFields{v1alpha1.FieldEnvironment: environment})
	waiting := []WaitingRun{}
	for _, r := range runs.Items {
		if r.Status.Phase == v1alpha1.PhaseAwaitingApproval {
			waiting = append(waiting, WaitingRun{
				Name:      r.Name,
				Operation: string(r.Spec.Operation),
				Requester: r.Spec.Requester,
				Changes:   r.Status.Plan.Summary,
				Created:   r.CreationTimestamp.UTC(),
			})
		}
	}
	slices.SortStableFunc(waiting, func(a, b WaitingRun) int { return a.Created.Compare(b.Created) })
	return waiting, err
}

// Print writes the status as tables. None of it is trusted, since the server's pod evaluates the repository.
func (s *Status) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	row := func(cells ...string) { writeRow(table, cells...) }
	row(fmt.Sprintf("Commit: %.12s", s.Commit))
	row("Drift:  " + s.driftText())
	row()
	row("UNIT", "APPLIED", "AT", "APPROVED BY", "RESOURCES", "STATE")
	for _, u := range s.Units {
		row(unitRow(u)...)
	}
	for _, o := range s.Orphans {
		row(o.Path, fmt.Sprintf("%.7s", o.Commit), "-", "-", strconv.Itoa(o.Resources), "orphan: it has left the repository; destroy takes its path")
	}
	if len(s.Waiting) > 0 {
		row()
		row("WAITING RUN", "OPERATION", "CHANGES", "REQUESTER", "SINCE")
	}
	for _, r := range s.Waiting {
		row(r.Name, r.Operation, r.Changes, r.Requester, r.Created.Format(time.RFC3339))
	}
	for _, note := range s.Degraded {
		row("Warning: " + note)
	}
	return table.Flush()
}

func (s *Status) driftText() string {
	if s.Drift == nil {
		return "not checked; spec.drift.interval turns that on"
	}
	return s.Drift.Message
}

func unitRow(u protocol.UnitStatus) []string {
	if !u.Recorded {
		return []string{u.Path, "-", "-", "-", "-", "unknown: no run has applied it or found it clean"}
	}
	commit, at, approvers := "-", "-", "-"
	if u.Applied != nil {
		commit = fmt.Sprintf("%.7s", u.Applied.Commit)
		at = u.Applied.Time.UTC().Format(time.RFC3339)
		approvers = cmp.Or(strings.Join(u.Applied.Approvers, ", "), "-")
	}
	state := "up to date"
	if u.Changed {
		state = "changed: " + strings.Join(u.Because, "; ")
	}
	return []string{u.Path, commit, at, approvers, strconv.Itoa(u.Resources), state}
}
