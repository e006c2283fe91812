package ui

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/plugin/review"
	"github.com/mcpenv/mcpenv/internal/run"
)

// maxListedRuns bounds a list of past runs.
const maxListedRuns = 200

type inboxPage struct {
	Mine, Others []review.Entry
	Notes        []string
}

func (s *Server) inbox(r *http.Request) (any, error) {
	inbox, err := s.selectRuns(r, review.Selection{Phase: v1alpha1.PhaseAwaitingApproval})
	if err != nil {
		return nil, err
	}
	page := inboxPage{Notes: inbox.Notes}
	for _, entry := range inbox.Runs {
		if entry.ForMe {
			page.Mine = append(page.Mine, entry)
		} else {
			page.Others = append(page.Others, entry)
		}
	}
	return page, nil
}

type runsPage struct {
	review.Selection
	history
	Phases []v1alpha1.RunPhase
	Notes  []string
}

// history is the latest runs, newest first.
type history struct {
	Runs []review.Entry
	// Earlier counts those that are left out.
	Earlier int
}

func historyOf(inbox *review.Inbox) history {
	slices.Reverse(inbox.Runs)
	listed := min(len(inbox.Runs), maxListedRuns)
	return history{Runs: inbox.Runs[:listed], Earlier: len(inbox.Runs) - listed}
}

func (s *Server) runs(r *http.Request) (any, error) {
	selection := review.Selection{Phase: v1alpha1.RunPhase(r.FormValue("phase")), Environment: r.FormValue("environment")}
	inbox, err := s.selectRuns(r, selection)
	if err != nil {
		return nil, err
	}
	page := runsPage{Selection: selection, history: historyOf(inbox), Notes: inbox.Notes}
	for _, phase := range run.Phases {
		page.Phases = append(page.Phases, v1alpha1.RunPhase(phase))
	}
	return page, nil
}

func (s *Server) selectRuns(r *http.Request, selection review.Selection) (*review.Inbox, error) {
	scope, err := s.currentScope(r.Context())
	if err != nil {
		return nil, err
	}
	return s.client.Inbox(r.Context(), scope, selection)
}

type environmentsPage struct {
	Environments []environmentView
	Note         string
}

func (s *Server) environments(r *http.Request) (any, error) {
	scope, err := s.currentScope(r.Context())
	if err != nil {
		return nil, err
	}
	all, err := s.client.Environments(r.Context(), scope)
	page := environmentsPage{Note: scope.Note}
	for i := range all {
		page.Environments = append(page.Environments, viewOf(&all[i]))
	}
	slices.SortFunc(page.Environments, func(a, b environmentView) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return page, err
}
