package ui

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/plugin/review"
	model "github.com/mcpenv/mcpenv/internal/run/review"
)

const maxFormBytes = 64 << 10

// decide records a decision, and answers in words with what became of it.
func (s *Server) decide(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	ctx, cancel := context.WithTimeout(r.Context(), 2*requestTimeout)
	defer cancel()
	form := decisionForm{
		kind:         v1alpha1.Decision(r.PostFormValue("decision")),
		digest:       r.PostFormValue("digest"),
		reason:       strings.TrimSpace(r.PostFormValue("reason")),
		confirmation: strings.TrimSpace(r.PostFormValue("confirmation")),
	}
	outcome, err := form.record(ctx, s.clientFor(r), r.PathValue("name"))
	if err != nil {
		http.Error(w, sentence(err.Error()), http.StatusConflict)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = fmt.Fprintln(w, outcome) //nolint:gosec // It is served as plain text.
}

type decisionForm struct {
	kind                         v1alpha1.Decision
	digest, reason, confirmation string
}

func (f decisionForm) check() error {
	switch {
	case f.kind != v1alpha1.DecisionApprove && f.kind != v1alpha1.DecisionReject:
		return errors.New("choose approve or reject")
	case f.digest == "":
		return errors.New("a decision must name the plan that was shown; load the page again")
	case f.kind == v1alpha1.DecisionReject && f.reason == "":
		return errors.New("give a reason for the rejection, so that the requester knows what to change")
	case utf8.RuneCountInString(f.reason) > review.MaxNoteCharacters:
		return fmt.Errorf("a reason has at most %d characters; shorten it", review.MaxNoteCharacters)
	}
	return nil
}

func (f decisionForm) record(ctx context.Context, client *review.Client, name string) (outcome string, err error) {
	if err := f.check(); err != nil {
		return "", err
	}
	opened, err := client.Open(ctx, name)
	if err != nil {
		return "", err
	}
	decision, err := opened.Prepare(ctx, f.kind, f.digest, f.reason)
	if err != nil {
		return "", err
	}
	if f.kind == v1alpha1.DecisionApprove {
		if err := f.checkDeliberate(ctx, opened); err != nil {
			return "", err
		}
	}
	return decision.Record(ctx)
}

// checkDeliberate requires the environment's name before anything is destroyed.
func (f decisionForm) checkDeliberate(ctx context.Context, r *review.Review) error {
	round, err := r.Round(ctx, r.LatestRound())
	if err != nil {
		return err
	}
	destroyed := round.Plan.Destroys()
	if environment := r.Run.Spec.Environment; destroyed > 0 && f.confirmation != environment {
		return fmt.Errorf("this plan deletes, replaces or forgets %s; type %s to approve that", model.Count(destroyed, "resource"), environment)
	}
	return nil
}
