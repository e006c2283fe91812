package local_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/mcp/local"
)

type stateAnswer struct {
	Units []struct {
		Unit, Status, Error string
		ResourceCount       int `json:"resource_count"`
		OutputCount         int `json:"output_count"`
	}
	Resources []struct {
		Unit, Address, Mode, ID, Deposed string
		Tainted                          bool
		Attributes                       map[string]any
	}
	mcptest.Result `json:"-"`
}

func callForState(t *testing.T, c *mcptest.Client, tool string, args mcptest.Args) stateAnswer {
	t.Helper()
	answer := stateAnswer{Result: c.Call(tool, args)}
	if err := json.Unmarshal([]byte(answer.Text), &answer); err != nil {
		t.Fatalf("%s %v: %s", tool, args, answer.Text)
	}
	return answer
}

func (a stateAnswer) statuses() map[string]string {
	statuses := map[string]string{}
	for _, u := range a.Units {
		statuses[u.Unit] = u.Status
	}
	return statuses
}

func stateFile(outputs string, resources ...string) string {
	return fmt.Sprintf(`{"version": 4, "terraform_version": "1.5.7", "serial": 3, "lineage": "l", "outputs": {%s}, "resources": [%s]}`,
		outputs, strings.Join(resources, ","))
}

func dataResource(name string, instances ...string) string {
	return fmt.Sprintf(`{"mode": "managed", "type": "terraform_data", "name": %q,
		"provider": "provider[\"terraform.io/builtin/terraform\"]", "instances": [%s]}`, name, strings.Join(instances, ","))
}

func holding(text string) string {
	return fmt.Sprintf(`"attributes": {"id": "i-1", "input": {"type": "string", "value": %q}}`, text)
}

const passwordModule = `
variable "pin" {
  default   = "123"
  sensitive = true
}
resource "random_password" "db" {
  length           = 24
  override_special = "$${%%\"<"
}
resource "terraform_data" "url" {
  for_each = toset(["a $${b}"])
  input    = { url = "pg://${nonsensitive(random_password.db.result)}@db", pin = var.pin, big = 9007199254740993 }
}
`

func TestGetStateMasksWhatOnlyTheProvidersSchemaMarks(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"tofu", "terraform"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			mcptest.Need(t, program)
			applied := mcptest.Write(t, t.TempDir(), mcptest.Files{"main.tf": passwordModule})
			for _, args := range [][]string{{"init"}, {"apply", "-auto-approve"}} {
				if out, err := exec.Command(program, append([]string{"-chdir=" + applied}, args...)...).CombinedOutput(); err != nil {
					t.Fatalf("%v: %s", err, out)
				}
			}
			// Older releases store only the marks that the configuration makes.
			var state map[string]any
			decoder := json.NewDecoder(strings.NewReader(mcptest.Read(t, applied, "terraform.tfstate")))
			decoder.UseNumber()
			must(t, decoder.Decode(&state))
			instance := state["resources"].([]any)[0].(map[string]any)["instances"].([]any)[0].(map[string]any)
			delete(instance, "sensitive_attributes")
			password := instance["attributes"].(map[string]any)["result"].(string)
			state["resources"] = append(state["resources"].([]any), json.RawMessage(
				dataResource("keyed", fmt.Sprintf(`{"index_key": %q, "attributes": {"id": %q}}`, "of "+password, "id-"+password))))
			old, err := json.Marshal(state)
			must(t, err)

			root := mcptest.Write(t, t.TempDir(), mcptest.Files{"terragrunt.hcl": "", "main.tf": passwordModule, "terraform.tfstate": string(old)})
			c := serveWith(t, local.Options{Root: root, Program: program}, everything...).approver()
			url := c.Call("get_state", mcptest.Args{"address": `terraform_data.url[ "a $${b}" ]`}).Text
			const masked = `{"big":9007199254740993,"pin":"(sensitive)","url":"pg://(sensitive)@db"}`
			mcptest.Says(t, url, `"input":`+masked, `"output":`+masked)
			if program == "terraform" {
				return
			}

			mcptest.Says(t, c.Call("get_state", nil).Text, `terraform_data.keyed[\"of (sensitive)\"]`, `"id":"id-(sensitive)"`)
			args := mcptest.Args{"address": "random_password.db"}
			mcptest.Says(t, c.Call("get_state", args).Text, `"result":"(sensitive)"`, `"bcrypt_hash":"(sensitive)"`, `"length":24`)
			args["include_sensitive"] = true
			if got := callForState(t, c, "get_state", args).Resources[0].Attributes["result"]; got != password {
				t.Errorf("with include_sensitive, the password is %q, want %q", got, password)
			}
		})
	}
}

