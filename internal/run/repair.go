package run

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/run/address"
)

// maxAddresses bounds each list of a request's Repair.
const maxAddresses = 100

// Repair is how a plan departs from making all of the configuration real.
type Repair struct {
	// Target and Replace are addresses, as OpenTofu's options of those names take them.
	Target  []string `json:"target,omitempty"`
	Replace []string `json:"replace,omitempty"`
	// RefreshOnly plans only to record in the state what has changed outside.
	RefreshOnly bool `json:"refresh_only,omitempty"`
}

// Scope is the Repair that a unit was planned with, be it from the request or from extra_arguments.
type Scope struct {
	Repair
	// Exclude are the addresses of OpenTofu's -exclude, which only extra_arguments can give.
	Exclude []string `json:"exclude,omitempty"`
}

// Partial reports whether applying such a plan may leave a part of the configuration unapplied.
func (r Repair) Partial() bool { return len(r.Target) > 0 || r.RefreshOnly }

// Partial is that of the Repair, or of what is excluded.
func (s Scope) Partial() bool { return s.Repair.Partial() || len(s.Exclude) > 0 }

// Options spells the repair for OpenTofu's plan.
func (r Repair) Options() []string {
	var options []string
	for _, target := range r.Target {
		options = append(options, "-target="+target)
	}
	for _, instance := range r.Replace {
		options = append(options, "-replace="+instance)
	}
	if r.RefreshOnly {
		options = append(options, "-refresh-only")
	}
	return options
}

// Describe gives a sentence for each way in which the plan is unusual.
func (s Scope) Describe() []string {
	var sentences []string
	if len(s.Target) > 0 {
		sentences = append(sentences, "TARGETED: only "+strings.Join(s.Target, ", ")+", with what that requires, is planned; other changes stay unapplied")
	}
	if len(s.Exclude) > 0 {
		sentences = append(sentences, "EXCLUDED: "+strings.Join(s.Exclude, ", ")+", with what requires that, is not planned")
	}
	if len(s.Replace) > 0 {
		sentences = append(sentences, "REPLACED ON REQUEST: "+strings.Join(s.Replace, ", "))
	}
	if s.RefreshOnly {
		sentences = append(sentences, "REFRESH ONLY: the state takes on what has changed outside; no resource is changed")
	}
	return sentences
}

// Proposes reports whether the run answers with files for the repository.
func (r Request) Proposes() bool { return r.GenerateConfig || r.Upgrade }

// CheckRepair refuses addresses that are malformed, and options that do not go together.
func (r Request) CheckRepair() error {
	switch {
	case len(r.Target) > maxAddresses || len(r.Replace) > maxAddresses:
		return fmt.Errorf("target and replace take at most %d addresses each; name a module, or make several runs", maxAddresses)
	case r.RefreshOnly && len(r.Replace) > 0:
		return errors.New("refresh_only changes no resource, so it cannot replace one; make two runs")
	case r.RefreshOnly && r.GenerateConfig:
		return errors.New("refresh_only imports nothing, so it generates no configuration; make two runs")
	case r.Operation == Destroy && (r.RefreshOnly || len(r.Replace) > 0):
		return errors.New("destroy takes target, but neither replace nor refresh_only; use apply for those")
	case r.Operation != Plan && r.Proposes():
		return errors.New("generate_config and upgrade are for plan; commit the files that it gives, then apply")
	}
	for _, text := range slices.Concat(r.Target, r.Replace) {
		if err := address.Check(text); err != nil {
			return err
		}
	}
	return nil
}
