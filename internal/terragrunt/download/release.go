package download

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/hashicorp/go-version"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// releaseTag matches a line of ls-remote that names a version with no prerelease part.
var releaseTag = regexp.MustCompile(`(?m)\trefs/tags/(v?\d+\.\d+(?:\.\d+)?(?:\+[\w.-]+)?)$`)

// NewestRelease returns the tag of a git source's highest version that is no prerelease, or "" if there is none.
func NewestRelease(ctx context.Context, gate *capability.Gate, a Address) (string, error) {
	kind, u, err := a.locate()
	if err != nil {
		return "", err
	}
	concealLogin(gate.Masker, u)
	if err := permit(ctx, gate, kind, u, "downloading "+a.String()); err != nil {
		return "", err
	}
	_, tags, err := onceWithinLimits(ctx, gate, "tags of "+u.String(), func(ctx context.Context, dir string) (string, error) {
		r, err := newWorkTree(ctx, gate, *u, filepath.Join(dir, treeName))
		if err != nil {
			return "", err
		}
		return r.output(ctx, "ls-remote", "--tags", "--refs", "--", "origin")
	})
	if err != nil {
		return "", fmt.Errorf("list the tags of %s: %w; check the address, and if the repository is private, %s",
			a, err, gate.LoginRemedy())
	}
	return newestTag(tags), nil
}

// newestTag picks the highest release from the output of ls-remote.
func newestTag(tags string) string {
	var newest *version.Version
	for _, tag := range releaseTag.FindAllStringSubmatch(tags, -1) {
		v, err := version.NewVersion(tag[1])
		if err != nil {
			continue
		}
		// Of v1.2 and v1.2.0, the later line has the tag that does not move.
		if newest == nil || v.GreaterThanOrEqual(newest) {
			newest = v
		}
	}
	if newest == nil {
		return ""
	}
	return newest.Original()
}
