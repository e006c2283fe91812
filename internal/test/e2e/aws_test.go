//go:build e2e

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

var withAWS = flag.Bool("aws", false, "also run the estate of the real aws provider, against moto")

// awsStateBucket is the bucket that testdata/aws names.
const awsStateBucket = "shop-state"

// awsSpec names no resources, so its Jobs get the default ones. moto is also the proxy,
// because the provider reads a bucket's tags from a host that has the account's number in front.
const awsSpec = `
env:
- {name: AWS_ENDPOINT_URL, value: "%[1]s"}
- {name: AWS_EC2_METADATA_DISABLED, value: "true"}
- {name: CHECKPOINT_DISABLE, value: "1"}
identities:
  plan: {envFrom: [{secretRef: {name: aws-read}}]}
  apply: {envFrom: [{secretRef: {name: aws-write}}]}
network: {proxy: {url: "%[1]s", noProxy: [git.fixtures.svc]}}
runner: {image: "%[2]s", providerMirror: /opt/providers}`

// awsEstate is testdata/aws, served by an environment whose cloud is moto.
type awsEstate struct {
	*site
	cloud  *moto
	client *mcptest.Client
}

func TestAWSEstateIsAppliedChangedAndDestroyed(t *testing.T) {
	if !*withAWS {
		t.Skip("`make test-aws` runs this")
	}
	e := serveAWSEstate(t)
	empty := e.cloud.inventory()
	e.cloud.requireThatTheReaderCannotWrite()
	usage := e.watchUsage(t)

	plan := e.client.Reach(run.Succeeded, "plan", mcptest.Args{"wait_seconds": awsPatience})
	e.requireChanges(plan, "network", run.Counts{Add: 3, Outputs: 2})
	e.requireChanges(plan, "storage", run.Counts{Add: 1, Outputs: 1})
	if plan.Unit("app").Deferred == "" {
		t.Fatalf("app was planned on mocks, and is not deferred: %s", plan.Text)
	}
	first := e.request("apply", mcptest.Args{"run": plan.Run})
	e.cloud.requireInventory("before the approval", empty)
	second := e.approveRound(first, run.AwaitingApproval)
	e.requireChanges(second, "app", run.Counts{Add: 3, Outputs: 1})
	e.approveRound(second, run.Succeeded)
	want := inventory{
		VPCs:    []string{"10.20.0.0/16"},
		Subnets: []string{"10.20.0.0/24", "10.20.1.0/24"},
		Groups:  []string{"shop-staging-app"},
		Clients: []string{"10.20.0.0/24", "10.20.1.0/24"},
		Roles:   []string{"shop-staging-app"},
		Buckets: []string{"shop-staging-assets", awsStateBucket},
	}
	e.cloud.requireInventory("after the apply", want)
	mcptest.Says(t, e.cloud.appPolicy(), "arn:aws:s3:::shop-staging-assets/*", "s3:GetObject")
	mcptest.Omits(t, e.cloud.appPolicy(), "s3:PutObject")
	e.requireThatTerragruntPlansNoChange()

	e.edit("network", `["a", "b"]`, `["a", "b", "c"]`)
	e.edit("app", `["s3:GetObject"]`, `["s3:GetObject", "s3:PutObject"]`)
	e.push()
	first = e.request("apply", mcptest.Args{})
	e.requireChanges(first, "network", run.Counts{Add: 1, Outputs: 1})
	second = e.approveRound(first, run.AwaitingApproval)
	e.requireChanges(second, "app", run.Counts{Change: 2})
	mcptest.Says(t, e.kubectl(reviewer, "mcpenv", "show", second.Run), "10.20.2.0/24", "s3:PutObject")
	e.approveRound(second, run.Succeeded)
	want.Subnets = append(want.Subnets, "10.20.2.0/24")
	want.Clients = want.Subnets
	e.cloud.requireInventory("after the change", want)
	mcptest.Says(t, e.cloud.appPolicy(), "s3:PutObject")
	e.requireThatTerragruntPlansNoChange()

	e.approveRound(e.request("destroy", mcptest.Args{}), run.Succeeded)
	e.cloud.requireInventory("after the destroy", empty)
	e.cloud.requireEmptyStates("app", "network", "storage")
	usage.requireWithinRequests()
}

// awsPatience is the longest wait_seconds, for Jobs that start so large a provider.
const awsPatience = 600

