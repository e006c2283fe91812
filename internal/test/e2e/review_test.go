//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// chain is the units c1, c2 and so on. Each keeps the ID of the one before, whose mock is the same in all, and the last has the size too.
func chain(length int, size string) mcptest.Files {
	const module = `
variable "parent" { default = "none" }
variable "size" { default = "small" }
resource "terraform_data" "link" { input = { parent = var.parent, url = "https://${var.parent}/v1", size = var.size } }
output "id" { value = terraform_data.link.id }`
	files := unit("chain/c1", "", module)
	for i := 2; i <= length; i++ {
		sized := `"small"`
		if i == length {
			sized = size
		}
		maps.Copy(files, unit(fmt.Sprint("chain/c", i), fmt.Sprintf(`
dependency "parent" {
  config_path  = "../c%d"
  mock_outputs = { id = "mock-id" }
}
inputs = { parent = dependency.parent.outputs.id, size = %s }`, i-1, sized), module))
	}
	return files
}

func TestAChainOfFiveIsAppliedAsPreviewedWithOneApproval(t *testing.T) {
	t.Parallel()
	s := newSite(t, chain(5, `"small"`))
	c := s.serve("approval: {deferredUnits: ApplyAsPreviewed}")
	r := c.Reach(run.AwaitingApproval, "apply", mcptest.Args{"working_dir": "chain", "reason": "All five, please.", "wait_seconds": patience})
	mcptest.Says(t, s.kubectl(reviewer, "mcpenv", "inbox"), r.Run, agent, "All five, please.")
	mcptest.Omits(t, s.kubectl(agent, "mcpenv", "inbox"), r.Run)
	shown := s.kubectl(reviewer, "mcpenv", "approve", r.Run)
	mcptest.Says(t, shown, `They say:    "All five, please."`, `input.url = "https://(output id of chain/c4)/v1"`, "as far as their real plans are the previews")
	mcptest.Omits(t, shown, "mock-id")

	done := outcome(c, r, run.Succeeded)
	var found v1alpha1.McpRun
	s.get(&found, "mcprun", r.Run)
	if done.Round != 5 || len(found.Status.Approvals) != 1 {
		t.Errorf("it took %d rounds and these approvals: %v", done.Round, found.Status.Approvals)
	}
	mcptest.Omits(t, s.state("chain/c5"), "mock")

	mcptest.Says(t, s.kubectl(reviewer, "mcpenv", "show", r.Run), "=== Round 1 of 5", "=== Round 5 of 5", "applied (in chain/c3)", "covered by the approval")
	third := s.kubectl(reviewer, "mcpenv", "show", r.Run, "--round", "3")
	mcptest.Says(t, third, "create terraform_data.link in chain/c3")
	mcptest.Omits(t, third, "=== Round 1")
	s.denied(reviewer, "has no round 6", "mcpenv", "show", r.Run, "--round", "6")
	mcptest.Says(t, s.kubectl(reviewer, "mcpenv", "inbox", "--phase", "succeeded", "--environment", "staging"), r.Run)
	mcptest.Omits(t, s.kubectl(reviewer, "mcpenv", "inbox", "--phase", "any", "--environment", "prod"), r.Run)
	mcptest.Says(t, s.kubectl(reviewer, "get", "mcpruns", "--field-selector", "status.phase=Succeeded,spec.environment=staging"), r.Run)
	mcptest.EventuallySays(t, func() string { return s.kubectl(reviewer, "mcpenv", "audit", "staging", "--kind", "request") }, "reason=All five, please.")
}

func TestARoundThatDiffersFromItsPreviewAsksAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, chain(2, `startswith(dependency.parent.outputs.id, "mock") ? "small" : "large"`))
	c := s.serve("approval: {deferredUnits: ApplyAsPreviewed}")
	r := request(c, "chain")
	s.approve(r)
	second := outcome(c, r, run.AwaitingApproval)
	mcptest.Says(t, second.Message, "differs from its preview in chain/c2")
	mcptest.Omits(t, s.stateKeys(), "chain/c2")
	const how = "input.size of terraform_data.link in chain/c2\n    previewed: \"small\"\n    planned:   \"large\"\n\n"
	mcptest.Says(t, s.kubectl(reviewer, "mcpenv", "show", r.Run), how)
	mcptest.Says(t, c.Call("get_run", mcptest.Args{"run": r.Run, "view": "review"}).Review, how)
	if *screenshots != "" {
		b := s.openPage(reviewer)
		b.openRun(s, r)
		b.look("run-departs")
	}
	s.approve(second)
	outcome(c, second, run.Succeeded)
}

