package broker

import (
	"net/http"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/protocol/auditlog"
)

// beginCall records a call before the server works on it.
func (s *Server) beginCall(r *http.Request, c caller) (any, error) {
	if err := c.checkUse("calling a tool"); err != nil {
		return nil, err
	}
	var call protocol.Call
	if err := decode(r, &call); err != nil {
		return nil, err
	}
	call = call.Clipped()
	err := s.Audit.Note(auditlog.Record{
		Kind:        auditlog.Call,
		Namespace:   c.env.Namespace,
		Environment: c.env.Name,
		User:        c.user.Username,
		Tool:        call.Tool,
		Arguments:   call.Arguments,
		Grants:      c.describe().Grants,
	})
	if err != nil {
		return nil, refuse(http.StatusServiceUnavailable, "%v", err)
	}
	if c.env.Spec.Suspend {
		return nil, refuse(http.StatusConflict,
			"McpEnvironment %q is suspended; tell your user, who can ask for spec.suspend to be unset", c.env.Name)
	}
	Calls.WithLabelValues(c.env.Namespace, c.env.Name).Inc()
	return struct{}{}, nil
}

// getAudit serves approvers and admins. It tells what other users have done.
func (s *Server) getAudit(r *http.Request, c caller) (any, error) {
	if !c.mayApprove() {
		admin := holder{user: c.user, verb: "update"}
		if err := s.authorize(r.Context(), c.env, admin); err != nil {
			return nil, refuse(http.StatusForbidden,
				"the audit log is shown to those who may approve or update McpEnvironment %q; "+
					"ask for the ClusterRole mcpenv-approver", c.env.Name)
		}
	}
	since := protocol.AuditSince(r.URL)
	return stored(func(w http.ResponseWriter) error {
		return s.Audit.Copy(r.Context(), w, c.env.Namespace, c.env.Name, since)
	}), nil
}