func serveAWSEstate(t *testing.T) *awsEstate {
	t.Helper()
	e := &awsEstate{site: newSite(t, nil)}
	e.tree = t.TempDir()
	if err := os.CopyFS(e.tree, os.DirFS(filepath.Join(mcptest.ProjectRoot(t), "testdata", "aws"))); err != nil {
		t.Fatal(err)
	}
	e.push()
	e.cloud = e.startMoto(t, awsStateBucket)
	for name, key := range map[string]aws.Credentials{"aws-read": e.cloud.reader, "aws-write": e.cloud.writer} {
		e.kubectl(admin, "create", "secret", "generic", name,
			"--from-literal=AWS_ACCESS_KEY_ID="+key.AccessKeyID, "--from-literal=AWS_SECRET_ACCESS_KEY="+key.SecretAccessKey)
	}
	e.client = e.serve(fmt.Sprintf(awsSpec, motoURL, e.hack("cluster", "load", "aws")))
	return e
}

func (e *awsEstate) request(tool string, args mcptest.Args) mcptest.Result {
	e.t.Helper()
	args["wait_seconds"] = awsPatience
	return e.client.Reach(run.AwaitingApproval, tool, args)
}

// approveRound approves the run's current plan, and requires the phase in which the run then rests.
func (e *awsEstate) approveRound(r mcptest.Result, phase run.Phase) mcptest.Result {
	e.t.Helper()
	e.approve(r)
	return e.client.Reach(phase, "get_run", mcptest.Args{"run": r.Run, "wait_seconds": awsPatience})
}

func (e *awsEstate) requireChanges(r mcptest.Result, unit string, want run.Counts) {
	e.t.Helper()
	if diff := cmp.Diff(&want, r.Unit(unit).Changes); diff != "" {
		e.t.Errorf("the changes of %s (-want +got):\n%s\n%s", unit, diff, r.Text)
	}
}

func (e *awsEstate) edit(unit, from, to string) {
	config := "live/staging/" + unit + "/terragrunt.hcl"
	mcptest.Write(e.t, e.tree, mcptest.Files{config: strings.Replace(mcptest.Read(e.t, e.tree, config), from, to, 1)})
}

// requireThatTerragruntPlansNoChange runs Terragrunt on a copy of the repository, with the plan identity's key.
func (e *awsEstate) requireThatTerragruntPlansNoChange() {
	e.t.Helper()
	tree := e.t.TempDir()
	if err := os.CopyFS(tree, os.DirFS(e.tree)); err != nil {
		e.t.Fatal(err)
	}
	terragrunt := exec.Command("terragrunt", "run", "--all", "--non-interactive", "--no-color", "--", "plan", "-lock=false", "-detailed-exitcode")
	terragrunt.Dir = filepath.Join(tree, "live", "staging")
	// Nothing else is inherited, so that no profile or proxy of the caller's leads to a real account.
	terragrunt.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + e.t.TempDir(),
		"TF_CLI_CONFIG_FILE=" + filepath.Join(mcptest.ProjectRoot(e.t), ".tools", "large-providers.tofurc"),
		"AWS_ENDPOINT_URL=" + motoURL,
		"HTTP_PROXY=" + e.cloud.localURL,
		"HTTPS_PROXY=" + e.cloud.localURL,
		"AWS_ACCESS_KEY_ID=" + e.cloud.reader.AccessKeyID,
		"AWS_SECRET_ACCESS_KEY=" + e.cloud.reader.SecretAccessKey,
		"AWS_EC2_METADATA_DISABLED=true",
		"CHECKPOINT_DISABLE=1",
	}
	out, err := terragrunt.CombinedOutput()
	if err != nil || strings.Count(string(out), "No changes.") != 3 {
		e.t.Fatalf("want Terragrunt to plan no change in three units, got %v:\n%s", err, out)
	}
}

// inventory is what the account holds of the kinds that the estate makes, without the default VPC and its parts.
type inventory struct {
	// VPCs, Subnets and Clients are address ranges. The last are those that security groups let in.
	VPCs, Subnets, Clients []string
	Groups, Roles, Buckets []string
}

func (m *moto) inventory() inventory {
	m.t.Helper()
	ours := func(names []string) []string {
		names = slices.DeleteFunc(names, func(name string) bool {
			return name == "default" || name == "0.0.0.0/0" || strings.HasPrefix(name, "172.31.")
		})
		slices.Sort(names)
		return slices.Compact(names)
	}
	groups := m.query("ec2", "DescribeSecurityGroups")
	return inventory{
		VPCs:    ours(elements(m.query("ec2", "DescribeVpcs"), "cidrBlock")),
		Subnets: ours(elements(m.query("ec2", "DescribeSubnets"), "cidrBlock")),
		Clients: ours(elements(groups, "cidrIp")),
		Groups:  ours(elements(groups, "groupName")),
		Roles:   ours(elements(m.query("iam", "ListRoles"), "RoleName")),
		Buckets: ours(elements(m.must("s3", http.MethodGet, "/", ""), "Name")),
	}
}

