package required_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/providers/required"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func lock(source, version string) string {
	return fmt.Sprintf("provider \"registry.opentofu.org/%s\" {\n  version = %q\n  hashes = [\"h1:sum\"]\n}\n", source, version)
}

// chain has modules that each call the next. The last requires aws.
func chain(length int) mcptest.Files {
	files := mcptest.Files{"0/terragrunt.hcl": "", fmt.Sprintf("%d/main.tf", length-1): `provider "aws" {}`}
	for i := range length - 1 {
		files[fmt.Sprintf("%d/main.tf", i)] = fmt.Sprintf(`module "next" { source = "../%d" }`, i+1)
	}
	return files
}

func TestTheProvidersThatUnitsRequire(t *testing.T) {
	for claim, c := range map[string]struct {
		files       mcptest.Files
		want, notes string
	}{
		"a type implies its provider, unless it names another": {
			files: mcptest.Files{"a/terragrunt.hcl": "", "a/main.tf": `
resource "aws_vpc" "a" {}
data "google_project" "b" { provider = google-beta.eu }
resource "terraform_data" "c" {}`},
			want: "[hashicorp/aws hashicorp/google-beta terraform.io/builtin/terraform]",
		},
		"a generated file gives a module's provider its source": {
			files: mcptest.Files{"m/main.tf.json": `{"resource": {"acme_widget": {"a": {}}}}`, "a/terragrunt.hcl": `
terraform { source = "../m" }
dependency "b" { config_path = "../b" }
inputs = dependency.b.outputs
generate "versions" {
  path      = "versions.tf"
  if_exists = "overwrite"
  contents  = <<-TF
    terraform {
      required_providers {
        acme = { source = "Example/acme", version = "~> 1.2", configuration_aliases = [acme.eu] }
      }
    }
  TF
}`, "b/terragrunt.hcl": ""},
			want: "[example/acme ~> 1.2]",
		},
		"called modules count, also in a loop, and their constraints add up": {
			files: mcptest.Files{
				"main.tf":       "\ufeffmodule \"a\" { source = \"./a\" }\r\nterraform {\r\n\trequired_providers { aws = \">= 5\" }\r\n}\r\n",
				"a/versions.tf": "module \"up\" { source = \"../\" }\nterraform {\n required_providers { aws = { version = \"< 7\" } }\n}",
			},
			want: "[hashicorp/aws < 7, >= 5]",
		},
		"a .tofu file takes the place of its .tf file": {
			files: mcptest.Files{"main.tf": `provider "aws" {}`, "main.tofu": `provider "tls" {}`},
			want:  "[hashicorp/tls]",
		},
		"an override has the last word, whatever its name": {
			files: mcptest.Files{
				"a_override.tf": `module "m" { source = "./new" }`, "main.tf": `module "m" { source = "./old" }`,
				"old/main.tf": `provider "aws" {}`, "new/main.tf": `provider "tls" {}`,
			},
			want: "[hashicorp/tls]",
		},
		"a generated file counts however its path is spelt": {
			files: mcptest.Files{"terragrunt.hcl": `generate = { a = { path = "./a.tf", if_exists = "skip", contents = "provider \"aws\" {}" } }`},
			want:  "[hashicorp/aws]",
		},
		"a file that is generated above the module does not count": {
			files: mcptest.Files{"terragrunt.hcl": `generate = { a = { path = "../a.tf", if_exists = "skip", contents = "provider \"aws\" {}" } }`},
			want:  "[]",
		},
		"as many modules as the limit": {files: chain(500), want: "[hashicorp/aws]"},
		"one module more":              {files: chain(501), want: "[]", notes: "limit of 500 local modules"},
		"a locked version wins, then the commonest": {
			files: mcptest.Files{
				"a/terragrunt.hcl": "", "a/.terraform.lock.hcl": lock("hashicorp/aws", "5.9.0"),
				"b/terragrunt.hcl": "", "b/.terraform.lock.hcl": lock("hashicorp/aws", "5.9.0") + lock("hashicorp/tls", "4.9.0"),
				"c/terragrunt.hcl": "", "c/.terraform.lock.hcl": lock("hashicorp/aws", "6.0.0") + lock("hashicorp/tls", "4.10.0"),
				"d/terragrunt.hcl": "", "d/main.tf": `provider "tls" {}`, "e/terragrunt.hcl": "", "e/main.tf": `provider "tls" {}`,
			},
			want: "[hashicorp/aws 5.9.0 hashicorp/tls 4.10.0]", notes: "lock hashicorp/aws at 5.9.0 and 6.0.0; this answer is for 5.9.0",
		},
		"a lock file saves the download": {
			files: mcptest.Files{"terragrunt.hcl": `terraform { source = "git::https://git.invalid/m.git" }`, ".terraform.lock.hcl": lock("hashicorp/aws", "6.0.0")},
			want:  "[hashicorp/aws 6.0.0]",
		},
		"a download needs its grant": {
			files: mcptest.Files{"terragrunt.hcl": `terraform { source = "git::https://git.invalid/m.git" }`},
			want:  "[]", notes: "exec",
		},
		"a broken file hides no other": {
			files: mcptest.Files{"terragrunt.hcl": "", "a.tf": "resource {", "b.tf": `provider "aws" {}`},
			want:  "[hashicorp/aws]", notes: "a.tf:1",
		},
		"what could leave a directory is no provider": {
			files: mcptest.Files{".terraform.lock.hcl": lock("../..", "1.0.0") + lock("hashicorp/aws", "../1")},
			want:  "[]",
		},
		"a module outside the work tree is not read": {
			files: mcptest.Files{"main.tf": `module "a" { source = "../outside" }`},
			want:  "[]", notes: "lies outside",
		},
	} {
		t.Run(claim, func(t *testing.T) {
			top := mcptest.Write(t, t.TempDir(), mcptest.Files{"repo/.git/config": "", "outside/main.tf": `provider "aws" {}`})
			root := mcptest.Write(t, top+"/repo", c.files)
			gate, err := capability.NewGate(capability.Options{Root: root})
			if err != nil {
				t.Fatal(err)
			}
			got, err := new(required.Finder).Providers(t.Context(), terragrunt.NewEvaluator(terragrunt.Options{Gate: gate, Command: "validate"}), root)
			notes := strings.Join(gate.Degraded(), "\n")
			if err != nil || fmt.Sprint(got) != c.want || !strings.Contains(notes, c.notes) || c.notes == "" && notes != "" {
				t.Errorf("got %v, %v and the notes %q; want %s and %q", got, err, notes, c.want, c.notes)
			}
		})
	}
}