func TestOneChangeIsShownOnOneLineOfAShortReview(t *testing.T) {
	t.Parallel()
	var statements, settings, rules []string
	for i := range 12 {
		statements = append(statements, fmt.Sprintf(`{ Effect = "Allow", Action = "sqs:SendMessage", Resource = "arn:aws:sqs:us-east-1:123456789012:jobs-%d" }`, i))
		settings = append(settings, strings.Repeat(fmt.Sprintf("# Setting %d keeps its default.\n", i), 4))
		rules = append(rules, fmt.Sprintf("{ port = %d, protocol = \"tcp\", cidr = \"10.0.%d.0/24\" },\n", 8000+i, i))
	}
	resource := func(input string) string { return "resource \"terraform_data\" \"this\" {\ninput = " + input + "\n}\n" }
	files := unit("policy", "", resource("jsonencode({ Statement = [\n"+strings.Join(statements, ",\n")+",\n{ Effect = \"Allow\", Action = \"s3:GetObject\", Resource = \"*\" }] })"))
	maps.Copy(files, unit("text", "", resource("<<-TEXT\n"+strings.Join(settings, "")+"PermitRootLogin no\nPort 22\nTEXT")))
	maps.Copy(files, unit("rule", "", resource("[\n"+strings.Join(rules, "")+"]")))
	files["modules/tagged/tagged.tf"] = "variable \"name\" {}\n" + resource(`{ name = var.name, tags = { Team = "platform" } }`)
	for i := range 10 {
		name := fmt.Sprint("tag/service-", i)
		maps.Copy(files, unit(name, fmt.Sprintf("terraform { source = \"../../../../modules//tagged\" }\ninputs = { name = %q }", name), ""))
	}
	s := newSite(t, files)
	c := s.serve("")
	first := c.Reach(run.AwaitingApproval, "apply", mcptest.Args{"filter": []string{"policy", "text", "rule", "./tag/*"}, "wait_seconds": patience})
	s.approve(first)
	outcome(c, first, run.Succeeded)

	for _, e := range []struct{ dir, file, from, to, line string }{
		{"policy", "live/staging/policy/main.tf", "s3:GetObject", "s3:*", `~ input.Statement[12].Action = "s3:GetObject" -> "s3:*"`},
		{"text", "live/staging/text/main.tf", "Login no", "Login yes", "        + PermitRootLogin yes"},
		{"rule", "live/staging/rule/main.tf", "[\n", "[\n{ port = 22, protocol = \"tcp\", cidr = \"0.0.0.0/0\" },\n", `+ input[0] = {cidr = "0.0.0.0/0", port = 22, protocol = "tcp"}`},
		{"tag", "modules/tagged/tagged.tf", "platform", "shop", `~ input.tags.Team = "platform" -> "shop"`},
	} {
		mcptest.Write(t, s.tree, mcptest.Files{e.file: strings.Replace(files[e.file], e.from, e.to, 1)})
		commit := s.hack("fixtures", "push", s.namespace, s.tree, "Edit the "+e.dir)
		shown := s.kubectl(reviewer, "mcpenv", "show", request(c, e.dir).Run)
		mcptest.Says(t, shown, commit[:7]+" Edit the "+e.dir+" (fixtures)", e.file)
		t.Logf("%s: %d characters", e.dir, len(shown))
		if len(shown) >= 1500 || strings.Count(shown, e.line+"\n") != 1 || strings.Count(shown, "Edit the") != 1 {
			t.Errorf("want %q once, in under 1,500 characters, and got %d:\n%s", e.line, len(shown), shown)
		}
	}
}
