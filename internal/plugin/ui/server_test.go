package ui

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/plugin/review"
	"github.com/mcpenv/mcpenv/internal/run"
	model "github.com/mcpenv/mcpenv/internal/run/review"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp/bridge"
)

// serve starts a page that has no cluster, for the requests that are answered before one is asked.
func serve(t *testing.T) *Server {
	s, err := Listen(review.NewClient(&bridge.Cluster{}), nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	go func() { _ = s.Serve(ctx) }()
	return s
}

func TestOnlyThePagesOwnRequestsAreAdmitted(t *testing.T) {
	s, other := serve(t), serve(t)
	origin := strings.TrimSuffix(s.URL(), s.href())
	const asset, decision = "assets/page.css", "runs/n/r/decision"
	for claim, c := range map[string]struct {
		method, url, host, header, value string
		want                             int
	}{
		"a read with the secret":        {url: s.URL() + asset, want: http.StatusOK},
		"through a tunnel":              {url: s.URL() + asset, host: "localhost:9", want: http.StatusOK},
		"a decision of the page itself": {method: "POST", url: s.URL() + decision, header: "Sec-Fetch-Site", value: "same-origin", want: http.StatusConflict},

		"without the secret":           {url: origin + "/" + asset, want: http.StatusForbidden},
		"with that of another launch":  {url: origin + other.href() + asset, want: http.StatusForbidden},
		"with only its start":          {url: origin + "/" + s.secret[:8] + "/" + asset, want: http.StatusForbidden},
		"under another name":           {url: s.URL() + asset, host: "rebound.example.com:80", want: http.StatusForbidden},
		"a decision without it":        {method: "POST", url: origin + "/" + decision, want: http.StatusForbidden},
		"a decision from another site": {method: "POST", url: s.URL() + decision, header: "Sec-Fetch-Site", value: "cross-site", want: http.StatusForbidden},
		"from another port":            {method: "POST", url: s.URL() + decision, header: "Sec-Fetch-Site", value: "same-site", want: http.StatusForbidden},
		"from an older browser":        {method: "POST", url: s.URL() + decision, header: "Origin", value: "http://example.com", want: http.StatusForbidden},
		"a decision by a link":         {url: s.URL() + decision, want: http.StatusMethodNotAllowed},
	} {
		req, _ := http.NewRequestWithContext(t.Context(), cmp.Or(c.method, http.MethodGet), c.url, nil)
		req.Host = c.host
		if c.header != "" {
			req.Header.Set(c.header, c.value)
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		if resp.StatusCode != c.want || len(resp.Cookies()) > 0 || strings.Contains(string(body), s.secret) {
			t.Errorf("%s: %s: %.100s", claim, resp.Status, body)
		}
		mcptest.Says(t, resp.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	}
	mcptest.Says(t, s.URL(), "http://127.0.0.1:")
}

func TestTheBrowserIsNotGivenTheSecretAsAnArgument(t *testing.T) {
	dir := t.TempDir()
	for _, opener := range []string{"xdg-open", "open"} {
		if err := os.WriteFile(filepath.Join(dir, opener), []byte("#!/bin/sh\necho \"$@\" >"+dir+"/arguments\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir)
	s := serve(t)
	cleanUp, err := s.OpenBrowser()
	if err != nil {
		t.Fatal(err)
	}
	var file string
	mcptest.EventuallySays(t, func() string {
		arguments, _ := os.ReadFile(filepath.Join(dir, "arguments"))
		file = strings.TrimSpace(string(arguments))
		return file
	}, "open.html")
	mcptest.Omits(t, file, s.secret)
	mcptest.Says(t, mcptest.Read(t, file), s.URL())
	if info, _ := os.Stat(file); info.Mode().Perm() != 0o600 {
		t.Errorf("the file has the mode %s", info.Mode())
	}
	cleanUp()
	if _, err := os.Stat(file); err == nil {
		t.Error("the file is left")
	}
}

func TestTextFromElsewhereStaysText(t *testing.T) {
	const odd = "<script>\"'\u202e"
	change := run.Change{Address: odd, Actions: []string{"delete", "create"}, MovedFrom: odd, ImportID: odd, Importing: true, Cause: odd,
		Attributes: []run.Attribute{{Path: odd, Before: odd, After: odd, MaskedBy: odd}, {Path: "text", After: `"a\n<script>\u202e"`}}}
	diff := &run.Diff{Resources: []run.Change{change, {Address: "a.b", Actions: []string{odd}}}, Drift: []run.Change{change}, Outputs: []run.Change{change}}
	report := &run.Report{Error: odd, Degraded: []string{odd}, Previewed: true, Orphans: []run.Orphan{{Path: odd}},
		Code: &model.Code{
			Commits:    []model.Commit{{ID: odd, Subject: odd, Author: odd}},
			Files:      []model.File{{Path: odd, Since: odd, Lines: model.Edit{{Kind: odd, Number: 1, Text: odd}}}},
			Unrecorded: []string{odd},
			Gaps:       []string{odd},
		},
		Units: []run.Unit{
			{Path: odd, Result: run.ResultSucceeded, Diff: diff, Hooks: []string{odd}, Carried: []string{odd}, Warnings: []string{odd}},
			{Path: odd + "2", Result: run.ResultSucceeded, Deferred: odd, Diff: diff},
			{Path: odd + "3", Result: run.ResultFailed, Cause: odd},
			{Path: odd + "4", Result: odd, Reason: odd},
		}}
	round := &review.Round{EarlierPlan: v1alpha1.EarlierPlan{Round: 1}, Plan: report.Model(), Outcomes: []model.Remark{{Text: odd, Units: []string{odd}}}}
	round.Plan.Departures = []model.Departure{{Unit: odd, Subject: odd, Previewed: odd, Planned: odd}}
	opened := &review.Review{Run: &v1alpha1.McpRun{
		Spec:   v1alpha1.McpRunSpec{Requester: odd, Reason: odd, WorkingDir: odd},
		Status: v1alpha1.McpRunStatus{Plan: &v1alpha1.RunPlan{Round: 1}, Approvals: []v1alpha1.Approval{{User: odd, Reason: odd}}},
	}}
	rounds := []*review.Round{round}
	page := runPage{runState: runState{Review: opened}, Rounds: rounds, Round: round, Plan: round.Plan, Sections: sectionsOf(round.Plan), Graph: graphOf(rounds, 1), Patch: odd}

	answer := httptest.NewRecorder()
	serve(t).render(answer, http.StatusOK, "run", view{User: odd, Page: page})
	mcptest.Omits(t, answer.Body.String(), "<script>", "\u202e")
	if count := strings.Count(answer.Body.String(), "&lt;script&gt;"); count < 50 {
		t.Errorf("the text is shown %d times:\n%s", count, answer.Body)
	}
}

func TestTheGraphPutsEachUnitBehindThoseItWaitsFor(t *testing.T) {
	units := []model.Unit{{Name: "vpc"}, {Name: "db", After: []string{"vpc"}, RoundsAhead: 1}, {Name: "app", After: []string{"vpc", "db"}, RoundsAhead: 2}, {Name: "dns"}}
	g := graphOf([]*review.Round{
		{EarlierPlan: v1alpha1.EarlierPlan{Round: 1}, Plan: &model.Plan{Units: units}},
		{EarlierPlan: v1alpha1.EarlierPlan{Round: 2}, Plan: &model.Plan{Units: []model.Unit{{Name: "db"}, {Name: "app"}}}},
	}, 2)
	var got []string
	for _, n := range g.Nodes {
		got = append(got, fmt.Sprintf("%s %d/%d round %d", n.Name, n.X/columnPitch, n.Y/rowPitch, n.Round))
	}
	if want := "vpc 0/0 round 1, db 1/0 round 2, app 2/0 round 2, dns 0/1 round 1"; strings.Join(got, ", ") != want || len(g.Edges) != 2 {
		t.Errorf("got %q and %d edges", got, len(g.Edges))
	}
}
