package scaffold

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt/download"
	"github.com/mcpenv/mcpenv/internal/terragrunt/scaffold/boilerplate"
)

const (
	maxCatalogDirs     = 100_000
	maxParallelFetches = 4
	maxReadmeBytes     = 256 << 10
)

// Component is something to scaffold from.
type Component struct {
	Kind               Kind
	Title, Description string
	// Source is the repository or local directory, and Dir the slash path in it.
	Source, Dir string
	// Version is the git ref that was read, and URL a page for people. Either may be "".
	Version, URL string
	// Address serves as Request.Source.
	Address string
	Tags    []string
	Doc     string
}

// UnitSource is the terraform.source of the unit in Dir.
type UnitSource struct{ Dir, Source string }

// Failure is why a source is not listed, or not in full.
type Failure struct {
	Source string
	Err    error
}

// Catalog lists the components of the catalog block's sources, then those of the git repositories among unitSources.
func (s *Scaffolder) Catalog(ctx context.Context, unitSources []UnitSource) ([]Component, []Failure) {
	sources, failures := s.listedSources(ctx)
	sources = withRepositories(sources, unitSources)

	found, errs := make([][]Component, len(sources)), make([]error, len(sources))
	var group errgroup.Group
	group.SetLimit(maxParallelFetches)
	for i, a := range sources {
		group.Go(func() error {
			found[i], errs[i] = s.list(ctx, a)
			return nil
		})
	}
	_ = group.Wait() // each source keeps its own error
	for i, err := range errs {
		if err != nil {
			failures = append(failures, Failure{Source: publicAddress(sources[i]).String(), Err: err})
		}
		if refusal, ok := errors.AsType[*capability.Refusal](err); ok {
			s.Evaluator.Gate().Degrade("components are missing: %v", refusal)
		}
	}
	return slices.Concat(found...), failures
}

// listedSources returns the sources of the catalog block, once each.
func (s *Scaffolder) listedSources(ctx context.Context) ([]download.Address, []Failure) {
	var failures []Failure
	block, err := s.Evaluator.Catalog(ctx, s.WorkingDir)
	if err != nil || block.URLsErr != nil {
		failures = append(failures, Failure{Source: "the catalog block", Err: errors.Join(err, block.URLsErr)})
	}
	var sources []download.Address
	for i, text := range block.URLs {
		a, err := parseSource(block.Dir, text)
		if err != nil {
			failures = append(failures, Failure{Source: fmt.Sprintf("catalog.urls[%d]", i), Err: err})
		} else if !slices.Contains(sources, a) {
			sources = append(sources, a)
		}
	}
	return sources, failures
}

// withRepositories adds the whole of each git repository that a unit uses, unless it is listed already.
func withRepositories(sources []download.Address, unitSources []UnitSource) []download.Address {
	listed := map[string]bool{}
	for _, a := range sources {
		listed[publicAddress(a).repository()] = true
	}
	for _, u := range unitSources {
		a, err := parseSource(u.Dir, u.Source)
		public := publicAddress(a)
		if err == nil && public.isGit() && !listed[public.repository()] {
			listed[public.repository()] = true
			sources = append(sources, download.Address{Root: a.Root, Subdir: "."})
		}
	}
	return sources
}

func (s *Scaffolder) list(ctx context.Context, a download.Address) ([]Component, error) {
	t, err := s.open(ctx, a, "")
	if err != nil {
		return nil, err
	}
	defer t.root.Close()
	rules, err := readIgnoreRules(t)
	if err != nil {
		return nil, err
	}
	var components []Component
	for pending, visited := []string{t.dir}, 0; len(pending) > 0 && ctx.Err() == nil; visited++ {
		if visited == maxCatalogDirs {
			return nil, fmt.Errorf("the limit is %d directories in a catalog: name a directory after //", maxCatalogDirs)
		}
		dir := pending[0]
		pending = pending[1:]
		entries, err := t.entries(dir)
		if err != nil {
			return components, err
		}
		if kind := kindOf(entries); kind != "" && !rules.ignores(dir) {
			components = append(components, s.component(t, dir, kind, entries))
		}
		if has(entries, boilerplate.ConfigFile) {
			// What lies in a template is not yet a module or a unit.
			continue
		}
		for _, entry := range entries {
			if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				pending = append(pending, path.Join(dir, entry.Name()))
			}
		}
	}
	slices.SortFunc(components, func(a, b Component) int { return strings.Compare(a.Dir, b.Dir) })
	return components, ctx.Err()
}

func (s *Scaffolder) component(t *tree, dir string, kind Kind, entries []fs.DirEntry) Component {
	a := t.address
	a.subdir = dir
	if s.Confined {
		// The checkout's path changes with each commit and patch.
		a = a.relativeTo(s.WorkingDir)
	}
	c := Component{
		Kind:    kind,
		Title:   strings.TrimSuffix(path.Base(path.Join(t.address.root, dir)), ".git"),
		Source:  a.root,
		Dir:     dir,
		Version: a.ref(),
		URL:     a.page(),
		Address: a.String(),
	}
	i := slices.IndexFunc(entries, func(e fs.DirEntry) bool {
		return strings.EqualFold(e.Name(), "README.md") || strings.EqualFold(e.Name(), "README.adoc")
	})
	if i >= 0 {
		readme, err := t.read(path.Join(dir, entries[i].Name()))
		if err == nil {
			err = c.describe(plainText(readme.Content[:min(len(readme.Content), maxReadmeBytes)]))
		}
		if err != nil {
			s.Evaluator.Gate().Degrade("the %s of %s was not read in full: %v", entries[i].Name(), c.Address, err)
		}
	}
	return c
}
