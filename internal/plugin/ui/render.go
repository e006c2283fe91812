package ui

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/plugin/review"
	"github.com/mcpenv/mcpenv/internal/protocol"
	model "github.com/mcpenv/mcpenv/internal/run/review"
)

//go:embed templates
var templates embed.FS

// view is what a template is given.
type view struct {
	// User is empty if the API server did not say.
	User string
	Page any
}

// parseTemplates leaves escaping for HTML to the templates. The function "text" adds what HTML
// lets through, such as the characters that reorder a line, and goes around all that is not our own.
func (s *Server) parseTemplates() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"href":      s.href,
		"text":      model.Printable,
		"paragraph": paragraph,
		"plain":     plain,
		"sentence":  sentence,
		"list":      func(names []string) string { return model.Printable(strings.Join(names, ", ")) },
		"count":     model.Count,
		"short":     func(commit string) string { return commit[:min(len(commit), 7)] },
		"age":       func(t time.Time) string { return duration.ShortHumanDuration(time.Since(t)) },
		"date":      func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") },
		"phaseTone": func(phase v1alpha1.RunPhase) model.Tone { return phaseTones[phase] },
		"phaseName": phaseName,
	}).ParseFS(templates, "templates/*.html"))
}

var phaseTones = map[v1alpha1.RunPhase]model.Tone{
	v1alpha1.PhaseAwaitingApproval: model.Caution,
	v1alpha1.PhaseSucceeded:        model.Growth,
	v1alpha1.PhaseFailed:           model.Danger,
	v1alpha1.PhaseInterrupted:      model.Danger,
	v1alpha1.PhaseRejected:         model.Danger,
	v1alpha1.PhaseExpired:          model.Quiet,
	v1alpha1.PhaseCancelled:        model.Quiet,
}

// phaseName has a name for a run that the operator has yet to see, too.
func phaseName(phase v1alpha1.RunPhase) string {
	switch phase {
	case "":
		return string(v1alpha1.PhaseQueued)
	case v1alpha1.PhaseAwaitingApproval:
		return "Awaiting approval"
	}
	return string(phase)
}

func (s *Server) href(segments ...string) string {
	for i, segment := range segments {
		segments[i] = url.PathEscape(segment)
	}
	return "/" + s.secret + "/" + strings.Join(segments, "/")
}

// paragraph is model.Printable for a text that keeps its lines.
func paragraph(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = model.Printable(line)
	}
	return strings.Join(lines, "\n")
}

func plain(edits []model.Edit) string {
	var text strings.Builder
	for _, line := range slices.Concat(edits...) {
		text.WriteString(model.Printable(line.String()) + "\n")
	}
	return text.String()
}

// sentence makes one of a message that was written to follow other words.
func sentence(message string) string {
	characters := []rune(strings.TrimSuffix(paragraph(message), "."))
	if len(characters) == 0 {
		return ""
	}
	characters[0] = unicode.ToUpper(characters[0])
	return string(characters) + "."
}

// page renders the named template with what load returns, or says what kept it from loading.
func (s *Server) page(name string, load func(*http.Request) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		var v view
		var err error
		if v.User, err = s.client.User(ctx); err == nil {
			v.Page, err = load(r.WithContext(ctx))
		}
		if err != nil {
			p := problemOf(err)
			s.render(w, p.status, "problem", view{User: v.User, Page: p})
			return
		}
		s.render(w, http.StatusOK, name, v)
	})
}

// render sends all of a page or none, since a part of a plan could pass for the whole.
func (s *Server) render(w http.ResponseWriter, status int, name string, v view) {
	var page bytes.Buffer
	if err := s.templates.ExecuteTemplate(&page, name, v); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w)
}

// problem is an error as the page tells it.
type problem struct {
	Title, Advice, Detail string
	status                int
}

func problemOf(err error) *problem {
	p := &problem{Detail: err.Error(), status: http.StatusBadGateway}
	_, isGone := errors.AsType[review.NotFoundError](err)
	_, serverIsAway := errors.AsType[review.ServerError](err)
	switch {
	case isGone:
		p.Title = "There is no such run"
		p.Advice = "Its environment may have pruned it. The audit log keeps what it did."
		p.status = http.StatusNotFound
	case errors.Is(err, review.ErrAltered):
		p.Title = "This plan was altered"
		p.Advice = "Reject the run, and tell whoever runs this cluster."
	case apierrors.IsUnauthorized(err):
		p.Title = "The cluster does not know you"
		p.Advice = "Log in again as you do for kubectl, then start kubectl mcpenv ui again."
		p.status = http.StatusUnauthorized
	case apierrors.IsForbidden(err), protocol.HasStatus(err, http.StatusForbidden):
		p.Title = "You lack a right"
		p.Advice = "Ask for the ClusterRole mcpenv-approver in this namespace."
		p.status = http.StatusForbidden
	case serverIsAway:
		p.Title = "The environment's server does not answer"
		p.Advice = "Plans, logs and units are read through it. Try again in a moment; kubectl mcpenv doctor says what is wrong."
	default:
		p.Title = "The cluster did not give an answer"
		p.Advice = "Check that kubectl reaches it, then try again."
	}
	return p
}
