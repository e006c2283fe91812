package tools

import (
	"fmt"

	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
)

const maxUntouchedFiles = 50

// untouchedFiles is embedded in the result of a tool that takes git ranges.
type untouchedFiles struct {
	UntouchedFiles     []string `json:"untouched_files,omitempty" jsonschema:"Files that differ in a git range and that no unit under working_dir rests on, from the repository's top."`
	UntouchedTruncated string   `json:"untouched_truncated,omitempty" jsonschema:"How many of those were left out."`
}

func listUntouched(files []string) untouchedFiles {
	shown := min(maxUntouchedFiles, countFitting(files, pageBytes/10))
	list := untouchedFiles{UntouchedFiles: files[:shown]}
	if shown < len(files) {
		list.UntouchedTruncated = fmt.Sprintf("the first %d of %d; narrow the git range to see the others", shown, len(files))
	}
	return list
}

func selectedBecause(ws *Workspace, u *estate.Unit) []string {
	var reasons []string
	for _, reason := range u.Why {
		reasons = append(reasons, maskedText(ws, reason))
	}
	return reasons
}
