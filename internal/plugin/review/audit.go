package review

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/protocol/auditlog"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/mcp/bridge"
)

// Audit returns an environment's audit records from since on.
func Audit(ctx context.Context, cluster *bridge.Cluster, environment string, since time.Time) ([]auditlog.Record, error) {
	conn, err := Connect(ctx, cluster, environment)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	body, err := get(ctx, conn, protocol.AuditPath(since))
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
	parts = append(parts, r.Phase, fmt.Sprintf("%.19s", r.Digest), r.Changes, fmt.Sprintf("%.200s", r.Message))
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}
