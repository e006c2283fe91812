package main

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

// awsEndpoint speaks the wire format of STS and IAM. It checks no signature:
// a caller's account is its access key, and a role's key is the role's name.
type awsEndpoint struct {
	*httptest.Server
	mu       sync.Mutex
	requests []url.Values
}

var signingKey = regexp.MustCompile(`Credential=([^/]+)/`)

func newAWSEndpoint(t *testing.T) *awsEndpoint {
	e := &awsEndpoint{}
	e.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		e.mu.Lock()
		e.requests = append(e.requests, r.Form)
		e.mu.Unlock()
		var caller, result string
		if match := signingKey.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
			caller = match[1]
		}
		action := r.Form.Get("Action")
		switch {
		case action == "AssumeRoleWithWebIdentity" || action == "AssumeRole" && caller != "":
			result = "<Credentials><AccessKeyId>" + path.Base(r.Form.Get("RoleArn")) + "</AccessKeyId><SecretAccessKey>role-secret</SecretAccessKey>" +
				"<SessionToken>role-token</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>"
		case action == "GetCallerIdentity" && caller != "expired":
			result = fmt.Sprintf("<Account>%s</Account><Arn>arn:%[1]s</Arn><UserId>user-%[1]s</UserId>", caller)
		case action == "ListAccountAliases" && caller == "nameless":
			result = "<AccountAliases/>"
		case action == "ListAccountAliases":
			result = "<AccountAliases><member>alias-" + caller + "</member></AccountAliases>"
		default:
			http.Error(w, "<ErrorResponse><Error><Code>InvalidClientTokenId</Code></Error></ErrorResponse>", http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, "<%sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, result)
	}))
	t.Cleanup(e.Close)
	return e
}

func (e *awsEndpoint) as(key string) []string {
	return []string{"AWS_ENDPOINT_URL=" + e.URL, "AWS_ACCESS_KEY_ID=" + key, "AWS_SECRET_ACCESS_KEY=secret"}
}

// take returns the requests since it was last called.
func (e *awsEndpoint) take() []url.Values {
	e.mu.Lock()
	defer e.mu.Unlock()
	requests := e.requests
	e.requests = nil
	return requests
}

// lastAssumption spells the latest request for a role, among those since take was last called.
func (e *awsEndpoint) lastAssumption() string {
	for _, r := range slices.Backward(e.take()) {
		if r.Has("RoleArn") {
			session := strings.TrimRight(r.Get("RoleSessionName"), "0123456789")
			return strings.Join([]string{r.Get("Action"), session, r.Get("DurationSeconds"), cmp.Or(r.Get("WebIdentityToken"), "-")}, " ")
		}
	}
	return ""
}

const awsInputs = `
locals { account = get_aws_account_id() }
inputs = {
  account = local.account
  alias   = get_aws_account_alias()
  arn     = get_aws_caller_identity_arn()
  user    = get_aws_caller_identity_user_id()
}
`

func TestAWSFunctionsAgreeWithTerragrunt(t *testing.T) {
	const role = "iam_role = \"arn:aws:iam::1:role/deployer\"\n"
	for name, c := range map[string]struct{ unit, root, account, assumption string }{
		"no role":             {account: "ambient"},
		"a role":              {unit: role, account: "deployer", assumption: "AssumeRole terragrunt- 3600 -"},
		"an included role":    {root: role, account: "deployer", assumption: "AssumeRole terragrunt- 3600 -"},
		"a role from AWS":     {unit: `iam_role = "arn:aws:iam::1:role/of-${get_aws_account_id()}"`, account: "of-ambient", assumption: "AssumeRole terragrunt- 3600 -"},
		"a session":           {unit: role + "iam_assume_role_duration = 1200\niam_assume_role_session_name = \"ci\"", account: "deployer", assumption: "AssumeRole ci 1200 -"},
		"a token":             {unit: role + `iam_web_identity_token = "a.b.c"`, account: "deployer", assumption: "AssumeRoleWithWebIdentity terragrunt- 3600 a.b.c"},
		"a token from a file": {unit: role + `iam_web_identity_token = "${get_terragrunt_dir()}/token"`, account: "deployer", assumption: "AssumeRoleWithWebIdentity terragrunt- 3600 d.e.f"},
	} {
		t.Run(name, func(t *testing.T) {
			aws := newAWSEndpoint(t)
			m := newMachine(t, files{
				"root.hcl":           c.root,
				"app/terragrunt.hcl": `include "root" { path = "../root.hcl" }` + awsInputs + c.unit,
				"app/token":          "d.e.f",
			}, "AWS_ENDPOINT_URL="+aws.URL)
			// With keys in variables, Terragrunt 1.0.6 would ignore the role.
			files{".aws/credentials": "[default]\naws_access_key_id = ambient\naws_secret_access_key = secret\n"}.writeIn(t, m.home)
			want := map[string]any{"account": c.account, "alias": "alias-" + c.account, "arn": "arn:" + c.account, "user": "user-" + c.account}
			if diff := gocmp.Diff(want, m.serve("--allow=http", "--allow=env").inputs("app")); diff != "" {
				t.Errorf("(-want +ours):\n%s", diff)
			}
			if got := aws.lastAssumption(); got != c.assumption {
				t.Errorf("asked for %q, want %q", got, c.assumption)
			}
			// Only the values are compared: for these functions, Terragrunt 1.0.6 ignores the session's name and duration.
			if diff := gocmp.Diff(want, m.terragruntInputs("app")); diff != "" {
				t.Errorf("(-want +terragrunt):\n%s", diff)
			}
		})
	}
}

