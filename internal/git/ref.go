package git

import (
	"context"
	"regexp"
)

var refSyntax = regexp.MustCompile(`^-|[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{`)

// IsPlainRef reports whether git reads ref as a name, and not as an option, a refspec, a pattern or a revision.
func IsPlainRef(ref string) bool { return !refSyntax.MatchString(ref) }

// Changed lists the files that differ between two commits or trees, which are given by their object names.
// A file that moved is listed under both names.
func (r Runner) Changed(ctx context.Context, from, to string) ([]string, error) {
	return r.List(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", from, to, "--")
}
