package terragrunt

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// IsLeftover reports whether the file of a unit or stack is on disk only because a stack once generated it.
func (e *Evaluator) IsLeftover(ctx context.Context, configPath string) bool {
	if e.opts.OnDiskOnly {
		return false
	}
	dir := filepath.Dir(configPath)
	outermost, err := e.StackAbove(ctx, dir)
	if err != nil {
		return false // A broken stack may still declare it.
	}
	if f, _ := e.view.file(configPath); f != nil && outermost != "" {
		return e.IsLeftover(ctx, outermost)
	}
	const separator = string(filepath.Separator)
	stackDir, _, inGeneratedDir := strings.Cut(dir, separator+GeneratedDir+separator)
	if inGeneratedDir {
		return e.view.isFile(filepath.Join(stackDir, StackFile)) || e.wasGeneratedAt(dir)
	}
	// With no_dot_terragrunt_stack, only its manifest tells it from a unit that someone wrote.
	return e.view.hasComponents() && e.wasGeneratedAt(dir)
}

// wasGeneratedAt is false for a generated unit that has been moved, since a manifest holds absolute paths.
func (e *Evaluator) wasGeneratedAt(dir string) bool {
	manifest := filepath.Join(dir, manifestFile)
	if !exists(manifest) {
		return false
	}
	content, _ := e.ReadFile(manifest) // What cannot be read lists nothing.
	return slices.ContainsFunc(DecodeManifest(content), func(entry ManifestEntry) bool { return capability.Within(dir, entry.Path) })
}