func TestGetStateMasksWhatAUnitIsGiven(t *testing.T) {
	t.Parallel()
	const variables = "variable \"plain\" {}\nvariable \"secret\" { sensitive = true }\n"
	e := newEstate(t, mcptest.Files{
		"up/terragrunt.hcl":    "",
		"up/main.tf":           "",
		"up/terraform.tfstate": stateFile(`"login": {"type": "string", "value": "CANARY-of-up", "sensitive": true}`),
		"down/main.tf":         variables,
		"down/state.tfstate":   stateFile("", dataResource("a", "{"+holding("CANARY-of-up, CANARY-of-a-variable, plain")+"}")),
		"broken/main.tf":       variables,
		"broken/state.tfstate": stateFile("", dataResource("a", `{"index_key": "CANARY-key", `+holding("CANARY-unknown")+"}")),
	})
	// With such a block, outputs are read with no look at the inputs.
	const backend = `
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_terragrunt_dir()}/state.tfstate" }
}
`
	e.write(mcptest.Files{
		"down/terragrunt.hcl": backend + `dependency "up" { config_path = "../up" }
inputs = { plain = dependency.up.outputs.login, secret = "CANARY-of-a-variable" }`,
		"broken/terragrunt.hcl": backend + `inputs = { plain = sops_decrypt_file("gone.yaml") }`,
	})
	text := e.approver().Call("get_state", mcptest.Args{"filter": []string{"!up"}, "address": "terraform_data.a"}).Text
	mcptest.Says(t, text, `"input":"(sensitive), (sensitive), plain"`, `all values of unit \"broken\" are withheld`, "gone.yaml")
	mcptest.Omits(t, text, "CANARY")
}

func TestAStandInForASecretWithholdsTheValues(t *testing.T) {
	t.Parallel()
	files := mcptest.Files{
		"program/terragrunt.hcl":  `inputs = { a = sensitive(run_cmd("cat", "secret.txt")) }`,
		"variable/terragrunt.hcl": `inputs = { a = sensitive(get_env("SECRET", "")) }`,
		"declared/terragrunt.hcl": `inputs = { a = get_env("SECRET", "") }`,
		"harmless/terragrunt.hcl": `inputs = { a = get_env("REGION", "") }`,
	}
	for unit, value := range map[string]string{"program": "CANARY-1", "variable": "CANARY-2", "declared": "CANARY-3", "harmless": "eu-west-1"} {
		files[unit+"/main.tf"] = ""
		files[unit+"/terraform.tfstate"] = stateFile("", dataResource("a", "{"+holding(value)+"}"))
	}
	files["declared/main.tf"] = `variable "a" { sensitive = true }`
	// A client that can be asked would let the program run.
	c := serve(t, mcptest.Write(t, t.TempDir(), files), capability.Exec).connect(mcptest.NewProtocol, nil)
	text := c.Call("get_state", mcptest.Args{"address": "terraform_data.a"}).Text
	mcptest.Says(t, text, "eu-west-1", `unit \"program\" are withheld`, `unit \"variable\" are withheld`, "--allow=env", "did not run", "--allow-cmd")
	mcptest.Omits(t, text, "CANARY")
}

func TestASecretIsMaskedWhateverIsSelected(t *testing.T) {
	t.Parallel()
	const url = `"url": {"type": "string", "value": "pg://CANARY-of-db@h"}`
	root := mcptest.Write(t, t.TempDir(), mcptest.Files{
		"db/terragrunt.hcl":     "",
		"db/main.tf":            "",
		"db/terraform.tfstate":  stateFile(`"pw": {"type": "string", "value": "CANARY-of-db", "sensitive": true}`),
		"app/terragrunt.hcl":    `dependency "db" { config_path = "../db" }`,
		"app/main.tf":           "",
		"app/terraform.tfstate": stateFile(url),
		"web/terragrunt.hcl":    `dependency "app" { config_path = "../app" }`,
		"web/main.tf":           "",
		"web/terraform.tfstate": stateFile(url, dataResource("a", "{"+holding("pg://CANARY-of-db@h")+"}")),
	})
	c := serve(t, root, capability.Exec).approver()
	mcptest.Says(t, c.Call("get_state", mcptest.Args{"working_dir": "web", "address": "terraform_data.a"}).Text, "pg://(sensitive)@h")
	mcptest.Says(t, c.Call("get_outputs", mcptest.Args{"working_dir": ".", "filter": []string{"web"}}).Text, "pg://(sensitive)@h")
}

