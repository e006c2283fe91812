package module_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/internal/module"
)

func TestABlockReplacesOnlyTheFilesThatItsRuleAllows(t *testing.T) {
	own := module.Generated("# Written by hand.")
	signed := module.ContentOf(terragrunt.Generate{CommentPrefix: "# "})
	writing := func(rule string) terragrunt.Generate { return terragrunt.Generate{Path: "a.tf", IfExists: rule} }
	removing := terragrunt.Generate{Path: "a.tf", IfExists: "overwrite", Disable: true, IfDisabled: "remove_terragrunt"}
	const due, leftAlone = "true <nil>", "false a.tf exists and was not generated"
	for claim, c := range map[string]struct {
		block    terragrunt.Generate
		existing module.File
		want     string
	}{
		"an absent file is written":        {writing("error"), nil, due},
		"overwrite takes any file":         {writing("overwrite"), own, due},
		"skip leaves any file":             {writing("skip"), signed, "false <nil>"},
		"error refuses any file":           {writing("error"), signed, "false a.tf exists and if_exists"},
		"a signed file is overwritten":     {writing("overwrite_terragrunt"), signed, due},
		"a user's file is not overwritten": {writing("overwrite_terragrunt"), own, leftAlone},
		"a signed file is removed":         {removing, signed, due},
		"a user's file is not removed":     {removing, own, leftAlone},
		"a signature further down is none": {removing, module.Generated("\n" + string(signed)), leftAlone},
	} {
		if got := fmt.Sprint(module.IsDue(c.block, c.existing)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", claim, got, c.want)
		}
	}
}
