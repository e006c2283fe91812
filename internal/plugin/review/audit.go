package review

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/protocol/auditlog"
	"github.com/mcpenv/mcpenv/internal/run"
)

// A line of the table shows so many units, and so many resources of each.
const (
	maxShownUnits     = 5
	maxShownResources = 3
)

// Audit returns an environment's audit records from since on.
func (c *Client) Audit(ctx context.Context, environment string, since time.Time) ([]auditlog.Record, error) {
	body, err := c.ask(ctx, environment, http.MethodGet, protocol.AuditPath(since))
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return auditlog.Collect(body, since)
}

// PrintAudit writes the records as a table.
func PrintAudit(out io.Writer, records []auditlog.Record) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "TIME\tKIND\tUSER\tSUBJECT\tDETAILS")
	for _, r := range records {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n",
			r.Time.Format(time.RFC3339),
			run.Printable(string(r.Kind)),
			run.Printable(cmp.Or(r.User, "-")),
			run.Printable(cmp.Or(r.Run, r.Tool, r.Grant)),
			run.Printable(details(r)),
		)
	}
	return table.Flush()
}

func details(r auditlog.Record) string {
	var parts []string
	if r.Kind == auditlog.Request {
		parts = append(parts, r.Operation)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Arguments)) {
		parts = append(parts, name+"="+r.Arguments[name])
	}
	if r.Grant != "" {
		parts = append(parts, fmt.Sprintf("capabilities=%s commands=%q", r.Capabilities, r.Commands))
	}
	if !r.ExpiresAt.IsZero() {
		parts = append(parts, "until "+r.ExpiresAt.Format(time.RFC3339))
	}
	if r.Outcome != nil {
		parts = append(parts, r.Outcome.String())
	}
	parts = append(parts, r.Phase, fmt.Sprintf("%.19s", r.Digest), r.Changes, fmt.Sprintf("%.200s", r.Message))
	parts = append(parts, describeUnits(r.Units))
	if r.UnitsMissing != "" {
		parts = append(parts, "units are missing: "+r.UnitsMissing)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

func describeUnits(units []auditlog.Unit) string {
	var parts []string
	for _, u := range units[:min(len(units), maxShownUnits)] {
		parts = append(parts, describeUnit(u))
	}
	if more := len(units) - len(parts); more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more units, which -o json lists", more))
	}
	return strings.Join(parts, " ")
}

func describeUnit(u auditlog.Unit) string {
	var changes []string
	for _, resource := range u.Resources[:min(len(u.Resources), maxShownResources)] {
		changes = append(changes, strings.Join(resource.Actions, "+")+" "+resource.Address)
	}
	if more := len(u.Resources) + u.MoreResources - len(changes); more > 0 {
		changes = append(changes, fmt.Sprintf("%d more", more))
	}
	text := strings.TrimSpace(u.Path + " " + u.Result)
	if len(changes) > 0 {
		text += ": " + strings.Join(changes, ", ")
	}
	return "[" + text + "]"
}
