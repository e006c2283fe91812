package review

import (
	"context"
	"errors"
	"strings"

	"github.com/mcpenv/mcpenv/internal/run"
)

// Patch returns the run's patch, or "" if it has none.
func (r *Review) Patch(ctx context.Context) (string, error) {
	if r.Run.Spec.PatchDigest == "" {
		return "", nil
	}
	data, err := r.artifact(ctx, run.FirstPlan, run.PatchArtifact)
	if err != nil {
		return "", err
	}
	if run.PatchDigest(data) != r.Run.Spec.PatchDigest {
		return "", errors.New("it does not match spec.patchDigest, so it was altered")
	}
	return string(data), nil
}

// patchText returns the patch for a terminal, or why it is not shown. A patched run is never applied, so no decision rests on it.
func (r *Review) patchText(ctx context.Context) string {
	patch, err := r.Patch(ctx)
	if err != nil {
		return "\nThe patch is not shown: " + run.Printable(err.Error()) + ".\n"
	}
	if patch == "" {
		return ""
	}
	var text strings.Builder
	text.WriteString("\n")
	for line := range strings.Lines(patch) {
		text.WriteString("  | " + run.Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return text.String()
}
