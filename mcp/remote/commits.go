package remote

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/mcpenv/mcpenv/internal/git/patch"
)

// serveCommits tells a bridge what to compare its work tree with.
func (h *Host) serveCommits(w http.ResponseWriter, r *http.Request) {
	withHistory := r.URL.Path == patch.HistoryPath
	if withHistory {
		_ = h.source.refresh(r.Context()) // acquire returns its error.
	}
	tip, err := h.source.acquire()
	if tip == nil {
		writeError(w, fmt.Errorf("McpEnvironment %q has no source to serve: %w", h.env.Name, err))
		return
	}
	defer tip.release()
	served := patch.Served{Ref: h.env.Ref, Commits: []string{tip.Commit}, Tree: tip.Tree}
	if withHistory {
		var commits []string
		commits, err = h.source.repository.History(r.Context(), tip.Commit)
		if len(commits) > 0 {
			served.Commits = commits
		}
	}
	if err != nil {
		served.Problem = err.Error()
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(served)
}
