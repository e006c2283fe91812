//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// markup would show, or run, if the page took it for anything but text.
const markup = `<img src=x onerror=alert(1)></script>`

func (b *tab) openRun(s *site, r mcptest.Result) { b.open("runs/" + s.namespace + "/" + r.Run) }

func TestPageTakesARunFromTheInboxToItsApply(t *testing.T) {
	t.Parallel()
	s := newSite(t, unit("odd", "", fmt.Sprintf("resource \"terraform_data\" \"odd\" { input = %q }", markup+"\u202e")))
	c := s.serve("approval: {deferredUnits: ApplyAsPreviewed}")
	b := s.openPage(reviewer)
	b.sees("main", "Nothing waits for you")
	b.look("inbox-empty")

	r := c.Reach(run.AwaitingApproval, "apply", mcptest.Args{"reason": "First deployment " + markup, "wait_seconds": patience})
	b.sees(".entries", "First deployment "+markup, r.Run)
	b.look("inbox")
	b.do(chromedp.KeyEvent("j"), chromedp.KeyEvent("\r"))
	b.sees(".summary", "2 to add", "First deployment "+markup, "in their own words", "as far as their real plans are the previews")
	b.sees(".change", "random_id.vpc", "(output id of vpc)", markup+`\u202e`)
	b.sees(".node", "vpc", "db", "app")
	b.holds(`document.querySelectorAll("main img, main script").length == 0`)
	b.look("run-previews")

	b.write("#search", "random_password")
	b.sees("#found", "1 of ")
	mcptest.Omits(t, b.text(".change"), "random_id.vpc")

	b.write("#reason", "As in the design")
	b.press("#approve")
	b.sees("#outcome", "Your approval is recorded")
	b.sees("#logs pre", "Apply complete!")
	b.sees("#state", "Succeeded", "This run has ended", "As in the design")
	b.holds(`document.getElementById("decision").hidden`)
	b.look("run-just-ended")
	mcptest.Omits(t, s.state("app"), "mock")

	b.press("#state .banner a")
	b.sees("main", "What the apply did", "Round 3", "covered by the approval of an earlier one")
	b.look("run-applied")

	b.press("h1 a")
	b.sees("#units", "app", "Up to date", "approved by reviewer", r.Commit[:7])
	b.sees("#grants", "destroy")
	b.sees("#history", r.Run)
	b.look("environment")
	b.open("environments")
	b.sees(".entries", s.namespace+"/staging", "Ready")
	b.look("environments")
	b.open("runs?phase=Succeeded&environment=staging")
	b.sees(".entries", r.Run)
	b.look("runs")
	b.open("runs?phase=Failed")
	b.sees("main", "No runs")
	b.open("runs/" + s.namespace + "/pruned")
	b.sees("#problem", "There is no such run")
	b.look("no-run")
	b.open("runs/kube-system/any")
	b.sees("#problem", "You lack a right")
	b.look("no-right")
}

func TestPageRejectsAndDestroysOnlyDeliberately(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	c := s.serve("")
	applied := request(c, "vpc")
	s.approve(applied)
	outcome(c, applied, run.Succeeded)
	destroy := func() mcptest.Result {
		return c.Reach(run.AwaitingApproval, "destroy", mcptest.Args{"working_dir": "vpc", "reason": "The network is unused.", "wait_seconds": patience})
	}

	r := destroy()
	b := s.openPage(reviewer)
	b.sees(".entries", "destroys 1")
	b.press(".entries a")
	b.sees(".dangers", "DELETE", "random_id.vpc")
	b.holds(`document.getElementById("approve").disabled`)
	b.look("run-destroy")
	mcptest.Says(t, b.post("decision=approve&digest="+r.Digest), "type staging to approve")
	mcptest.Says(t, b.post("decision=approve&confirmation=staging&digest="+applied.Digest), "now waits on the plan")
	b.press("#reject")
	b.sees("#outcome", "Give a reason")
	b.write("#reason", "The database still needs it")
	b.press("#reject")
	b.sees("#state", "Rejected", "The database still needs it")
	b.look("run-rejected")
	mcptest.Says(t, outcome(c, r, run.Rejected).Message, "The database still needs it")
	mcptest.Says(t, b.post("decision=approve&confirmation=staging&digest="+r.Digest), "does not await approval")

	r = destroy()
	b.openRun(s, r)
	b.write("#confirmation", "staging\r")
	b.press("#approve")
	b.sees("#state", "Succeeded")
	mcptest.Omits(t, s.state("vpc"), "random_id")
}

