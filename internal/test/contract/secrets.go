package contract

import (
	"regexp"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// Every planted secret holds this word, and no code does: a module makes it with upper().
const canary = "CANARY"

// shown joins all that anyone can read of a run.
func (s *scene) shown(r mcptest.Result) string {
	text := r.Text + s.Records(r)
	for _, view := range []string{"summary", "changes", "log"} {
		text += s.client.Call("get_run", mcptest.Args{"run": r.Run, "view": view, "limit": 100000}).Text
	}
	return text
}

const (
	sensitiveVariable = "variable \"secret\" { sensitive = true }\n"
	givesSecret       = `inputs = { secret = upper("canary-of-a-variable") }` + "\n"
)

func failingWith(argument string) string {
	return "resource \"terraform_data\" \"failing\" {\n  provisioner \"local-exec\" { command = \"false --password '" + argument + "'\" }\n}\n"
}

var createdPassword = regexp.MustCompile(`"result":\s*"(\w+)"`)

func secretsOfAFailure(s *scene) {
	const password = "resource \"random_password\" \"p\" {\n  length  = 24\n  special = false\n}\n"
	s.writeUnits(
		unit{"leak/apply/created", "", password + failingWith("${random_password.p.result}")},
		unit{"leak/apply/variable", givesSecret, sensitiveVariable + failingWith("${var.secret}")},
		unit{"leak/apply/derived", givesSecret, sensitiveVariable + failingWith(`${replace(var.secret, "-", "_")}`)},
		unit{"leak/apply/state", shellHook("after", `"apply"`, "tofu state pull; tofu output -json; false"), `
output "login" {
  value     = { password = upper("canary-of-an-output") }
  sensitive = true
}`},
		unit{"leak/plan", givesSecret + shellHook("before", `"init"`, "echo given $TF_VAR_secret; false"), sensitiveVariable},
	)
	r := s.request(run.AwaitingApproval, "apply", mcptest.Args{"working_dir": "leak/apply"})
	shown := s.Review(r)
	r = s.approveAll(r, run.Failed)
	for _, name := range []string{"created", "variable"} {
		mcptest.Says(s.t, r.Unit(name).Cause, "false --password '(sensitive)'")
	}
	mcptest.Says(s.t, r.Unit("state").Cause, "a raw state is left out", `"password": "(sensitive)"`)
	unplanned := s.reach(run.Failed, "plan", mcptest.Args{"working_dir": "leak/plan"})
	mcptest.Says(s.t, unplanned.Message, "given (sensitive)")

	created := createdPassword.FindStringSubmatch(s.State("leak/apply/created"))
	if created == nil {
		s.t.Fatal("no password was created")
	}
	mcptest.Omits(s.t, shown+s.shown(r)+s.shown(unplanned), canary, created[1], "lineage")
}

func masks(s *scene) {
	s.writeUnits(
		unit{"masks/up", givesSecret, sensitiveVariable + `
resource "terraform_data" "kept" { input = var.secret }
output "value" {
  value     = { region = "eu-west-1", open = "0.0.0.0/0", password = upper("canary-of-a-dependency") }
  sensitive = true
}`},
		unit{"masks/down", `
dependency "up" { config_path = "../up" }
inputs = { login = dependency.up.outputs.value }`, `
variable "login" { type = map(string) }
resource "terraform_data" "policy" {
  input = jsonencode({ Action = "*", Source = "0.0.0.0/0", Resource = "arn:aws:s3:${var.login.region}:::all", Password = var.login.password })
}`},
	)
	applied := s.change("apply", "masks")
	r := s.request(run.AwaitingApproval, "destroy", mcptest.Args{"working_dir": "masks"})
	review := s.Review(r)
	mcptest.Says(s.t, review, `"Action":"*"`, "0.0.0.0/0", "arn:aws:s3:(sensitive):::all", `matches the sensitive output "value" of masks/up`)
	mcptest.Says(s.t, review, "- input = (sensitive)\n", "- output = (sensitive)\n")
	mcptest.Omits(s.t, review+s.shown(applied)+s.shown(s.approveAll(r, run.Succeeded)), canary, "eu-west-1")
}
