package scaffold

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/download"
)

// parseSource reads a source as a unit's is read, and resolves a local one against base.
func parseSource(base, source string) (download.Address, error) {
	source = strings.TrimSpace(source)
	if source == "" {
		return download.Address{}, errors.New("it is empty: give a directory or an address")
	}
	// A password with / or ? in it would be taken for a part of the path, and shown.
	_, rest, _ := strings.Cut(source, "://")
	hasLogin := strings.Contains(rest, "@") && !strings.Contains(source, "ssh://")
	if hasLogin {
		if _, err := url.Parse("//" + rest); err != nil {
			return download.Address{}, errors.New("it is not a valid URL: percent-encode the special characters in its login")
		}
	}
	return terragrunt.UnitSource(base, source)
}

// open makes a source readable. ref is for a git source that has none.
func (s *Scaffolder) open(ctx context.Context, a download.Address, ref string) (*tree, error) {
	if a.Local() {
		return s.openLocal(a)
	}
	gate := s.Evaluator.Gate()
	a, err := pin(ctx, gate, a, ref)
	if err != nil {
		return nil, err
	}
	top, err := download.Fetch(ctx, gate, a)
	if err != nil {
		return nil, err
	}
	dir, err := download.Subdir(top, a.Subdir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", publicAddress(a), err)
	}
	subdir, err := filepath.Rel(top, dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	return &tree{root: root, dir: subdir, address: publicAddress(a)}, nil
}

// pin gives a git source without a ref the one given, or else its newest release, if it has one.
func pin(ctx context.Context, gate *capability.Gate, a download.Address, ref string) (download.Address, error) {
	public := publicAddress(a)
	if !public.isGit() || public.ref() != "" {
		return a, nil
	}
	if ref == "" {
		newest, err := download.NewestRelease(ctx, gate, a)
		if err != nil || newest == "" {
			return a, err
		}
		ref = newest
	}
	a.Query = strings.TrimPrefix(a.Query+"&ref="+url.QueryEscape(ref), "&")
	return a, nil
}

func (s *Scaffolder) openLocal(a download.Address) (*tree, error) {
	if s.Confined {
		if err := s.Evaluator.Gate().CheckRead(a.Root); err != nil {
			return nil, err
		}
	}
	t := &tree{dir: a.Subdir, address: publicAddress(a)}
	top, err := filepath.EvalSymlinks(a.Root)
	if err == nil {
		t.root, err = os.OpenRoot(top)
	}
	if err != nil {
		return nil, fmt.Errorf("there is no directory %s: give a local one, or an address such as git::https://host/repo.git//dir", a.Root)
	}
	return t, nil
}

// openNamed opens what the caller or the catalog block names.
func (s *Scaffolder) openNamed(ctx context.Context, base, source, ref string) (*tree, error) {
	a, err := parseSource(base, source)
	if err != nil {
		return nil, err
	}
	return s.open(ctx, a, ref)
}

// writtenSource returns the terraform.source of a unit made from t.
func (s *Scaffolder) writtenSource(t *tree, req Request, opts options) string {
	a, gate := t.address, s.Evaluator.Gate()
	if a.stripped {
		gate.Degrade("the unit's source is written without the credentials in its address: %s", gate.LoginRemedy())
	}
	if a.isGit() && a.ref() == "" {
		gate.Degrade("%s has no release tag, so the unit follows its default branch: set Ref in vars to pin it", a.root)
	}
	// A path within the repository must hold in every other checkout too.
	workTree := capability.WorkTree(req.OutputDir)
	inSameRepository := workTree != "" && capability.Within(workTree, t.root.Name())
	givenAsRelative := !filepath.IsAbs(strings.TrimSpace(req.Source))
	if s.Confined || givenAsRelative || inSameRepository {
		a = a.relativeTo(req.OutputDir)
	}
	return a.withTransport(opts.urlType, opts.sshUser).String()
}
