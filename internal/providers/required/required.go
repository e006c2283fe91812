// Package required finds the providers that an estate's modules require, without starting OpenTofu.
package required

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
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

// search is one look at an estate.
type search struct {
	*Finder
	ev *terragrunt.Evaluator
	// dirs and generated hold what was parsed, since many units share a module and a generate block.
	dirs      map[string]*requirements
	generated map[terragrunt.Generate]*requirements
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
	s := &search{Finder: f, ev: ev, dirs: map[string]*requirements{}, generated: map[terragrunt.Generate]*requirements{}}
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

// ofUnit returns what it found, also with an error.
func (s *search) ofUnit(ctx context.Context, u *estate.Unit) ([]run.Provider, error) {
	var sketch terragrunt.Sketch
	var sketchErr error
	if u.ConfigPath != "" {
		sketch, sketchErr = s.ev.Sketch(ctx, u.ConfigPath)
	}
	own, ownErr := s.local(u.Dir)
	source, sourceErr := s.source(ctx, u.Dir, sketch.Source, len(own.root.locked) > 0)

	root := newRequirements()
	root.overlay(source.root)
	root.overlay(own.root)
	for _, block := range sketch.Generate {
		root.overlay(s.generatedBy(block))
	}
	constraints := map[string][]string{}
	for _, m := range slices.Concat([]*requirements{root}, source.called, own.called) {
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

func (s *search) generatedBy(block terragrunt.Generate) *requirements {
	if s.generated[block] == nil {
		s.generated[block] = requirementsOf(generatedCode(block))
	}
	return s.generated[block]
}

// generatedCode returns no file for a block whose contents do not parse: a plan says what is wrong with it.
func generatedCode(block terragrunt.Generate) module.Files {
	isAboveModule := strings.HasPrefix(filepath.ToSlash(filepath.Clean(block.Path)), "../")
	if block.Disable || isAboveModule || !module.IsCode(block.Path) {
		return nil
	}
	file, diags := terragrunt.Parse(block.Path, []byte(block.Contents))
	if diags != nil {
		return nil
	}
	return module.Files{file}
}

// source reads a unit's terraform.source. A lock file already lists what a download would tell.
func (s *search) source(ctx context.Context, unitDir, source string, locked bool) (*tree, error) {
	address, err := terragrunt.UnitSource(unitDir, source)
	switch {
	case err != nil || source == "":
		return emptyTree(), err
	case address.Local():
		return s.local(filepath.Join(address.Root, address.Subdir))
	case locked:
		return emptyTree(), nil
	}
	if remembered := s.recall(address); remembered != nil {
		return remembered, nil
	}
	downloaded, err := s.download(ctx, address)
	if err == nil {
		s.remember(address, downloaded)
	}
	return downloaded, err
}

// recall returns what a download required, or nil. All downloads are forgotten together when their time is up.
func (f *Finder) recall(address download.Address) *tree {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Now().After(f.expires) {
		f.remote = map[download.Address]*tree{}
		f.expires = time.Now().Add(remoteLifetime)
	}
	return f.remote[address]
}

func (f *Finder) remember(address download.Address, t *tree) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.remote[address] = t
}
