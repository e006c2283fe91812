//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// TestAWSDayTwo changes the cloud only through tool calls and approvals, but where it plays someone at the console.
func TestAWSDayTwo(t *testing.T) {
	if !*withAWS {
		t.Skip("`make test-aws` runs this")
	}
	e := serveAWSEstate(t)
	e.trust("ec2.amazonaws.com")
	e.addWorkers("mail", "reports")
	mcptest.Says(t, e.status(), "unknown: no run has applied it")
	first := e.request("apply", mcptest.Args{"changed": true})
	e.approveRound(e.approveRound(first, run.AwaitingApproval), run.Succeeded)

	for _, step := range []struct {
		name string
		take func(*awsEstate)
	}{
		{"read a subnet's range", (*awsEstate).readSubnet},
		{"change a nested module", (*awsEstate).changeNestedModule},
		{"replace a resource", (*awsEstate).replaceResource},
		{"see and record drift", (*awsEstate).recordDrift},
		{"import an object", (*awsEstate).importObject},
		{"destroy an orphan", (*awsEstate).destroyOrphan},
		{"keep the records", (*awsEstate).keepRecords},
	} {
		t.Log(step.name)
		step.take(e)
	}
}

// addWorkers writes a stack with a role for each name. Their module calls another, which says whom a role trusts.
func (e *awsEstate) addWorkers(names ...string) {
	var stack string
	for _, name := range names {
		stack += fmt.Sprintf("unit %q {\n  source = \"../../../units/worker\"\n  path   = %[1]q\n  values = { name = %[1]q }\n}\n", name)
	}
	mcptest.Write(e.t, e.tree, mcptest.Files{
		"live/staging/workers/terragrunt.stack.hcl": stack,
		"units/worker/.terraform.lock.hcl":          mcptest.Read(e.t, e.tree, "live/staging/app/.terraform.lock.hcl"),
		"units/worker/terragrunt.hcl": `
include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "${get_repo_root()}/modules//worker" }
inputs = { name = "shop-${values.name}" }`,
		"modules/worker/main.tf": `
variable "name" {}
module "trust" { source = "../trust" }
resource "aws_iam_role" "worker" {
  name               = var.name
  assume_role_policy = module.trust.policy
}`,
	})
	e.push()
}

func (e *awsEstate) trust(service string) {
	mcptest.Write(e.t, e.tree, mcptest.Files{"modules/trust/main.tf": fmt.Sprintf(`
output "policy" {
  value = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = %q } }] })
}`, service)})
}

const (
	mailWorker    = "workers/.terragrunt-stack/mail"
	reportsWorker = "workers/.terragrunt-stack/reports"
)

func (e *awsEstate) status() string { return e.kubectl(reviewer, "mcpenv", "status", "staging") }

func (e *awsEstate) requireUnits(r mcptest.Result, want ...string) {
	e.t.Helper()
	var got []string
	for _, u := range r.Units {
		got = append(got, u.Path)
	}
	if slices.Sort(got); r.IsError || !slices.Equal(got, want) {
		e.t.Fatalf("want the units %q: %s", want, r.Text)
	}
}

func (e *awsEstate) readSubnet() {
	mcptest.Says(e.t, e.client.Call("get_state", mcptest.Args{"filter": []string{"network"}}).Text, `aws_subnet.private[\"b\"]`, "aws_vpc.this")
	subnet := e.client.Call("get_state", mcptest.Args{"working_dir": "network", "address": `aws_subnet.private["b"]`})
	mcptest.Says(e.t, subnet.Text, `"cidr_block":"10.20.1.0/24"`)
}

func (e *awsEstate) changeNestedModule() {
	e.requireUnits(e.client.Call("discover", mcptest.Args{"changed": true}))
	e.trust("lambda.amazonaws.com")
	e.push()
	r := e.request("apply", mcptest.Args{"changed": true})
	e.requireUnits(r, mailWorker, reportsWorker)
	mcptest.Says(e.t, r.Text, "modules/trust")
	mcptest.Says(e.t, e.status(), "changed: modules/trust", "WAITING RUN", r.Run)
	e.approveRound(r, run.Succeeded)
	mcptest.Says(e.t, e.cloud.query("iam", "GetRole&RoleName=shop-mail"), "lambda.amazonaws.com")
	e.requireUnits(e.client.Call("discover", mcptest.Args{"changed": true}))
}

func (e *awsEstate) replaceResource() {
	subnets := func() string {
		ids := elements(e.cloud.query("ec2", "DescribeSubnets&Filter.1.Name=cidr-block&Filter.1.Value.1=10.20.1.0/24"), "subnetId")
		return strings.Join(ids, " ")
	}
	before := subnets()
	r := e.request("apply", mcptest.Args{"working_dir": "network", "replace": []string{`aws_subnet.private["b"]`}})
	e.requireChanges(r, ".", run.Counts{Add: 1, Destroy: 1})
	mcptest.Says(e.t, e.kubectl(reviewer, "mcpenv", "show", r.Run), `Notice: REPLACED ON REQUEST: aws_subnet.private["b"]`)
	e.approveRound(r, run.Succeeded)
	if after := subnets(); after == before || len(after) != len(before) {
		e.t.Fatalf("the subnet was %q, and is %q", before, after)
	}
	mcptest.Says(e.t, e.kubectl(admin, "mcpenv", "audit", "staging", "--unit=network", "--kind=apply", "--run="+r.Run, "--output=json"), "aws_subnet.private")
}

