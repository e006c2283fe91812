package repository

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/mcpenv/mcpenv/internal/git"
)

// longHistory is how many commits History lists, and Revision searches before it fetches them all.
const longHistory = 1000

// At returns the repository for another ref. The two share their commits.
func (r *Repository) At(ref string) (*Repository, error) {
	if ref == "" || ref == r.source.Ref {
		return r, nil
	}
	other := *r
	other.source.Ref = ref
	other.tip = fmt.Sprintf("refs/mcpenv/%x", sha256.Sum256([]byte(ref)))
	return &other, other.source.validate()
}

// History lists a fetched commit of the ref and its recent ancestors, newest
// first. If they cannot be fetched, it lists those at hand beside the error.
func (r *Repository) History(ctx context.Context, commit string) (commits []string, err error) {
	err = r.exclusively(ctx, func() error {
		if r.depths[r.tip] >= longHistory {
			return nil
		}
		return r.loggedIn(ctx, func(ctx context.Context, remote *remote) error {
			return r.deepen(ctx, remote, longHistory)
		})
	})
	listing, listErr := r.git.Line(ctx, "rev-list", "--max-count="+strconv.Itoa(longHistory), commit, "--")
	if listErr != nil {
		return nil, listErr
	}
	return strings.Fields(listing), err
}

// Revision returns the commit that steps, such as ~2, lead to from a commit of
// the ref, whose name may be shortened. It fetches the history that this
// takes, and returns "" if the ref has no such commit.
func (r *Repository) Revision(ctx context.Context, from, steps string) (commit string, err error) {
	commit, err = r.revisionAtHand(ctx, from, steps)
	if commit != "" || err != nil {
		return commit, err
	}
	err = r.withRemote(ctx, func(ctx context.Context, remote *remote) error {
		for _, depth := range []int{longHistory, wholeHistory} {
			if err := r.deepen(ctx, remote, depth); err != nil {
				return err
			}
			commit, err = r.revisionAtHand(ctx, from, steps)
			if commit != "" || err != nil {
				return err
			}
		}
		return nil
	})
	return commit, err
}

func (r *Repository) revisionAtHand(ctx context.Context, from, steps string) (string, error) {
	commit, err := r.git.Line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", from+steps+"^{commit}")
	if err == nil {
		// Another ref may have brought the commit before this one was ever fetched.
		err = r.git.Run(ctx, "rev-parse", "--verify", "--quiet", r.tip)
	}
	if err == nil {
		err = r.git.Run(ctx, "merge-base", "--is-ancestor", commit, r.tip)
	}
	if git.AnsweredNo(err) {
		return "", nil
	}
	return commit, err
}

// deepen brings the tip up to date, with at least depth commits of its history.
func (r *Repository) deepen(ctx context.Context, remote *remote, depth int) error {
	name, _, err := r.fetchTip(ctx, remote)
	if err != nil || r.depths[r.tip] >= depth {
		return err
	}
	return r.fetch(ctx, remote, name, depth)
}

// Tree returns the tree of a fetched commit.
func (r *Repository) Tree(ctx context.Context, commit string) (string, error) {
	return r.git.Line(ctx, "rev-parse", "--verify", commit+"^{tree}")
}

// Changed lists the files that differ between two commits or trees, each of this repository or of its checkout.
func (r *Repository) Changed(ctx context.Context, checkout, from, to string) ([]string, error) {
	both := r.git.WithVariables("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + filepath.Join(checkout, ".git", "objects"))
	return both.Changed(ctx, from, to)
}
