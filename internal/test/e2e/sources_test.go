//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestCredentialsReachAPrivateModuleAndTheOneThatItCalls(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	const host = "http://git.fixtures.svc"
	publish := func(name string, files mcptest.Files) string {
		s.hack("fixtures", "push", s.namespace+"-"+name, mcptest.Write(t, t.TempDir(), files))
		return fmt.Sprintf("git::%s/%s-%s.git", host, s.namespace, name)
	}
	inner := publish("inner", mcptest.Files{"main.tf": `resource "terraform_data" "nested" { input = "from-inner" }`})
	outer := publish("outer", mcptest.Files{"app/calls.tf": fmt.Sprintf("module \"inner\" { source = %q }", inner), "unit/terragrunt.hcl": ""})
	files := unit("private", fmt.Sprintf(`terraform { source = "%s//app" }`, outer), "")
	files["live/staging/stack/terragrunt.stack.hcl"] = fmt.Sprintf("unit \"u\" {\nsource = \"%s//unit\"\npath = \"u\"\n}", outer)
	mcptest.Write(t, s.tree, files)
	s.push()

	c := s.serve(`credentials:
- {url: "` + host + `", secretRef: {name: infra-git}}
- {url: "` + host + `/other", secretRef: {name: absent}}`)
	mcptest.Says(t, c.Call("run_order", mcptest.Args{"working_dir": "stack"}).Text, ".terragrunt-stack/u")

	r := request(c, "private")
	log := c.Call("get_run", mcptest.Args{"run": r.Run, "unit": ".", "view": "log"}).Text
	mcptest.Says(t, log, "Downloading "+inner)
	mcptest.Omits(t, log, "fixture-git-password", base64.StdEncoding.EncodeToString([]byte("mcpenv:fixture-git-password")))

	// With the repositories gone, only the saved plan can give the apply its modules.
	s.kubectl(admin, "exec", "--namespace", "fixtures", "deployment/git", "--", "rm", "-r", "/data/"+s.namespace+"-inner.git", "/data/"+s.namespace+"-outer.git")
	s.approve(r)
	outcome(c, r, run.Succeeded)
	mcptest.Says(t, s.state("private"), "from-inner")
}
