package rules_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/rules"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

func newCLI(t *testing.T) tofu.CLI {
	t.Helper()
	dir := t.TempDir()
	gate, err := capability.NewGate(capability.Options{Root: dir})
	if err != nil {
		t.Fatal(err)
	}
	return tofu.CLI{Gate: gate, Dir: dir}
}

func arguments(command string, options ...string) rules.ExtraArguments {
	return rules.ExtraArguments{Commands: []string{command}, Options: options}
}

func variables(command string, values map[string]string) rules.ExtraArguments {
	return rules.ExtraArguments{Commands: []string{command}, Variables: values}
}

func TestAPlanIsAlikeUnlessTheApplyWouldPlanSomethingElse(t *testing.T) {
	type blocks = []rules.ExtraArguments
	for claim, c := range map[string]struct {
		blocks blocks
		want   bool
	}{
		"both have the same variable":   {blocks{arguments("plan", "-var=a=1"), arguments("apply", "-var=a=1")}, true},
		"options only say how to apply": {blocks{arguments("apply", "-auto-approve", "-parallelism=3", "-backup=b")}, true},
		"the apply names a saved plan":  {blocks{arguments("plan", "-var=a=1", "-out=tfplan"), arguments("apply", "tfplan")}, true},
		"the apply has another value":   {blocks{arguments("plan", "-var=a=1"), arguments("apply", "-var=a=2")}, false},
		"the apply has other env_vars":  {blocks{variables("apply", map[string]string{"TF_VAR_a": "1"})}, false},
		"env_vars give it a target":     {blocks{variables("apply", map[string]string{"TF_CLI_ARGS_apply": "-target x.y"})}, false},
		"env_vars cannot be split":      {blocks{variables("apply", map[string]string{"TF_CLI_ARGS": `"`})}, false},
	} {
		if got := (rules.Rules{Arguments: c.blocks}).PlanAlike(t.Context(), newCLI(t), "plan", "apply"); got != c.want {
			t.Errorf("%s: got %t", claim, got)
		}
	}
}

func TestInitIsGivenNoOptionThatMovesAState(t *testing.T) {
	for given, want := range map[string]string{
		"-reconfigure":   "[-reconfigure] <nil>",
		"-input=true":    "[] <nil>",
		"-migrate-state": "[] init is given -migrate-state",
		"--force-copy":   "[] init is given --force-copy",
	} {
		r := rules.Rules{Arguments: []rules.ExtraArguments{arguments("init", given)}}
		options, err := r.InitOptions(t.Context(), newCLI(t))
		if got := fmt.Sprint(options, err); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", given, got, want)
		}
	}
}

func TestOutputsAreReadInTheWorkspaceOfTheApply(t *testing.T) {
	r := rules.Rules{Arguments: []rules.ExtraArguments{
		variables("output", map[string]string{"TF_WORKSPACE": "output", "C": "output"}),
		variables("plan", map[string]string{"TF_WORKSPACE": "plan", "B": "plan", "C": "plan"}),
		variables("apply", map[string]string{"TF_WORKSPACE": "apply", "A": "apply", "B": "apply"}),
	}}
	for command, want := range map[string][]string{
		"output": {"A=apply", "B=plan", "C=output", "TF_WORKSPACE=apply"},
		"plan":   {"B=plan", "C=plan", "TF_WORKSPACE=plan"},
		"init":   nil,
	} {
		if diff := cmp.Diff(want, r.Environ(command)); diff != "" {
			t.Errorf("%s: %s", command, diff)
		}
	}
}

func TestHooksArePickedByCommandAndKind(t *testing.T) {
	hook := func(name, program string, commands ...string) terragrunt.Hook {
		return terragrunt.Hook{Name: name, Execute: []string{program}, Commands: commands, If: true}
	}
	r, err := rules.Of(&terragrunt.Config{Path: "/unit/terragrunt.hcl", Terraform: &terragrunt.Terraform{
		BeforeHooks: []terragrunt.Hook{
			hook("build", "make", "apply", rules.ReadConfig),
			hook("build for plan", "make", "plan"),
			hook("greet", "echo", "apply"),
			hook("select", "./select", "apply"),
			{Name: "off", Execute: []string{"rm"}, Commands: []string{"apply"}},
		},
		AfterHooks: []terragrunt.Hook{hook("notify", "curl", "apply", rules.ReadConfig)},
	}})
	if err != nil {
		t.Fatal(err)
	}
	for claim, c := range map[string]struct {
		hooks []rules.BoundHook
		want  []string
	}{
		"a hook whose condition fails is none":  {r.HooksFor("apply"), []string{"build", "greet", "select", "notify"}},
		"reading has only after hooks":          {r.HooksFor(rules.ReadConfig), []string{"notify"}},
		"a hook that only prints is not active": {r.ActiveBeforeHooks("apply", nil), []string{"build", "select"}},
		"plan may run it under another name":    {r.ActiveBeforeHooks("apply", rules.NotFor{"plan"}), []string{"select"}},
	} {
		var names []string
		for _, h := range c.hooks {
			names = append(names, h.Name)
		}
		if diff := cmp.Diff(c.want, names); diff != "" {
			t.Errorf("%s: %s", claim, diff)
		}
	}
}

func TestTheFirstPatternThatFitsAFailureDecides(t *testing.T) {
	failure := errors.New("Error: the bucket\n  is busy")
	for claim, c := range map[string]struct {
		patterns []string
		want     bool
	}{
		"a pattern fits across a wrapped line": {[]string{"bucket is busy"}, true},
		"another pattern does not":             {[]string{"timeout"}, false},
		"a negation before it says no":         {[]string{"!bucket", ".*"}, false},
		"a negation after it comes too late":   {[]string{".*", "!bucket"}, true},
		"a negation alone never says yes":      {[]string{"!timeout"}, false},
	} {
		r := rules.Rules{Retry: []rules.Retry{{Patterns: c.patterns}}, Ignore: []rules.Ignore{{Patterns: c.patterns}}}
		_, retried := r.RetryFor(failure)
		_, ignored := r.IgnoreFor(failure)
		if retried != c.want || ignored != c.want {
			t.Errorf("%s: retried %t, ignored %t", claim, retried, ignored)
		}
	}
}

func TestAPatternMustBeARegularExpression(t *testing.T) {
	for pattern, want := range map[string]string{"!(a|b)": "<nil>", "(a": `retry "flaky": error parsing regexp`} {
		retry := terragrunt.Retry{Name: "flaky", RetryableErrors: []string{pattern}}
		_, err := rules.Of(&terragrunt.Config{Errors: &terragrunt.Errors{Retry: []terragrunt.Retry{retry}}})
		if !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", pattern, err, want)
		}
	}
}
