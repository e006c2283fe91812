package tools

import (
	"context"

	"github.com/hashicorp/hcl/v2"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/modulecheck"
)

// checkModules places a finding in a stack's copy of a file at the original, so that all copies share it.
func checkModules(ctx context.Context, ws *Workspace, ev *terragrunt.Evaluator, selection modulecheck.Selection) hcl.Diagnostics {
	diags := modulecheck.Check(ctx, ev, selection)
	for _, d := range diags {
		if original := ev.CopiedFrom(d.Subject.Filename); original != "" && capability.Within(ws.Root, original) {
			d.Subject.Filename = original
		}
	}
	return diags
}