func TestEachUnitHasItsOwnStatus(t *testing.T) {
	t.Parallel()
	files := mcptest.Files{
		"full/terraform.tfstate": stateFile(
			`"name": {"type": "string", "value": "db"}, "login": {"type": "string", "value": "CANARY", "sensitive": true}`,
			dataResource("a", `{"index_key": 0, "status": "tainted", `+holding("x")+"}", `{"index_key": 0, "deposed": "0badf00d", `+holding("y")+"}"),
			`{"module": "module.m[\"eu\"]", "mode": "data", "type": "terraform_remote_state", "name": "other",
			  "provider": "provider[\"terraform.io/builtin/terraform\"]", "instances": [{"attributes": {"backend": "local",
			  "outputs": {"type": ["object", {"login": "string"}], "value": {"login": "CANARY-elsewhere"}}}}]}`),
		".hidden/terraform.tfstate": stateFile(""),
		"torn/terraform.tfstate":    `{"version": 4, "resources": [`,
		"template/terragrunt.hcl":   "",
		"template/main.tf":          "",
		"stack/terragrunt.stack.hcl": `
unit "made" {
  source = "../template"
  path   = "made"
}`,
	}
	for _, unit := range []string{"full", ".hidden", "torn", "skipped"} {
		files[unit+"/terragrunt.hcl"] = ""
		files[unit+"/main.tf"] = ""
	}
	files["skipped/terragrunt.hcl"] = "exclude {\nif = true\nactions = [\"all\"]\n}"
	c := newEstate(t, files).approver()
	want := map[string]string{
		"full": "present", ".hidden": "empty", "torn": "error", "skipped": "excluded", "stack/.terragrunt-stack/made": "no_state",
	}
	filter := []string{"!./template"}

	outputs := callForState(t, c, "get_outputs", mcptest.Args{"working_dir": ".", "filter": filter})
	state := callForState(t, c, "get_state", mcptest.Args{"filter": filter})
	for _, answer := range []stateAnswer{outputs, state} {
		if diff := cmp.Diff(want, answer.statuses()); diff != "" {
			t.Errorf("%s\n(-want +got):\n%s", answer.Text, diff)
		}
	}
	mcptest.Says(t, outputs.Text, `"login":{"sensitive":true,"value":"(sensitive)"}`, `"name":{"sensitive":false,"value":"db"}`)
	mcptest.Says(t, state.Text, `"output_count":2,"resource_count":3`,
		`{"address":"terraform_data.a[0]","id":"i-1","tainted":true,"type":"terraform_data","unit":"full"}`, `"deposed":"0badf00d"`,
		`{"address":"module.m[\"eu\"].data.terraform_remote_state.other","mode":"data"`)

	module := c.Call("get_state", mcptest.Args{"working_dir": "full", "address": "module.m"}).Text
	mcptest.Says(t, module, `"backend":"local"`, `"outputs":"(sensitive)"`)
	mcptest.Omits(t, outputs.Text+state.Text+module, "CANARY")
	c.Refused("get_state", mcptest.Args{"filter": []string{"full", "torn"}, "address": "terraform_data.a[1]"},
		"the nearest addresses are terraform_data.a[0], ", `unit "torn" could not be read`)
}

func TestLargeValuesOfAStateAreLeftOutUntilAskedFor(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", 70_000)
	c := newEstate(t, mcptest.Files{
		"terragrunt.hcl": "", "main.tf": "",
		"terraform.tfstate": stateFile(`"large": {"type": "string", "value": "`+large+`"}`, dataResource("a", "{"+holding(large)+"}")),
	}).approver()
	for tool, args := range map[string]mcptest.Args{"get_state": {"address": "terraform_data.a"}, "get_outputs": {"working_dir": ".", "all": true}} {
		bounded := c.Call(tool, args).Text
		if !regexp.MustCompile(`lacks (input|large): repeat this call with limit 1`).MatchString(bounded) || len(bounded) > 1000 {
			t.Errorf("%s gives %.1000s", tool, bounded)
		}
		args["limit"] = 1
		mcptest.Says(t, c.Call(tool, args).Text, large)
	}
}

func TestReadingStatesIsRefusedWithTheNextStep(t *testing.T) {
	t.Parallel()
	root := filepath.Join(mcptest.Write(t, t.TempDir(), mcptest.Files{"live/a/terragrunt.hcl": ""}), "live")
	withHTTP := serve(t, root, capability.HTTP).approver()
	withHTTP.Refused("get_state", nil, "--allow=exec")
	withHTTP.Refused("get_outputs", mcptest.Args{"working_dir": ".", "all": true}, "--allow=exec")

	c := serve(t, root, capability.Exec).approver()
	c.Refused("get_state", mcptest.Args{"include_sensitive": true}, `"sensitive"`)
	c.Refused("get_state", mcptest.Args{"address": "web"}, "is not an address", "aws_instance.web[0]")
	c.Refused("get_state", mcptest.Args{"working_dir": ".."}, "outside the server root")
	mcptest.Says(t, c.Call("get_state", mcptest.Args{"filter": []string{"b"}}).Text, "The filter selects no unit")
}
