package loader

import (
	"slices"
	"testing"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

func TestWhatIsMadeFromAbsentOutputsLeavesAGap(t *testing.T) {
	const unknown = terragrunt.Unknown
	generating := func(path, contents string) terragrunt.Config {
		return terragrunt.Config{Generate: []terragrunt.Generate{{Path: path, Contents: contents}}}
	}
	passing := func(block terragrunt.ExtraArguments) terragrunt.Config {
		return terragrunt.Config{Terraform: &terragrunt.Terraform{ExtraArguments: []terragrunt.ExtraArguments{block}}}
	}
	option := func(name string) terragrunt.Config {
		return passing(terragrunt.ExtraArguments{Arguments: []string{name, "a=" + unknown}})
	}
	variable := func(name string) terragrunt.Config {
		return passing(terragrunt.ExtraArguments{EnvVars: map[string]string{name: unknown}})
	}
	hooks := []terragrunt.Hook{{Execute: []string{"run", unknown}}}
	for claim, c := range map[string]struct {
		cfg  terragrunt.Config
		want gaps
	}{
		"a known file leaves none":               {generating("override.tf", "known"), gaps{}},
		"a data file may hold variables":         {generating("a.tfvars", unknown), gaps{variables: true}},
		"a file of the module is code":           {generating("provider.tf", unknown), gaps{variables: true, code: true}},
		"an override may place the state":        {generating("override.tf", unknown), gaps{variables: true, code: true, placement: true}},
		"so may a file of unknown name":          {generating(unknown, ""), gaps{variables: true, placement: true}},
		"a -var is only a variable":              {option("-var"), gaps{variables: true}},
		"another option may place the state":     {option("-backend-config"), gaps{variables: true, placement: true}},
		"an input in env_vars is a variable":     {variable("TF_VAR_a"), gaps{variables: true}},
		"other env_vars may place the state":     {variable("AWS_PROFILE"), gaps{variables: true, placement: true}},
		"a before hook may place the state":      {terragrunt.Config{Terraform: &terragrunt.Terraform{BeforeHooks: hooks}}, gaps{placement: true}},
		"an error hook has no bearing on either": {terragrunt.Config{Terraform: &terragrunt.Terraform{ErrorHooks: slices.Clone(hooks)}}, gaps{}},
	} {
		if got := leaveOutUnknown(&c.cfg); got != c.want {
			t.Errorf("%s: got %+v, want %+v", claim, got, c.want)
		}
	}
}
