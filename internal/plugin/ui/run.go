package ui

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpenv/mcpenv/internal/kube/approval"
	"github.com/mcpenv/mcpenv/internal/plugin/review"
	model "github.com/mcpenv/mcpenv/internal/run/review"
)

// pageLimits leave room for the diffs of all files, which the page folds.
var pageLimits = model.Limits{Bytes: model.Usual.Bytes, Lines: model.Usual.Lines, Edits: model.Usual.Edits, CodeLines: 20_000}

const (
	// maxOpenGroups is the longest section whose changes are unfolded from the start.
	maxOpenGroups = 25
	// batchSize is how many changes a browser lays out at a time.
	batchSize = 50
	// maxMarkedUpGroups is the longest section whose lines have colours. Markup for thousands would take a browser seconds.
	maxMarkedUpGroups = 500
)

// runState is the part of a run's page that follows the run. The plan beside it never changes unasked.
type runState struct {
	*review.Review
	review.Standing
	// Digest is the plan that the page shows, and Phase what the run was in when the page was loaded.
	Digest, Phase string
}

// IsOutdated reports whether the run has another plan than the page shows.
func (s runState) IsOutdated() bool { return s.Digest != digestOf(s.Review) }

// HasEndedSince reports whether the run has results that the page lacks.
func (s runState) HasEndedSince() bool { return s.Ended() && s.Phase != string(s.Run.Status.Phase) }

// Gist is the run's message without the command for a terminal.
func (s runState) Gist() string {
	gist, _, _ := strings.Cut(s.Message(), approval.HowToApprove)
	return gist
}

// Query tells a later request for the state what the page shows.
func (s runState) Query() string {
	return "?" + url.Values{"digest": {s.Digest}, "phase": {s.Phase}}.Encode()
}

func digestOf(r *review.Review) string {
	if r.Run.Status.Plan == nil {
		return ""
	}
	return r.Run.Status.Plan.Digest
}

func (s *Server) state(r *http.Request) (any, error) {
	opened, err := s.clientFor(r).Open(r.Context(), r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	standing, err := opened.Standing(r.Context())
	return runState{Review: opened, Standing: standing, Digest: r.FormValue("digest"), Phase: r.FormValue("phase")}, err
}

type runPage struct {
	runState
	// Rounds are all that have a plan, and Round is the one that is shown. Problem says why there is none.
	Rounds  []*review.Round
	Round   *review.Round
	Problem *problem
	// Plan is that round's, and IsCut means that it is shortened.
	Plan     *model.Plan
	IsCut    bool
	Sections []section
	Graph    *graph
	Patch    string
}

// IsDecidable reports whether the page shows the plan that a decision would be on.
func (p runPage) IsDecidable() bool { return p.Round != nil && int(p.Round.Round) == p.LatestRound() }

// section is one kind of change.
type section struct {
	Title, Hint string
	Groups      []model.Group
}

// IsOpen reports whether its changes are unfolded from the start.
func (s section) IsOpen() bool { return s.length() <= maxOpenGroups }

// IsPlain reports whether its changes are shown as a terminal without colours has them.
func (s section) IsPlain() bool { return s.length() > maxMarkedUpGroups }

// length counts a group's variants, since each takes about as much room as a group.
func (s section) length() (length int) {
	for _, g := range s.Groups {
		length += max(1, len(g.Variants))
	}
	return length
}

// Batches divides the groups, so that those out of view cost no layout.
func (s section) Batches() [][]model.Group { return slices.Collect(slices.Chunk(s.Groups, batchSize)) }

func (s *Server) run(r *http.Request) (any, error) {
	ctx := r.Context()
	opened, err := s.clientFor(r).OpenToJudge(ctx, r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	page := &runPage{runState: runState{Review: opened, Digest: digestOf(opened), Phase: string(opened.Run.Status.Phase)}}
	if page.Standing, err = opened.Standing(ctx); err != nil {
		return nil, err
	}
	asked, _ := strconv.Atoi(r.FormValue("round")) // Anything else shows the latest.
	if err := page.load(ctx, asked, r.FormValue("full") != ""); err != nil {
		page.Problem = problemOf(err)
	}
	return page, nil
}

func (p *runPage) load(ctx context.Context, number int, full bool) (err error) {
	if number < 1 || number > p.LatestRound() {
		number = p.LatestRound()
	}
	for n := 1; n <= p.LatestRound(); n++ {
		round, err := p.Review.Round(ctx, n)
		switch {
		case n == number && err != nil:
			return err
		case n == number:
			p.Round = round
		}
		// Another round only completes the graph, so one that cannot be read is left out.
		if err == nil {
			p.Rounds = append(p.Rounds, round)
		}
	}
	if p.Patch, err = p.Review.Patch(ctx); err != nil {
		p.Patch = fmt.Sprintf("The patch is not shown: %v.", err)
	}
	if p.Round == nil {
		return nil
	}
	p.Plan = p.Round.Plan
	if !full {
		p.Plan, p.IsCut = p.Plan.Shortened(pageLimits)
	}
	p.Sections = sectionsOf(p.Plan)
	p.Graph = graphOf(p.Rounds, number)
	return nil
}

func sectionsOf(plan *model.Plan) (sections []section) {
	later := section{Title: "Likely in later rounds", Hint: "Planned on stand-ins, so the values are left out.", Groups: plan.Later}
	if plan.Previewed {
		later.Title = "Previews of the later rounds"
		later.Hint = "(output id of vpc) marks where an output that is still to come will be."
	}
	for _, s := range []section{
		{Title: "Deleted, replaced or forgotten", Groups: plan.Losses},
		{Title: "Changed outside", Hint: "Found in the real resources, and not made by this code.", Groups: plan.Outside},
		{Title: "Changes", Groups: plan.Changes},
		later,
	} {
		if len(s.Groups) > 0 {
			sections = append(sections, s)
		}
	}
	return sections
}

// logs streams what `kubectl mcpenv logs -f` prints.
func (s *Server) logs(w http.ResponseWriter, r *http.Request) {
	opened, err := s.clientFor(r).Open(r.Context(), r.PathValue("name"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if err := opened.Logs(r.Context(), flushingWriter{w}, review.LogOptions{Follow: true}); err != nil {
		_, _ = fmt.Fprintln(flushingWriter{w}, "==> The logs cannot be read:", model.Printable(err.Error())) //nolint:gosec // It is served as plain text.
		// A broken answer has the page try again.
		panic(http.ErrAbortHandler)
	}
}

type flushingWriter struct{ http.ResponseWriter }

func (w flushingWriter) Write(data []byte) (int, error) {
	n, err := w.ResponseWriter.Write(data)
	return n, cmp.Or(err, http.NewResponseController(w.ResponseWriter).Flush())
}
