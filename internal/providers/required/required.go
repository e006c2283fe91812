// Package required finds the providers that an estate's modules require, without starting OpenTofu.
package required

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/download"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
)

const (
	// MaxProviders bounds the providers of one estate.
	MaxProviders = 64
	// remoteLifetime is how long what a downloaded module requires is remembered.
	remoteLifetime = 15 * time.Minute
)

// Finder remembers what downloaded modules require. The zero value is ready for use.
type Finder struct {
	mu      sync.Mutex
	remote  map[download.Address]*tree
	expires time.Time
}

// tree is a module with the local modules that it calls, at any depth.
type tree struct {
	root   *module
	called []*module
}

// search is one look at an estate.
type search struct {
	*Finder
	ev *terragrunt.Evaluator
	// dirs and generated hold what was parsed, since many units share a module and a generate block.
	dirs      map[string]*module
	generated map[terragrunt.Generate]*module
}

// Providers lists what the units under root require, sorted by source. Where units
// disagree on a version, a locked one wins, then the commonest, then the newest.
// A root without units is read as a module. What could not be read is noted at the gate.
func (f *Finder) Providers(ctx context.Context, ev *terragrunt.Evaluator, root string) ([]run.Provider, error) {
	found, err := estate.Discover(ctx, ev, estate.Query{Root: root, WorkingDir: root, Hidden: true, PathsOnly: true})
	if err != nil {
		return nil, err
	}
	units := found.Units
	if len(units) == 0 {
		units = []*estate.Unit{{Path: ".", Dir: root}}
	}
	s := &search{Finder: f, ev: ev, dirs: map[string]*module{}, generated: map[terragrunt.Generate]*module{}}
	votes := map[string][]run.Provider{}
	for _, u := range units {
		providers, err := s.ofUnit(ctx, u)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			ev.Gate().Degrade("providers of unit %q may be missing: %s", u.Path, ev.Gate().Mask(err.Error()))
		}
		for _, p := range providers {
			votes[p.Source] = append(votes[p.Source], p)
		}
	}
	if len(votes) > MaxProviders {
		return nil, fmt.Errorf("the units require %d providers, and the limit is %d; serve a narrower directory", len(votes), MaxProviders)
	}
	var chosen []run.Provider
	for _, source := range slices.Sorted(maps.Keys(votes)) {
		chosen = append(chosen, elect(ev.Gate(), votes[source]))
	}
	return chosen, nil
}

func elect(gate *capability.Gate, votes []run.Provider) run.Provider {
	counts, locked := map[string]int{}, map[string]bool{}
	for _, p := range votes {
		counts[p.String()]++
		locked[p.Version] = true
	}
	winner := slices.MaxFunc(votes, func(a, b run.Provider) int {
		// A provider that is not locked has no version, and loses.
		if order := cmp.Or(min(len(a.Version), 1)-min(len(b.Version), 1), counts[a.String()]-counts[b.String()]); order != 0 {
			return order
		}
		first, firstErr := version.NewVersion(a.Version)
		second, secondErr := version.NewVersion(b.Version)
		if firstErr != nil || secondErr != nil {
			return strings.Compare(a.String(), b.String())
		}
		return first.Compare(second)
	})
	if delete(locked, ""); len(locked) > 1 {
		gate.Degrade("the units lock %s at %s; this answer is for %s", winner.Source, strings.Join(slices.Sorted(maps.Keys(locked)), " and "), winner.Version)
	}
	return winner
}

// ofUnit returns what it found, also with an error.
func (s *search) ofUnit(ctx context.Context, u *estate.Unit) ([]run.Provider, error) {
	var sketch terragrunt.Sketch
	var sketchErr error
	if u.ConfigPath != "" {
		sketch, sketchErr = s.ev.Sketch(ctx, u.ConfigPath)
	}
	own, ownErr := s.local(u.Dir)
	source, sourceErr := s.source(ctx, u.Dir, sketch.Source, len(own.root.locked) > 0)

	root := newModule()
	root.add(source.root)
	root.add(own.root)
	for _, block := range sketch.Generate {
		root.add(s.generatedBy(block))
	}
	constraints := map[string][]string{}
	for _, m := range slices.Concat([]*module{root}, source.called, own.called) {
		m.constrain(constraints)
	}
	providers := slices.Collect(maps.Values(root.locked))
	for source, all := range constraints {
		if _, locked := root.locked[source]; !locked {
			providers = append(providers, run.Provider{Source: source, Constraint: joinConstraints(all)})
		}
	}
	return providers, errors.Join(sketchErr, ownErr, sourceErr)
}

func (s *search) generatedBy(block terragrunt.Generate) *module {
	if s.generated[block] == nil {
		s.generated[block] = newModule()
		if !block.Disable && codeFile.MatchString(block.Path) {
			_ = s.generated[block].read(block.Path, []byte(block.Contents)) // a plan says what is wrong with it
		}
	}
	return s.generated[block]
}

// source reads a unit's terraform.source. A lock file already lists what a download would tell.
func (s *search) source(ctx context.Context, unitDir, source string, locked bool) (*tree, error) {
	address, err := terragrunt.UnitSource(unitDir, source)
	switch {
	case err != nil || source == "" || locked && !address.Local():
		return &tree{root: newModule()}, err
	case address.Local():
		return s.local(filepath.Join(address.Root, address.Subdir))
	}
	s.mu.Lock()
	if time.Now().After(s.expires) {
		s.remote, s.expires = map[download.Address]*tree{}, time.Now().Add(remoteLifetime)
	}
	t := s.remote[address]
	s.mu.Unlock()
	if t != nil {
		return t, nil
	}
	if t, err = s.download(ctx, address); err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.remote[address] = t
	}
	return t, err
}
