package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/test/sopstest"
)

func newAgeKey(t *testing.T) *age.X25519Identity {
	t.Helper()
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestSopsDecryptsEveryFormatAsTerragruntDoes(t *testing.T) {
	key := newAgeKey(t)
	plaintexts := files{
		"a.yaml": "db:\n    password: hunter-yaml\n",
		"a.yml":  "list:\n    - hunter-yml\n",
		"a.json": "{\n\t\"password\": \"hunter-json\"\n}\n",
		"a.env":  "PASSWORD=hunter-env\n",
		"a.ini":  "[db]\npassword = hunter-ini\n",
		"a.pem":  "hunter-raw\nsecond line\n",
	}
	fs, want, inputs := files{"app/terragrunt.hcl": `include "root" { path = "../root.hcl" }`}, map[string]any{}, ""
	for name, plaintext := range plaintexts {
		fs["app/"+name], want[name] = sopstest.Encrypt(t, key, name, plaintext), plaintext
		inputs += fmt.Sprintf("%q = sops_decrypt_file(%[1]q)\n", name)
	}
	fs["root.hcl"] = "inputs = {\n" + inputs + "}"
	m := newMachine(t, fs, "SOPS_AGE_KEY="+key.String())

	got := m.serve("--allow=sops", "--allow=env").inputs("app")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-plaintext +ours):\n%s", diff)
	}
	masked := m.serve("--allow=sops", "--allow=env", "--deny-sensitive").render("app")
	if masked.mustHide(t, "hunter", "second line"); masked.failed {
		t.Error(masked.text)
	}
	if diff := cmp.Diff(m.terragruntInputs("app"), got); diff != "" {
		t.Errorf("(-terragrunt +ours):\n%s", diff)
	}
}

func TestSopsMasksValuesAndNotWhatTheFileShows(t *testing.T) {
	key := newAgeKey(t)
	m := newMachine(t, files{
		"s.yaml":                sopstest.Encrypt(t, key, "s.yaml", "database:\n  password: \"it's: hunter2\"\n  pin: 12345678\nstage_unencrypted: production\n"),
		"app/terragrunt.hcl":    "locals { s = yamldecode(sops_decrypt_file(\"../s.yaml\")) }\n" + `inputs = { database = "${local.s.database.password}@${local.s.database.pin}", stage = local.s.stage_unencrypted }`,
		"broken/terragrunt.hcl": `inputs = { a = file(yamldecode(sops_decrypt_file("../s.yaml")).database.password) }`,
	}, "SOPS_AGE_KEY="+key.String())
	c := m.serve("--allow=sops,env", "--deny-sensitive")
	if diff := cmp.Diff(map[string]any{"database": "(sensitive)@(sensitive)", "stage": "production"}, c.inputs("app")); diff != "" {
		t.Error(diff)
	}
	for _, a := range []answer{c.render("broken"), c.call("validate", nil)} {
		if a.mustHide(t, "hunter2"); !strings.Contains(a.text, "(sensitive)") {
			t.Errorf("got %s, want a masked error", a.text)
		}
	}
	c.call("render_config", map[string]any{"working_dir": "app", "include_sensitive": true}).mustFail(t, "--deny-sensitive")
}

func TestSopsNeedsItsGrantsAndAKey(t *testing.T) {
	key := newAgeKey(t)
	m := newMachine(t, files{
		"app/s.json":         sopstest.Encrypt(t, key, "s.json", `{"a": "hunter2"}`),
		"app/terragrunt.hcl": `inputs = { a = jsondecode(sops_decrypt_file("s.json")).a }`,
		"try/terragrunt.hcl": `inputs = { a = try(sops_decrypt_file("../app/s.json"), "stand-in") }`,
		"key.sh":             "#!/bin/sh\ntouch \"$0.ran\"\n",
	})
	files{".config/sops/age/keys.txt": key.String()}.writeIn(t, m.home)
	if got := m.serve("--allow=sops", "--allow=env").inputs("app")["a"]; got != "hunter2" {
		t.Errorf("with a key in HOME: got %v", got)
	}

	everywhere := m.with("SOPS_AGE_KEY="+key.String(), "SOPS_AGE_KEY_CMD="+filepath.Join(m.root, "key.sh"))
	for missing, flag := range map[string]string{"--allow=sops": "--allow=env", "--allow=env": "--allow=sops"} {
		c := everywhere.serve(flag)
		c.render("app").mustFail(t, missing)
		c.render("try").mustFail(t, missing)
		a := c.call("validate", nil)
		if a.mustBeDegraded(t, missing); !a.Valid {
			t.Errorf("a denial is a finding: %s", a.text)
		}
	}
	if _, err := os.Stat(filepath.Join(m.root, "key.sh.ran")); err == nil {
		t.Error("the library looked for keys, though it was denied")
	}

	keyless := m.with("HOME="+t.TempDir(), "SOPS_AGE_KEY="+newAgeKey(t).String()).serve("--allow=sops,env")
	keyless.render("app").mustFail(t, key.Recipient().String())
	keyless.call("validate", nil).mustBeDegraded(t, "not available")
}

func TestSopsNamesWhatIsWrongWithAFile(t *testing.T) {
	key := newAgeKey(t)
	good := sopstest.Encrypt(t, key, "s.yaml", "a: hunter2\nb_unencrypted: x\n")
	m := newMachine(t, files{
		"app/terragrunt.hcl":      `inputs = { a = sops_decrypt_file("s.yaml") }`,
		"optional/terragrunt.hcl": `inputs = { a = try(sops_decrypt_file("none.yaml"), "absent") }`,
		"outside/terragrunt.hcl":  `inputs = { a = sops_decrypt_file("../../s.yaml") }`,
		"../s.yaml":               good,
	}, "SOPS_AGE_KEY="+key.String())
	c := m.serve("--allow=sops,env")
	for want, content := range map[string]string{
		"metadata not found": "a: plain\n",
		"data integrity":     strings.Replace(good, "b_unencrypted: x", "b_unencrypted: y", 1),
		"edit it with sops":  regexp.MustCompile(`(?m)^a: .*`).ReplaceAllString(good, "a: 1"),
	} {
		files{"app/s.yaml": content}.writeIn(t, m.root)
		c.render("app").mustFail(t, want)
		if a := c.call("validate", map[string]any{"unit": "app"}); a.Valid {
			t.Errorf("%s is no finding: %s", want, a.text)
		}
	}
	files{"app/s.yaml": "\ufeff" + strings.ReplaceAll(good, "\n", "\r\n")}.writeIn(t, m.root)
	if got := c.inputs("app")["a"]; got != "a: hunter2\nb_unencrypted: x\n" {
		t.Errorf("with a BOM and CRLF: got %q", got)
	}
	c.render("outside").mustFail(t, "--allow-read")
	if got := m.serve().inputs("optional")["a"]; got != "absent" {
		t.Errorf("a missing file in try: got %v", got)
	}
}
