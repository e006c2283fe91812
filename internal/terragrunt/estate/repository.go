package estate

import (
	"context"
	"fmt"
	"regexp"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// readOnly keeps git from refreshing the user's index on the side.
const readOnly = "GIT_OPTIONAL_LOCKS=0"

// repository is the user's, and is only read.
type repository struct {
	gate *capability.Gate
	top  string
}

// changed is the repository's capability.History.
func (repo repository) changed(ctx context.Context, from, to string) ([]string, error) {
	from, err := repo.commit(ctx, from)
	if err != nil {
		return nil, err
	}
	to, err = repo.commit(ctx, to)
	if err != nil {
		return nil, err
	}
	// As in Terragrunt, and unlike git's own three dots, the two commits are compared with no merge base.
	return repo.gate.Git(repo.top).WithVariables(readOnly).Changed(ctx, from, to)
}

var objectName = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

// commit returns the object name of ref. Only that goes into later commands.
func (repo repository) commit(ctx context.Context, ref string) (string, error) {
	git := repo.gate.Git(repo.top).WithVariables(readOnly)
	shallow, err := git.Line(ctx, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return "", err
	}
	name, err := git.Line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	switch {
	case err == nil && objectName.MatchString(name):
		return name, nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case shallow == "true":
		return "", fmt.Errorf("%q names no commit in this shallow clone: "+
			"fetch its history (git fetch --unshallow), or select the units by path", ref)
	}
	return "", fmt.Errorf("%q names no commit: fetch it, or give a branch, tag or commit that this repository has", ref)
}
