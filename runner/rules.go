package runner

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// rules are what a configuration asks for around OpenTofu's commands. They are
// saved with the plans, since an apply evaluates nothing.
type rules struct {
	Role      capability.AWSRole `json:"role,omitzero"`
	Hooks     []hook             `json:"hooks,omitempty"`
	Arguments []extraArguments   `json:"arguments,omitempty"`
	Retry     []retryRule        `json:"retry,omitempty"`
	Ignore    []ignoreRule       `json:"ignore,omitempty"`
}

func rulesOf(cfg *terragrunt.Config) (r rules, err error) {
	r.Role = cfg.Role
	if tf := cfg.Terraform; tf != nil {
		unitDir := filepath.Dir(cfg.Path)
		r.Hooks = slices.Concat(hooksOf(unitDir, beforeHook, tf.BeforeHooks), hooksOf(unitDir, afterHook, tf.AfterHooks), hooksOf(unitDir, errorHook, tf.ErrorHooks))
		r.Arguments = argumentsOf(tf.ExtraArguments)
	}
	if cfg.Errors != nil {
		if r.Retry, r.Ignore, err = errorRulesOf(cfg.Errors); err != nil {
			return r, err
		}
	}
	return r, r.checkPatterns()
}

func (r rules) checkPatterns() error {
	patterns := map[string][]string{}
	for _, h := range r.Hooks {
		patterns[h.title()] = h.OnErrors
	}
	for _, rule := range r.Retry {
		patterns[fmt.Sprintf("retry %q", rule.Name)] = rule.Patterns
	}
	for _, rule := range r.Ignore {
		patterns[fmt.Sprintf("ignore %q", rule.Name)] = rule.Patterns
	}
	for block, list := range patterns {
		for _, pattern := range list {
			if _, err := regexp.Compile(strings.TrimPrefix(pattern, "!")); err != nil {
				return fmt.Errorf("%s: %w", block, err)
			}
		}
	}
	return nil
}