func (m *moto) requireInventory(when string, want inventory) {
	m.t.Helper()
	if diff := cmp.Diff(want, m.inventory()); diff != "" {
		m.t.Fatalf("the account %s (-want +got):\n%s", when, diff)
	}
}

func (m *moto) appPolicy() string {
	m.t.Helper()
	answer := m.query("iam", "GetRolePolicy&RoleName=shop-staging-app&PolicyName=assets")
	policy, err := url.PathUnescape(elements(answer, "PolicyDocument")[0])
	if err != nil {
		m.t.Fatal(err)
	}
	return policy
}

func (m *moto) requireThatTheReaderCannotWrite() {
	m.t.Helper()
	for _, c := range []struct {
		service, method, path, body string
		want                        int
	}{
		{"s3", http.MethodGet, "/" + awsStateBucket, "", http.StatusOK},
		{"s3", http.MethodPut, "/" + awsStateBucket + "/staging/app/tofu.tfstate", "{}", http.StatusForbidden},
		{"ec2", http.MethodPost, "/", "Action=DescribeVpcs", http.StatusOK},
		{"ec2", http.MethodPost, "/", "Action=CreateVpc&CidrBlock=10.99.0.0/16", http.StatusForbidden},
	} {
		status, answer := m.send(m.reader, c.service, c.method, c.path, c.body)
		// A wrong signature gets 403 too.
		if status != c.want || status == http.StatusForbidden && !strings.Contains(answer, "AccessDenied") {
			m.t.Fatalf("the plan key's %s %s %s: status %d, want %d\n%s", c.method, c.path, c.body, status, c.want, answer)
		}
	}
}

// requireEmptyStates also requires that the bucket holds nothing else, such as a lock.
func (m *moto) requireEmptyStates(units ...string) {
	m.t.Helper()
	var keys []string
	for _, unit := range units {
		key := "staging/" + unit + "/tofu.tfstate"
		keys = append(keys, key)
		var state struct{ Resources []any }
		text := m.must("s3", http.MethodGet, "/"+awsStateBucket+"/"+key, "")
		if err := json.Unmarshal([]byte(text), &state); err != nil || len(state.Resources) > 0 {
			m.t.Errorf("the state of %s is not empty (%v):\n%s", unit, err, text)
		}
	}
	if diff := cmp.Diff(keys, elements(m.must("s3", http.MethodGet, "/"+awsStateBucket, ""), "Key")); diff != "" {
		m.t.Errorf("the state bucket (-want +got):\n%s", diff)
	}
}

// Here the provider checks the stand-ins, sorts sets by the real values, and respells JSON.
func TestAWSEstateIsAppliedAsPreviewed(t *testing.T) {
	if !*withAWS {
		t.Skip("`make test-aws` runs this")
	}
	e := serveAWSEstate(t)
	e.kubectl(admin, "patch", "mcpenv", "staging", "--type=merge", "--patch", "spec: {approval: {deferredUnits: ApplyAsPreviewed}}")
	applyAtOnce := func(words ...string) {
		t.Helper()
		r := e.request("apply", mcptest.Args{})
		mcptest.Says(t, e.kubectl(reviewer, "mcpenv", "approve", r.Run), words...)
		if done := e.client.Call("get_run", mcptest.Args{"run": r.Run, "wait_seconds": awsPatience}); done.Phase != string(run.Succeeded) || done.Round != 2 {
			t.Fatalf("want two rounds on one approval:\n%s", e.kubectl(reviewer, "mcpenv", "show", r.Run))
		}
	}
	applyAtOnce(`vpc_id = "(output vpc_id of network)"`, `"(output bucket_arn of storage)/*"`, `"10.20.1.0/24"`)
	mcptest.Says(t, e.cloud.appPolicy(), "arn:aws:s3:::shop-staging-assets/*")

	e.edit("network", `["a", "b"]`, `["a", "b", "c"]`)
	e.push()
	applyAtOnce(`+ ingress[0].cidr_blocks[2] = "10.20.2.0/24"`)
}
