package terradart

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpenv/mcpenv/internal/terradart/dart"
	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// migrator decides the fate of one module's blocks.
type migrator struct {
	*Catalog
	core      coreAPI
	module    *tfmodule.Module
	allowTODO bool
	resolver  tfmodule.Resolver
	units     []*unit
	byAddress map[string]*unit
	instances map[string]*instance
	stale     []*unit

	// These keep what has been read of the packages.
	constructors map[*class][]constructor
	branches     map[*dart.Member][]branch
	argMaps      map[*class]encoding
}

func newMigrator(c *Catalog, core coreAPI, module *tfmodule.Module, allowTODO bool) *migrator {
	m := &migrator{
		Catalog:      c,
		core:         core,
		module:       module,
		allowTODO:    allowTODO,
		byAddress:    map[string]*unit{},
		instances:    map[string]*instance{},
		constructors: map[*class][]constructor{},
		branches:     map[*dart.Member][]branch{},
		argMaps:      map[*class]encoding{},
	}
	m.resolver.Unrolled = func(address string) []tfmodule.Instance {
		if u := m.byAddress[address]; u != nil && u.kept == "" {
			return u.unrolled
		}
		return nil
	}
	for _, block := range module.Blocks {
		u := &unit{Block: block}
		m.units = append(m.units, u)
		m.byAddress[u.Address] = u
	}
	for _, u := range m.units {
		for _, read := range m.needed(u) {
			read.readers = append(read.readers, u)
		}
	}
	return m
}

// needed lists the units that u mentions, once each.
func (m *migrator) needed(u *unit) (units []*unit) {
	addresses := slices.Clone(u.Reads)
	if u.isResource() {
		addresses = append(addresses, tfmodule.Provider+"."+providerOf(u.Block))
	}
	seen := map[*unit]bool{}
	for _, address := range addresses {
		if read := m.byAddress[address]; read != nil && !seen[read] {
			units = append(units, read)
			seen[read] = true
		}
	}
	return units
}

// decide translates all that it can. Keeping one block can force others to stay or to be written
// differently, so it goes on until nothing changes; no block ever comes back.
func (m *migrator) decide() error {
	if err := m.declare(); err != nil {
		return err
	}
	for _, u := range slices.Backward(m.ordered()) {
		m.markStale(u)
	}
	for len(m.stale) > 0 {
		round := m.stale
		m.stale = nil
		for _, u := range slices.Backward(round) {
			u.stale = false
			err := m.translate(u)
			if errors.Is(err, tfmodule.ErrTooLarge) {
				return err
			}
			if err != nil {
				m.keep(u, err)
			}
		}
		if len(m.stale) == 0 {
			m.keepUnused()
		}
	}
	return nil
}

func (m *migrator) markStale(u *unit) {
	if !u.stale && u.kept == "" {
		u.stale = true
		m.stale = append(m.stale, u)
	}
}

// keep leaves u out of the Stack for good. The first reason stands.
func (m *migrator) keep(u *unit, reason error) {
	if u.kept != "" {
		return
	}
	u.kept = oneLine(reason.Error())
	for _, reader := range u.readers {
		m.markStale(reader)
	}
	m.pin(u)
}

// pin keeps what u reads under an address that the Stack would take away.
func (m *migrator) pin(u *unit) {
	for _, read := range m.needed(u) {
		if read.meta != "" || read.Kind == tfmodule.Local {
			m.keep(read, fmt.Errorf("%s, which is not rewritten, reads it", u.Address))
		}
	}
}

// ordered lists the units so that each follows what it mentions, and otherwise as in the source.
// It keeps a unit that closes a ring, since Dart cannot declare those.
func (m *migrator) ordered() (order []*unit) {
	const unvisited, open, done = 0, 1, 2
	state := map[*unit]int{}
	var visit func(*unit)
	visit = func(u *unit) {
		state[u] = open
		for _, read := range m.needed(u) {
			if read.Kind == tfmodule.Provider {
				continue // Providers are made before the Stack declares anything.
			}
			if state[read] == unvisited {
				visit(read)
			} else if state[read] == open && u.Kind != tfmodule.Variable {
				m.keep(u, fmt.Errorf("it and %s refer to each other", read.Address))
			}
		}
		state[u] = done
		order = append(order, u)
	}
	bySection := slices.Clone(m.units)
	slices.SortStableFunc(bySection, func(a, b *unit) int { return cmp.Compare(a.section(), b.section()) })
	for _, u := range bySection {
		if state[u] == unvisited {
			visit(u)
		}
	}
	return order
}

// section ranks the parts of a Stack: the required version, the variables, the resources, and last what is said of those.
func (u *unit) section() int {
	switch u.Kind {
	case tfmodule.RequiredVersion:
		return 0
	case tfmodule.Variable:
		return 1
	case tfmodule.Output, tfmodule.Moved:
		return 3
	default:
		return 2
	}
}

// providers lists the packages whose provider the Stack registers.
func (m *migrator) providers() (used []*pkg) {
	for _, p := range m.packages {
		isWrappedByIt := func(u *unit) bool {
			first := u.instances[0]
			return first.isInStack() && first.wrapper.library.pkg == p
		}
		if slices.ContainsFunc(m.units, isWrappedByIt) {
			used = append(used, p)
		}
	}
	return used
}

// handles returns the addresses whose Dart variable the Stack uses.
func (m *migrator) handles() map[string]bool {
	used := map[string]bool{}
	m.eachNeed(func(n need) { used[n.handle] = true })
	return used
}

func (m *migrator) eachNeed(visit func(need)) {
	for _, u := range m.units {
		for _, in := range u.instances {
			if u.kept == "" {
				in.code.EachNeed(visit)
			}
		}
	}
}

// keepUnused keeps what makes sense only beside something else in the Stack.
func (m *migrator) keepUnused() {
	providers, handles := m.providers(), m.handles()
	imported := map[string]*class{}
	for _, u := range m.units {
		isProvider := u.Kind == tfmodule.Provider || u.Kind == tfmodule.RequiredProvider
		switch {
		case u.kept != "":
			continue
		case len(providers) == 0:
			m.keep(u, errors.New("no resource translates, so there is no Stack"))
		case isProvider && !slices.Contains(providers, m.packageOf(u.Name())):
			m.keep(u, errors.New("the Stack does not use this provider"))
		case u.Kind == tfmodule.Local && !handles[u.Address]:
			m.keep(u, errors.New("a Stack has no locals, and nothing in it uses this one"))
		}
		m.claimImports(u, imported)
	}
}

// claimImports adds the classes that u needs to imported, and keeps u if one of their names is taken.
func (m *migrator) claimImports(u *unit, imported map[string]*class) {
	for _, in := range u.instances {
		in.code.EachNeed(func(n need) {
			if n.class == nil {
				return
			}
			owner := cmp.Or(imported[n.class.Name], m.core.class(n.class.Name), n.class)
			if owner != n.class {
				m.keep(u, fmt.Errorf("%s and %s both declare %s", owner.importURI(), n.class.importURI(), owner.Name))
				return
			}
			imported[owner.Name] = owner
		})
	}
}
