package audit

import (
	"io"
	"time"

	"github.com/mcpenv/mcpenv/internal/protocol/auditlog"
)

// The format lies in auditlog, since the plugin reads it too.
type (
	Record = auditlog.Record
	Kind   = auditlog.Kind
)

// The kinds of the records that OfGrants returns.
const (
	Grant  = auditlog.Grant
	Revoke = auditlog.Revoke
	Expiry = auditlog.Expiry
)

// Collect decodes what Log.Copy wrote.
func Collect(stream io.Reader, since time.Time) ([]Record, error) {
	return auditlog.Collect(stream, since)
}