func TestAWSNeedsHTTPAndEnv(t *testing.T) {
	aws := newAWSEndpoint(t)
	m := newMachine(t, files{
		"app/terragrunt.hcl":   awsInputs,
		"try/terragrunt.hcl":   `inputs = { a = try(get_aws_account_id(), "stand-in") }`,
		"token/terragrunt.hcl": awsInputs + "iam_role = \"arn:aws:iam::1:role/a\"\niam_web_identity_token = \"a.b.c\"",
	}, aws.as("ambient")...).with("AWS_EC2_METADATA_SERVICE_ENDPOINT=" + aws.URL)
	files{".aws/credentials": "[default]\naws_access_key_id = home\naws_secret_access_key = secret\n"}.writeIn(t, m.home)
	for missing, flag := range map[string]string{"--allow=http": "--allow=env", "--allow=env": "--allow=http"} {
		c := m.serve(flag)
		for _, unit := range []string{"app", "try", "token"} {
			c.render(unit).mustFail(t, missing)
		}
		a := c.call("validate", nil)
		if a.mustBeDegraded(t, missing); !a.Valid {
			t.Errorf("a denial is a finding: %s", a.text)
		}
		// The order of a run that depends on the account is where these two need it.
		files{"ordered/terragrunt.hcl": "exclude {\nif = get_aws_account_id() == \"1\"\nactions = [\"all\"]\n}"}.writeIn(t, m.root)
		c.call("discover", map[string]any{"dependencies": true}).mustBeDegraded(t, missing)
		c.call("run_order", nil).mustBeDegraded(t, missing)
		files{"ordered/terragrunt.hcl": ""}.writeIn(t, m.root)
	}
	if requests := aws.take(); requests != nil {
		t.Errorf("a denied server sent %v", requests)
	}
}

func TestAWSIsAskedOnceForUnitsWithOneIdentity(t *testing.T) {
	aws := newAWSEndpoint(t)
	const reads = `inputs = read_terragrunt_config("../account.hcl").locals`
	m := newMachine(t, files{
		"account.hcl":         `locals { account = get_aws_account_id() }`,
		"a/terragrunt.hcl":    reads,
		"b/terragrunt.hcl":    reads,
		"role/terragrunt.hcl": reads + "\niam_role = \"arn:aws:iam::1:role/deployer\"",
	}, aws.as("ambient")...)
	c := m.serve("--allow=http,env")
	if a := c.call("validate", nil); !a.Valid || a.Degraded != nil {
		t.Error(a.text)
	}
	// One request for a and b, and two under the role.
	if requests := aws.take(); len(requests) != 3 {
		t.Errorf("sent %v, want 3 requests", requests)
	}
	for unit, want := range map[string]string{"a": "ambient", "role": "deployer"} {
		if got := c.inputs(unit)["account"]; got != want {
			t.Errorf("%s read the account %v, want %s", unit, got, want)
		}
	}
}

func TestAWSFailures(t *testing.T) {
	aws := newAWSEndpoint(t)
	m := newMachine(t, files{
		"app/terragrunt.hcl":     awsInputs,
		"late/terragrunt.hcl":    awsInputs + "dependency \"app\" {\nconfig_path = \"../app\"\nmock_outputs = { role = \"r\" }\n}\niam_role = dependency.app.outputs.role",
		"outside/terragrunt.hcl": awsInputs + "iam_role = \"arn:aws:iam::1:role/a\"\niam_web_identity_token = \"../../home/.profile\"",
	})
	expired := m.with(aws.as("expired")...).serve("--allow=http,env")
	expired.render("app").mustFail(t, "InvalidClientTokenId")
	a := expired.call("validate", map[string]any{"unit": "app"})
	if a.mustBeDegraded(t, "InvalidClientTokenId"); !a.Valid {
		t.Errorf("missing credentials are a finding: %s", a.text)
	}

	c := m.with(aws.as("nameless")...).serve("--allow=http,env")
	if got := c.inputs("app")["alias"]; got != "" {
		t.Errorf("an account with no alias has %q", got)
	}
	c.render("late").mustFail(t, "iam_role is not known in time")
	c.render("outside").mustFail(t, "--allow-read")
}
