package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/go-cmp/cmp"
)

const planUnits = 20

// plan gives each program an estate of its own that was never planned.
func (b *bench) plan(ctx context.Context) error {
	theirDir, theirErr := b.estate(ctx, planUnits)
	ourDir, err := b.estate(ctx, planUnits)
	if err = errors.Join(err, theirErr); err != nil {
		return err
	}
	saved := filepath.Join(b.dir, "saved")
	_, theirs, err := b.measure(ctx, 1, theirDir, "terragrunt", "run", "--all", "--tf-path=tofu", "--out-dir="+saved, "--json-out-dir="+saved, "--", "plan")
	if err != nil {
		return err
	}

	s, err := b.serve(ctx, ourDir, "--allow=exec")
	if err != nil {
		return err
	}
	defer s.Close()
	answer, err := s.call(ctx, "plan", map[string]any{"include_sensitive": true})
	var result struct {
		Units []struct {
			Path string
			Plan string `json:"plan_json"`
		}
	}
	if err = errors.Join(err, json.Unmarshal(answer, &result)); err != nil || len(result.Units) != planUnits {
		return errors.Join(err, fmt.Errorf("want %d plans: %.2000s", planUnits, answer))
	}
	var bare float64
	for _, u := range result.Units {
		if err := samePlan(filepath.Join(saved, u.Path, "tfplan.json"), u.Plan); err != nil {
			return fmt.Errorf("unit %s: %w", u.Path, err)
		}
		cpu, err := b.barePlan(ctx, filepath.Join(ourDir, u.Path), u.Plan)
		if bare += cpu; err != nil {
			return err
		}
	}
	ours, err := s.stop()
	b.atMost("plan with saved plans and JSON, 20 units: CPU", theirs.cpu, ours.cpu, target{must: 0.75})
	b.atMost("  beside bare init, plan and show", bare, ours.cpu, target{aim: 1.1})
	return err
}

type planDocument struct {
	Variables map[string]struct{ Value any }
	Resources any `json:"resource_changes"`
	Outputs   any `json:"output_changes"`
}

func readPlan(file string) (plan planDocument, err error) {
	content, err := os.ReadFile(file)
	return plan, errors.Join(err, json.Unmarshal(content, &plan))
}

func samePlan(theirFile, ourFile string) error {
	theirs, theirErr := readPlan(theirFile)
	ours, err := readPlan(ourFile)
	if err = errors.Join(err, theirErr); err != nil {
		return err
	}
	if diff := cmp.Diff(theirs, ours); diff != "" || ours.Resources == nil {
		return fmt.Errorf("the plans differ (-Terragrunt +mcpenv):\n%s", diff)
	}
	return nil
}

// barePlan repeats a unit's plan with OpenTofu alone, in the directory that we made for it.
func (b *bench) barePlan(ctx context.Context, unitDir, planFile string) (cpu float64, err error) {
	dirs, _ := filepath.Glob(filepath.Join(unitDir, ".terragrunt-cache", "*", "*"))
	plan, err := readPlan(planFile)
	if err != nil || len(dirs) != 1 {
		return 0, errors.Join(err, fmt.Errorf("want one working directory in %s", unitDir))
	}
	args, values := []string{"tofu", "plan", "-input=false", "-lock=false", "-out=saved"}, map[string]any{}
	for name, variable := range plan.Variables {
		values[name] = variable.Value
	}
	encoded, err := json.Marshal(values)
	err = errors.Join(err, os.WriteFile(filepath.Join(dirs[0], "terraform.tfvars.json"), encoded, 0o600), os.RemoveAll(filepath.Join(dirs[0], ".terraform")))
	for _, command := range [][]string{{"tofu", "init", "-input=false"}, args, {"tofu", "show", "-json", "saved"}} {
		cmd := b.command(ctx, dirs[0], command...)
		if out, failure := cmd.CombinedOutput(); failure != nil {
			return 0, fmt.Errorf("%q: %w\n%s", command, failure, out)
		}
		cpu += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	}
	return cpu, err
}
