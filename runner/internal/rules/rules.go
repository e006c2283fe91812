// Package rules holds what a configuration asks for around OpenTofu's commands:
// hooks, extra_arguments, the errors block and a role.
//
// Rules are saved with the plans, since an apply evaluates nothing. So their JSON is a stored format.
package rules

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// Rules are those of one unit.
type Rules struct {
	Role      capability.AWSRole `json:"role,omitzero"`
	Hooks     []Hook             `json:"hooks,omitempty"`
	Arguments []ExtraArguments   `json:"arguments,omitempty"`
	Retry     []Retry            `json:"retry,omitempty"`
	Ignore    []Ignore           `json:"ignore,omitempty"`
}

// Of takes the rules from a configuration, and refuses a pattern that is no regular expression.
func Of(cfg *terragrunt.Config) (Rules, error) {
	r := Rules{Role: cfg.Role}
	if tf := cfg.Terraform; tf != nil {
		unitDir := filepath.Dir(cfg.Path)
		r.Hooks = slices.Concat(
			hooksOf(unitDir, BeforeHook, tf.BeforeHooks),
			hooksOf(unitDir, AfterHook, tf.AfterHooks),
			hooksOf(unitDir, ErrorHook, tf.ErrorHooks),
		)
		r.Arguments = argumentsOf(tf.ExtraArguments)
	}
	if cfg.Errors != nil {
		ignore, err := ignoresOf(cfg.Errors)
		if err != nil {
			return Rules{}, err
		}
		r.Ignore = ignore
		r.Retry = retriesOf(cfg.Errors)
	}
	return r, r.checkPatterns()
}

func (r Rules) checkPatterns() error {
	byBlock := map[string][]string{}
	for _, h := range r.Hooks {
		byBlock[h.Title()] = h.OnErrors
	}
	for _, rule := range r.Retry {
		byBlock[fmt.Sprintf("retry %q", rule.Name)] = rule.Patterns
	}
	for _, rule := range r.Ignore {
		byBlock[fmt.Sprintf("ignore %q", rule.Name)] = rule.Patterns
	}
	for block, patterns := range byBlock {
		for _, pattern := range patterns {
			if _, err := regexp.Compile(strings.TrimPrefix(pattern, "!")); err != nil {
				return fmt.Errorf("%s: %w", block, err)
			}
		}
	}
	return nil
}