func TestPageSaysWhatKeepsADecisionFromCounting(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	c := s.serve("")
	r := request(c, ".")

	own := s.openPage(agent)
	own.openRun(s, r)
	own.sees("#state", "may not decide", "mcpenv-approver")
	own.look("run-no-right")
	s.bind(agent, "mcpenv-approver")
	own.sees("#state", "the requester's own approval does not count")
	own.holds(`document.getElementById("approve").hidden`)
	own.look("run-own")
	mcptest.Says(t, own.post("decision=approve&digest="+r.Digest), "the requester's own approval does not count")
	own.open("")
	own.sees("main", "Nothing waits for you", "Waiting for others")
	s.requireNoApplyJob()

	// Another reviewer approves, so the page is left with the plan of round 1.
	own.openRun(s, r)
	s.approve(r)
	own.sees("#state", "The plan has changed")
	own.holds(`document.getElementById("decision").hidden`)
	own.look("run-changed")
	own.press("#state .banner a")
	own.sees(".total", "in round 2")

	s.declare("staging", "approval: {whenRefMoves: Expire}")
	mcptest.Write(t, s.tree, mcptest.Files{"modules/db/extra.tf": "# A late edit.\n"})
	s.push()
	own.openRun(s, r)
	own.sees("#state", "Expired", "the ref has moved on")
	own.look("run-expired")

	own.endPlugin()
	own.sees("#connection", "is lost")
	own.look("connection-lost")
}

func TestWithoutItsServerARunIsListedAndRejectedButNotRead(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	r := request(s.serve(""), "vpc")
	s.kubectl(admin, "create", "quota", "no-pods", "--hard=pods=0")
	s.kubectl(admin, "delete", "pod", s.serverPod())

	mcptest.Says(t, s.kubectl(reviewer, "mcpenv", "inbox"), r.Run, "+1 ~0 -0")
	b := s.openPage(reviewer)
	b.openRun(s, r)
	b.sees("#problem", "server does not answer")
	b.sees("#decision", "cannot be approved here")
	b.look("run-no-server")
	b.write("#reason", "Not now")
	b.press("#reject")
	b.sees("#state", "Rejected")
}

// BenchmarkOpenARunOf3000Changes times the page from the request until it is drawn, and `show` until it has ended.
func BenchmarkOpenARunOf3000Changes(b *testing.B) {
	const input = `input = { name = "queue-N", port = N, zones = ["a", "b"], tags = { Team = "shop", Cost = "c-N" }, policy = jsonencode({ Resource = "arn:aws:sqs:::queue-N" }) }`
	var blocks strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&blocks, "resource \"terraform_data\" \"r%d\" { %s }\n", i, strings.ReplaceAll(input, "N", fmt.Sprint(i)))
	}
	files := unit("blocks", "", blocks.String())
	counted := strings.NewReplacer("-N", "-${count.index}", "= N", "= count.index").Replace(input)
	maps.Copy(files, unit("instances", "", "resource \"terraform_data\" \"r\" {\ncount = 3000\n"+counted+"\n}"))
	s := newSite(b, files)
	c := s.serve("")
	page := s.openPage(reviewer)
	for _, name := range []string{"blocks", "instances"} {
		r := request(c, name)
		b.Run("page/"+name, func(b *testing.B) {
			for b.Loop() {
				page.openRun(s, r)
				perform(page, chromedp.CaptureScreenshot())
			}
			page.holds(`document.querySelector(".searched").textContent.includes("queue-2999")`)
		})
		b.Run("show/"+name, func(b *testing.B) {
			for b.Loop() {
				mcptest.Says(b, s.kubectl(reviewer, "mcpenv", "show", r.Run), "queue-2999")
			}
		})
	}
}
