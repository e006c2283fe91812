package review

import (
	"context"
	"strings"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
)

// patchText returns the run's patch for a terminal, or why it is not shown. A patched run is never applied, so no decision rests on it.
func (r *Review) patchText(ctx context.Context) string {
	if r.Run.Spec.PatchDigest == "" {
		return ""
	}
	data, err := r.fetch(ctx, protocol.ArtifactPath(r.Run.Name, run.FirstPlan, run.PatchArtifact))
	switch {
	case err != nil:
		return "\nThe patch is not shown: " + run.Printable(err.Error()) + "\n"
	case run.PatchDigest(data) != r.Run.Spec.PatchDigest:
		return "\nThe patch is not shown: it does not match spec.patchDigest, so it was altered.\n"
	}
	var text strings.Builder
	text.WriteString("\n")
	for line := range strings.Lines(string(data)) {
		text.WriteString("  | " + run.Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return text.String()
}
