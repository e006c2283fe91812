package runner

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/unitlog"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// finalError is a failure that no later round could lift.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// refuseApply makes a refusal, if there is one, the failure of a run that changes things.
// A Plan run goes on, and notes that its plan of the unit may not be applied.
func (p *planner) refuseApply(u *plannedUnit, refusal error) error {
	if refusal == nil {
		return nil
	}
	if changesThings(p.command()) {
		return finalError{refusal}
	}
	u.Unappliable = cmp.Or(u.Unappliable, p.Gate.Mask(refusal.Error()))
	return nil
}

var (
	// mistake matches the errors that are about a module's text, whatever its variables.
	mistake = regexp.MustCompile(`(?m)^Error: (Reference to undeclared .*|Unsupported (argument|block type)|Argument or block definition required|` +
		`Invalid (expression|resource type|data source|block definition|character)|Duplicate \w+ (declaration|definition|"\w+" configuration)|` +
		`Call to unknown function|Unclosed configuration block|Unterminated template string|Missing newline after .*)\n\n  on (.+?) line \d`)
	// absence matches what backends and providers say of something that does not exist yet.
	absence    = regexp.MustCompile(`(?i)not\s*found|no\s*such\s*(bucket|host)|does(n't|\s+not)\s+exist|connection\s+refused|no\s+matches\s+for`)
	failedHook = regexp.MustCompile(`^(before|after)_hook "`)
	// declares matches generated code that others can refer to.
	declares = regexp.MustCompile(`(?m)^\s*(locals|variable|resource|data|module)\b`)
)

// isExcusable reports whether applying other units could make a failed plan succeed.
// It notes what the failure shows that the unit looks up.
func (p *planner) isExcusable(ctx context.Context, u *plannedUnit, cfg *terragrunt.Config, err error) bool {
	if err == nil || isFinal(err) {
		return false
	}
	if _, ignored := errors.AsType[*workdir.IgnoredError](err); ignored && u.Deferred == "" {
		return false
	}
	if failure, ok := errors.AsType[*unitlog.ProgramError](err); ok {
		printed := failure.Printed()
		if hasMistake(printed, cfg) || p.lacksVariable(ctx, u, cfg, printed) {
			return false
		}
		if failedHook.MatchString(failure.Error()) || absence.MatchString(printed) {
			u.Lookups.Resources = true
		}
	}
	if p.request.Operation != run.Plan {
		return true
	}
	// To the tool plan, a failure on mocks is a finding, unless the plan was only a preview.
	isPreview := u.Missing != nil
	mayHaveFailedOnLookup := u.Lookups.Any() && firstMocked(u.Consumed) == nil
	return isPreview || mayHaveFailedOnLookup
}

func isFinal(err error) bool {
	_, refused := errors.AsType[*capability.Refusal](err)
	_, final := errors.AsType[finalError](err)
	return refused || final || tofu.Killed(err)
}

var unsetVariable = regexp.MustCompile(`Error: No value for required variable\n\n.*\n.*variable "([\w-]+)"`)

// lacksVariable reports whether the plan failed for want of a variable that nothing could come to set.
func (p *planner) lacksVariable(ctx context.Context, u *plannedUnit, cfg *terragrunt.Config, printed string) bool {
	match := unsetVariable.FindStringSubmatch(printed)
	if match == nil || u.Lookups.Files || u.Lookups.Resources {
		return false
	}
	generatesVariables := slices.ContainsFunc(cfg.Generate, func(block terragrunt.Generate) bool {
		return strings.Contains(block.Path, ".tfvars")
	})
	return !generatesVariables && p.loader.Evaluator.LacksInput(ctx, cfg.Path, match[1])
}

// hasMistake reports whether the plan failed on the module's text.
// It is false where generated code rests on outputs, which may then be what the mistake comes from.
func hasMistake(printed string, cfg *terragrunt.Config) bool {
	for _, match := range mistake.FindAllStringSubmatch(printed, -1) {
		summary, file := match[1], match[len(match)-1]
		if len(cfg.Consumed) == 0 || !mayComeFromGenerated(summary, file, cfg.Generate) {
			return true
		}
	}
	return false
}

func mayComeFromGenerated(summary, file string, blocks []terragrunt.Generate) bool {
	isUndeclared := strings.HasPrefix(summary, "Reference to undeclared")
	for _, block := range blocks {
		mayLackDeclaration := isUndeclared && declares.MatchString(block.Contents)
		if block.Path == file || mayLackDeclaration {
			return true
		}
	}
	return false
}
