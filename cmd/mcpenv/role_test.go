package main

import (
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// The module notes the access key that OpenTofu has while it applies, and the hook the one of each plan.
func roleEstate(role string) files {
	return files{
		"app/terragrunt.hcl": role + `
terraform {
  before_hook "note" {
    commands = ["plan"]
    execute  = ["sh", "-c", "echo plan=$AWS_ACCESS_KEY_ID $AWS_SECRET_ACCESS_KEY | tee -a $HOME/keys"]
  }
}`,
		"app/main.tf": "resource \"terraform_data\" \"a\" {\n provisioner \"local-exec\" { command = \"echo apply=$AWS_ACCESS_KEY_ID >> $HOME/keys\" }\n}",
		"app/token":   "d.e.f",
	}
}

func TestARunActsAsTheUnitsRole(t *testing.T) {
	mcptest.Need(t, "tofu")
	const role = "iam_role = \"arn:aws:iam::1:role/deployer\"\n"
	for name, c := range map[string]struct{ config, variable, key, assumption string }{
		"no role":             {key: "ambient"},
		"a role":              {config: role + "iam_assume_role_session_name = \"ci\"", key: "deployer", assumption: "AssumeRole ci 3600 -"},
		"a token from a file": {config: role + `iam_web_identity_token = "token"`, key: "deployer", assumption: "AssumeRoleWithWebIdentity terragrunt- 3600 d.e.f"},
		"the server's role":   {config: role, variable: "arn:aws:iam::1:role/server", key: "server", assumption: "AssumeRole terragrunt- 3600 -"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			aws := newAWSEndpoint(t)
			m := newMachine(t, roleEstate(c.config), aws.as("ambient")...).with("TG_IAM_ASSUME_ROLE=" + c.variable).accepting(new([]string))
			client := m.serve("--allow=exec,env,http", "--allow-cmd=sh **", "--dangerously-allow-apply")
			applied := client.call("apply", nil)
			mcptest.Says(t, mcptest.Read(t, m.home, "keys"), "plan="+c.key, "apply="+c.key)
			if got := aws.lastAssumption(); applied.failed || got != c.assumption {
				t.Errorf("asked for %q, want %q: %s", got, c.assumption, applied.text)
			}
			log := client.call("get_run", map[string]any{"run": applied.Run, "view": "log"})
			if log.mustHide(t, "role-secret"); !strings.Contains(log.text, "plan=") {
				t.Errorf("the log lacks the hook's output: %s", log.text)
			}
		})
	}
}

func TestARoleNeedsItsGrants(t *testing.T) {
	mcptest.Need(t, "tofu")
	aws := newAWSEndpoint(t)
	const role = "iam_role = \"arn:aws:iam::1:role/deployer\"\n"
	for _, c := range []struct{ config, allow, missing string }{
		{role, "env", "--allow=http"},
		{role, "http", "--allow=env"},
		{role + `iam_web_identity_token = "../../home/.profile"`, "env,http", "--allow-read"},
	} {
		m := newMachine(t, roleEstate(c.config), aws.as("ambient")...)
		mcptest.Says(t, m.serve("--allow=exec,"+c.allow).call("plan", nil).text, `"failed":1`, c.missing)
	}
	if requests := aws.take(); requests != nil {
		t.Errorf("a denied server sent %v", requests)
	}
}
