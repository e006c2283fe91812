package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/storetest"
)

func TestS3State(t *testing.T) {
	t.Parallel()
	s3 := storetest.S3(t)
	at := fmt.Sprintf("bucket = %q\nregion = %q\nuse_path_style = true\nendpoints = { s3 = %q }", storetest.Bucket, storetest.S3Region, s3.URL)
	keys := fmt.Sprintf("access_key = %q\nsecret_key = %q", storetest.S3AccessKey, storetest.S3SecretKey)
	s3.Put(t, "app", named("app"))
	unit := func(settings ...string) string { return remoteState("s3", append(settings, at, `key = "app"`)...) }

	t.Run("as OpenTofu wrote it", func(t *testing.T) {
		m := newMachine(t, nil, s3.Env...)
		m.store("db", secretive, "s3", at, `key = "a b/db.tfstate"`, "skip_credentials_validation = true", "skip_requesting_account_id = true")
		m.mustRedact("db", "--allow=http,env")
	})

	t.Run("what lies at the key", func(t *testing.T) {
		m := newMachine(t, files{
			"no-bucket/terragrunt.hcl": strings.Replace(unit(), `"state"`, `"other"`, 1),
			"no-key/terragrunt.hcl":    remoteState("s3", at),
			"app/terragrunt.hcl":       unit(),
			"by-output/terragrunt.hcl": "dependency \"app\" { config_path = \"../app\" }\n" + remoteState("s3", at, `key = "of-${dependency.app.outputs.name}"`),
			"reader/terragrunt.hcl":    "dependency \"app\" {\nconfig_path = \"../app\"\nmock_outputs = { name = \"mock\" }\n}\ninputs = dependency.app.outputs",
		}, s3.Env...)
		for _, key := range []string{"absent", "encrypted", "old", "torn", "large"} {
			files{key + "/terragrunt.hcl": remoteState("s3", at, fmt.Sprintf("key = %q", key))}.writeIn(t, m.root)
		}
		s3.Put(t, "encrypted", encryptedState(m))
		s3.Put(t, "old", []byte(`{"version": 3}`))
		s3.Put(t, "torn", named("torn")[:20])
		s3.Put(t, "large", named(strings.Repeat("x", 70_000)))
		s3.Put(t, "of-app", named("found"))
		c := m.serve("--allow=http,env")
		c.outputs("absent").mustBeEmpty(t)
		c.outputs("by-output").mustBeNamed(t, "found")
		c.outputs("encrypted").mustBeDegraded(t, "the state is encrypted")
		c.outputs("old").mustBeDegraded(t, "version 3")
		c.outputs("no-key").mustBeDegraded(t, "has no key")
		c.outputs("torn").mustFail(t, "no state file")
		c.outputs("no-bucket").mustFail(t, "NoSuchBucket")
		mcptest.Says(t, c.outputs("large").text, "left out: repeat this call with limit 1")
		c.call("get_outputs", map[string]any{"working_dir": "large", "limit": 1}).mustBeNamed(t, strings.Repeat("x", 70_000))
		if a := c.render("reader"); a.Config.Inputs["name"] != "mock" {
			t.Errorf("render_config reads state without exec: %s", a.text)
		}
	})

	t.Run("in a workspace", func(t *testing.T) {
		s3.Put(t, "env:/blue/app", named("blue"))
		s3.Put(t, "spaces/blue/app", named("prefixed"))
		m := newMachine(t, files{"app/terragrunt.hcl": unit(keys), "prefixed/terragrunt.hcl": unit(keys, `workspace_key_prefix = "spaces"`)}, "TF_WORKSPACE=blue")
		c := m.serve("--allow=http,env")
		c.outputs("app").mustBeNamed(t, "blue")
		c.outputs("prefixed").mustBeNamed(t, "prefixed")
		m.serve("--allow=http").outputs("app").mustBeNamed(t, "app")
	})

	t.Run("credentials", func(t *testing.T) {
		s3.Put(t, "echo", named("key "+storetest.S3SecretKey))
		m := newMachine(t, files{
			"ambient/terragrunt.hcl": unit(),
			"profile/terragrunt.hcl": unit(`profile = "reader"`),
			"wrong/terragrunt.hcl":   unit(`access_key = "storetest"`, `secret_key = "not-the-secret"`),
			"shared/terragrunt.hcl":  unit(`shared_config_files = ["config"]`),
			"echo/terragrunt.hcl":    remoteState("s3", at, keys, `key = "echo"`),
		})
		files{".aws/credentials": fmt.Sprintf("[reader]\naws_access_key_id = %s\naws_secret_access_key = %s\n", storetest.S3AccessKey, storetest.S3SecretKey)}.writeIn(t, m.home)
		c := m.serve("--allow=http,env", "--deny-sensitive")
		c.outputs("profile").mustBeNamed(t, "app")
		c.outputs("ambient").mustFail(t, "find AWS credentials")
		c.outputs("wrong").mustFail(t, "SignatureDoesNotMatch")
		c.outputs("shared").mustBeDegraded(t, "sets shared_config_files")
		c.outputs("echo").mustBeNamed(t, "key (sensitive)")

		withoutEnv := m.with(s3.Env...).serve("--allow=http")
		withoutEnv.outputs("ambient").mustBeDegraded(t, "--allow=env")
		withoutEnv.outputs("profile").mustBeDegraded(t, "--allow=env")
	})

	t.Run("roles", func(t *testing.T) {
		// Only the session that is asked for in full gets keys that the store accepts.
		sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			secret := "another-secret"
			if r.FormValue("RoleArn") == "arn:reader" && r.FormValue("RoleSessionName") == "ci" && r.FormValue("DurationSeconds") == "1200" &&
				(r.FormValue("WebIdentityToken") == "a.b.c" || strings.Contains(r.Header.Get("Authorization"), "=ambient/")) {
				secret = storetest.S3SecretKey
			}
			fmt.Fprintf(w, "<%sResponse><%[1]sResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken></SessionToken>"+
				"<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></%[1]sResult></%[1]sResponse>", r.FormValue("Action"), storetest.S3AccessKey, secret)
		}))
		defer sts.Close()
		const session = `role_arn = "arn:reader", session_name = "ci", duration = "20m"`
		m := newMachine(t, files{
			"nested/terragrunt.hcl":  unit("assume_role = {" + session + "}"),
			"flat/terragrunt.hcl":    unit(`role_arn = "arn:reader"`, `session_name = "ci"`, "assume_role_duration_seconds = 1200"),
			"web/terragrunt.hcl":     unit("assume_role_with_web_identity = {" + session + `, web_identity_token_file = "token"}`),
			"web/token":              "a.b.c\n",
			"unit/terragrunt.hcl":    unit() + "iam_role = \"arn:reader\"\niam_assume_role_session_name = \"ci\"\niam_assume_role_duration = 1200",
			"other/terragrunt.hcl":   unit(`assume_role = { role_arn = "arn:other" }`),
			"outside/terragrunt.hcl": unit("assume_role_with_web_identity = {" + session + `, web_identity_token_file = "~/.profile"}`),
		}, "AWS_ENDPOINT_URL="+sts.URL, "AWS_ACCESS_KEY_ID=ambient", "AWS_SECRET_ACCESS_KEY=secret")
		c := m.serve("--allow=http,env")
		for _, name := range []string{"nested", "flat", "web", "unit"} {
			c.outputs(name).mustBeNamed(t, "app")
		}
		c.outputs("other").mustFail(t, "SignatureDoesNotMatch")
		c.outputs("outside").mustBeDegraded(t, "--allow-read")
	})
}

// encryptedState is one that OpenTofu encrypted.
func encryptedState(m machine) []byte {
	const encrypting = `
terraform {
  encryption {
    key_provider "pbkdf2" "a" {
      passphrase = "a passphrase for a test"
      iterations = 200000
    }
    method "aes_gcm" "a" { keys = key_provider.pbkdf2.a }
    state { method = method.aes_gcm.a }
  }
}`
	m.store("encrypting", secretive+encrypting, "local", fmt.Sprintf("path = %q", m.home+"/encrypted"))
	return []byte(mcptest.Read(m.t, m.home, "encrypted"))
}
