package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/sopstest"
)

// withProvider adds a program on the PATH that prints the answer.json of its directory.
func (m machine) withProvider() (machine, []string) {
	files{"provider": "#!/bin/sh\ncat \"$1\"\n"}.writeIn(m.t, m.home)
	return m, []string{"--allow=exec", "--allow-cmd=" + m.home + "/provider *", "--auth-provider-cmd=" + m.home + "/provider 'answer.json'"}
}

func TestAuthProviderGivesEachUnitItsCredentials(t *testing.T) {
	aws, key := newAWSEndpoint(t), newAgeKey(t)
	fs := files{
		"s.env": sopstest.Encrypt(t, key, "s.env", "A=hunter2\n"),
		"shared.hcl": `locals {
  account  = get_aws_account_id()
  variable = get_env("TEAM")
  program  = run_cmd("--terragrunt-quiet", "sh", "-c", "echo $AWS_SECRET_ACCESS_KEY")
  secret   = sops_decrypt_file("s.env")
}`,
		"keys/answer.json": fmt.Sprintf(`{"envs": {"TEAM": "team-keys", "SOPS_AGE_KEY": %q}, "awsCredentials": {"ACCESS_KEY_ID": "provided", "SECRET_ACCESS_KEY": "key-secret"}}`, key),
		"role/answer.json": fmt.Sprintf(`{"envs": {"TEAM": "team-role", "SOPS_AGE_KEY": %q}, "awsRole": {"roleARN": "arn:aws:iam::1:role/deployer"}}`, key),
	}
	want := map[string]map[string]any{
		"keys": {"account": "provided", "variable": "team-keys", "program": "key-secret", "secret": "A=hunter2\n"},
		"role": {"account": "deployer", "variable": "team-role", "program": "role-secret", "secret": "A=hunter2\n"},
	}
	for unit := range want {
		fs[unit+"/terragrunt.hcl"] = `inputs = read_terragrunt_config("../shared.hcl").locals`
	}
	m, flags := newMachine(t, fs, aws.as("ambient")...).withProvider()
	flags = append(flags, "--allow=http,env,sops", "--allow-cmd=sh -c *")
	c, masking := m.serve(flags...), m.serve(append(flags, "--deny-sensitive")...)
	for unit := range want {
		if diff := cmp.Diff(want[unit], c.inputs(unit)); diff != "" {
			t.Errorf("%s (-want +ours):\n%s", unit, diff)
		}
		masking.render(unit).mustHide(t, "team-", "-secret")
	}
	if diff := cmp.Diff(want["keys"], m.terragruntInputs("keys", flags[2])); diff != "" {
		t.Errorf("(-want +terragrunt):\n%s", diff)
	}
}

func TestUnitsOfOneCallShareNoIdentity(t *testing.T) {
	aws := newAWSEndpoint(t)
	fs := files{"shared.hcl": `locals { names = [get_aws_account_id(), get_env("TEAM"), run_cmd("sh", "-c", "echo $TEAM")] }`}
	for _, unit := range []string{"a", "b", "c"} {
		fs[unit+"/answer.json"] = fmt.Sprintf(`{"envs": {"TEAM": %q}, "awsCredentials": {"ACCESS_KEY_ID": %[1]q, "SECRET_ACCESS_KEY": "s"}}`, unit)
		// Indexing fails for any name but the unit's own.
		fs[unit+"/terragrunt.hcl"] = fmt.Sprintf(`inputs = { own = [for name in read_terragrunt_config("../shared.hcl").locals.names : { %s = true }[name]] }`, unit)
	}
	m, flags := newMachine(t, fs, aws.as("ambient")...).withProvider()
	if a := m.serve(append(flags, "--allow=http,env", "--allow-cmd=sh -c *")...).call("validate", nil); !a.Valid || a.Degraded != nil {
		t.Error(a.text)
	}
}

func TestAuthProviderWithoutEnv(t *testing.T) {
	aws := newAWSEndpoint(t)
	endpoints := fmt.Sprintf(`"envs": {"AWS_ENDPOINT_URL": %q, "AWS_EC2_METADATA_SERVICE_ENDPOINT": %[1]q}`, aws.URL)
	const unit = `inputs = { account = get_aws_account_id(), own = get_env("OWN", "hidden") }`
	m, flags := newMachine(t, files{
		"keys/terragrunt.hcl": unit,
		"keys/answer.json":    `{` + endpoints + `, "awsCredentials": {"ACCESS_KEY_ID": "provided", "SECRET_ACCESS_KEY": "s"}}`,
		"none/terragrunt.hcl": unit,
		"none/answer.json":    `{` + endpoints + `}`,
		"role/terragrunt.hcl": `inputs = { a = get_env("A", "") }`,
		"role/answer.json":    `{` + endpoints + `, "awsRole": {"roleARN": "arn:aws:iam::1:role/a", "webIdentityToken": "a.b.c"}}`,
	}, aws.as("ambient")...).with("OWN=visible").withProvider()
	c := m.serve(append(flags, "--allow=http")...)
	c.render("none").mustFail(t, "not available")
	m.serve(flags...).render("role").mustBeDegraded(t, "--allow=http")
	if requests := aws.take(); requests != nil {
		t.Errorf("with no credentials or no http, sent %v", requests)
	}
	if diff := cmp.Diff(map[string]any{"account": "provided", "own": "hidden"}, c.inputs("keys")); diff != "" {
		t.Error(diff)
	}
}

func TestAuthProviderFailures(t *testing.T) {
	m, flags := newMachine(t, files{
		"app/terragrunt.hcl": `inputs = { a = try(get_env("TEAM", "default"), "caught") }`,
		"app/answer.json":    `{"envs": {"TEAM": "provided"}}`,
	}).withProvider()
	unpatterned := m.serve("--allow=exec,env", flags[2]).render("app")
	if unpatterned.mustBeDegraded(t, "--allow-cmd"); unpatterned.Config.Inputs["a"] != "default" {
		t.Errorf("a refused provider ran: %s", unpatterned.text)
	}
	c := m.serve(flags...)
	for printed, want := range map[string]string{
		`token=hunter2`: "must print a JSON object",
		`{"awsCredentials": {"SECRET_ACCESS_KEY": "hunter2"}}`: "needs both",
		`{"awsRole": {}}`: "needs a roleARN",
	} {
		files{"app/answer.json": printed}.writeIn(t, m.root)
		a := c.render("app")
		a.mustFail(t, want)
		a.mustHide(t, "hunter2")
	}
}

func TestAuthProviderReachesOpenTofu(t *testing.T) {
	mcptest.Need(t, "tofu")
	m, flags := newMachine(t, files{
		"app/terragrunt.hcl": "",
		"app/main.tf":        `variable "required" {}`,
		"app/answer.json":    `{"envs": {"TF_VAR_required": "provided"}}`,
	}).withProvider()
	if a := m.serve(flags...).call("plan", nil); len(a.Units) != 1 || a.Units[0].Result != "succeeded" {
		t.Errorf("with the provider: %s", a.text)
	}
	if a := m.serve("--allow=exec", flags[2]).call("plan", nil); len(a.Units) != 1 || a.Units[0].Result != "failed" || !strings.Contains(a.text, "--allow-cmd") {
		t.Errorf("with a refused provider: %s", a.text)
	}
}