func (e *awsEstate) recordDrift() {
	vpc := elements(e.cloud.query("ec2", "DescribeVpcs&Filter.1.Name=cidr&Filter.1.Value.1=10.20.0.0/16"), "vpcId")[0]
	e.cloud.query("ec2", "CreateTags&ResourceId.1="+vpc+"&Tag.1.Key=Owner&Tag.1.Value=console")
	e.edit("app", `["s3:GetObject"]`, `["s3:GetObject", "s3:PutObject"]`)
	mcptest.EventuallySays(e.t, e.status, fmt.Sprintf("Commit: %.12s", e.push()))

	e.kubectl(admin, "patch", "mcpenv/staging", "--type=merge", `--patch={"spec":{"drift":{"interval":"24h"}}}`)
	e.kubectl(admin, "wait", "mcpenv/staging", "--for=condition=Drifted", "--timeout=10m")
	mcptest.Says(e.t, e.status(), "changed outside: network; not yet applied: app;")
	e.kubectl(admin, "patch", "mcpenv/staging", "--type=merge", `--patch={"spec":{"drift":null}}`)

	r := e.request("apply", mcptest.Args{"working_dir": "network", "refresh_only": true})
	mcptest.Says(e.t, e.kubectl(reviewer, "mcpenv", "show", r.Run), "Notice: REFRESH ONLY", "changed outside: aws_vpc.this", `tags.Owner = "console"`)
	e.approveRound(r, run.Succeeded)
	mcptest.Says(e.t, e.client.Call("get_state", mcptest.Args{"working_dir": "network", "address": "aws_vpc.this"}).Text, `"Owner":"console"`)
	mcptest.Says(e.t, e.cloud.query("ec2", "DescribeTags"), "console")
	mcptest.Says(e.t, e.status(), "recorded changes that were made outside")
}

func (e *awsEstate) importObject() {
	e.cloud.query("iam", "CreateUser&UserName=by-hand")
	mcptest.Write(e.t, e.tree, mcptest.Files{"live/staging/storage/import.tf": "import {\n  to = aws_iam_user.by_hand\n  id = \"by-hand\"\n}\n"})
	e.push()
	plan := e.client.Reach(run.Succeeded, "plan", mcptest.Args{"working_dir": "storage", "generate_config": true, "wait_seconds": awsPatience})
	var answer struct{ Patch string }
	if err := json.Unmarshal([]byte(plan.Text), &answer); err != nil {
		e.t.Fatal(err)
	}
	apply := exec.Command("git", "apply")
	apply.Dir, apply.Stdin = e.tree, strings.NewReader(answer.Patch)
	apply.Env = append(os.Environ(), "GIT_CEILING_DIRECTORIES="+filepath.Dir(e.tree))
	if out, err := apply.CombinedOutput(); err != nil {
		e.t.Fatalf("git apply: %v\n%s\n%s", err, out, plan.Text)
	}
	e.push()

	r := e.request("apply", mcptest.Args{"working_dir": "storage"})
	if changes := r.Unit(".").Changes; changes.Import != 1 || changes.Add+changes.Destroy > 0 {
		e.t.Fatalf("want one import: %s", r.Text)
	}
	e.approveRound(r, run.Succeeded)
	mcptest.Says(e.t, e.client.Call("get_state", mcptest.Args{"working_dir": "storage"}).Text, "aws_iam_user.by_hand")
}

func (e *awsEstate) destroyOrphan() {
	e.addWorkers("mail")
	mcptest.Says(e.t, e.status(), "orphan: it has left the repository")
	mcptest.Says(e.t, e.client.Call("discover", nil).Text, `"orphans":[`, reportsWorker)
	e.client.Refused("destroy", mcptest.Args{"filter": []string{"[HEAD~1...HEAD]"}, "wait_seconds": awsPatience}, "its stack still has", reportsWorker)

	r := e.request("destroy", mcptest.Args{"working_dir": reportsWorker})
	e.requireChanges(r, ".", run.Counts{Destroy: 1})
	mcptest.Says(e.t, e.kubectl(reviewer, "mcpenv", "show", r.Run), "Orphans:     "+reportsWorker, "DELETE aws_iam_role.worker")
	e.approveRound(r, run.Succeeded)
	if roles := e.cloud.inventory().Roles; !slices.Equal(roles, []string{"shop-mail", "shop-staging-app"}) {
		e.t.Fatalf("the roles are %q", roles)
	}
	mcptest.Omits(e.t, e.status(), "orphan")
}

func (e *awsEstate) keepRecords() {
	before := e.status()
	mcptest.Says(e.t, before, reviewer, "up to date")
	e.kubectl(admin, "patch", "mcpenv/staging", "--type=merge", `--patch={"spec":{"history":{"maxAge":"1s"}}}`)
	mcptest.Eventually(e.t, func() error {
		return without(e.kubectl(admin, "get", "mcpruns", "--output=jsonpath={.items[*].spec.operation}"), "Apply")
	})
	e.crashOperator()
	mcptest.EventuallySays(e.t, func() string {
		after, _ := e.try(reviewer, "", "mcpenv", "status", "staging")
		return after
	}, before)
}
