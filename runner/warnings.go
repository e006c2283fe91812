package runner

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/plandiff"
)

var (
	// identitySetting matches the settings with which a provider or a backend is told whom to act as.
	identitySetting = regexp.MustCompile(`^(assume_role.*|role_arn|profile|access_key|access_token|token|sas_token|password|` +
		`credentials|impersonate_service_account|client_id|client_secret)$`)
	identityVariable = regexp.MustCompile(`^(AWS_(PROFILE|ROLE_ARN|ACCESS_KEY_ID)|GOOGLE_.*(CREDENTIALS|TOKEN|SERVICE_ACCOUNT)|ARM_(CLIENT_ID|ACCESS_KEY))=`)
)

// warnings lists what an approver would not expect of a unit's plan.
func (p *planner) warnings(cfg *terragrunt.Config, w *workdir, plan *tfjson.Plan) []string {
	var warnings []string
	for _, place := range p.frozenIdentities(w, plan) {
		warnings = append(warnings, place+" is frozen into the plan, so the apply acts as the same identity; leave it to the environment to have two")
	}
	if w.unlocked {
		warnings = append(warnings, "it has no "+lockFile+", so another plan may get other provider versions; commit one")
	}
	for _, name := range cfg.EnvDefaults {
		warnings = append(warnings, fmt.Sprintf("get_env(%q) fell to its default", name))
	}
	return warnings
}

// frozenIdentities names the roles and keys that the apply takes from the plan, and not from its own environment.
func (p *planner) frozenIdentities(w *workdir, plan *tfjson.Plan) []string {
	var places []string
	if plan.Config != nil {
		for name, provider := range plan.Config.ProviderConfigs {
			for setting := range provider.Expressions {
				if identitySetting.MatchString(setting) {
					places = append(places, fmt.Sprintf("%s of provider %q", setting, name))
				}
			}
		}
	}
	for setting, value := range w.backend.Config {
		if identitySetting.MatchString(setting) && len(plandiff.Leaves(value)) > 0 {
			places = append(places, fmt.Sprintf("%s of backend %q", setting, w.backend.Type))
		}
	}
	for _, variable := range environ(w.Rules.variables(p.applyCommand())) {
		if name := identityVariable.FindString(variable); name != "" {
			places = append(places, strings.TrimSuffix(name, "=")+" of extra_arguments")
		}
	}
	// Only Jobs can have another role for each stage.
	if w.Rules.Role.ARN != "" && p.EphemeralDisk && !p.Gate.OverridesRoles() {
		places = append(places, "iam_role")
	}
	slices.Sort(places)
	return places
}

const planAgain = "; call apply without run, which plans again"

// unappliable says why the plan that a Plan run makes of a unit may not be applied, or is empty if it may.
func (p *planner) unappliable(ctx context.Context, cfg *terragrunt.Config, w *workdir) string {
	err := p.checkHooks(p.hooks(w, append(applyCommands("apply"), initFromModule, "plan")...))
	if err == nil {
		err = p.Gate.CheckAuthProvider()
	}
	if err == nil {
		err = p.checkUnplannedHooks(w, "apply")
	}
	switch {
	case err != nil:
		return p.Gate.Mask(err.Error())
	case len(cfg.RefusedPrograms) > 0:
		return cfg.RefusedPrograms[0]
	case cfg.ReadsCommand:
		return "its configuration asks which command runs" + planAgain
	case !p.plansAlike(ctx, w, "plan", "apply"):
		return "its extra_arguments differ between plan and apply" + planAgain
	}
	return ""
}
