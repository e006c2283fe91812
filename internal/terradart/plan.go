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
		Catalog: c, core: core, module: module, allowTODO: allowTODO,
		byAddress: map[string]*unit{}, instances: map[string]*instance{},
		constructors: map[*class][]constructor{}, branches: map[*dart.Member][]branch{}, argMaps: map[*class]encoding{},
	}
	m.resolver.Unrolled = func(address string) []tfmodule.Instance {
		if u := m.byAddress[address]; u != nil && u.kept == "" {
			return u.unrolled
		}
		return nil
	}
	for _, block := range module.Blocks {
		u := &unit{Block: block}
		m.units, m.byAddress[u.Address] = append(m.units, u), u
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
	seen := map[*unit]bool{nil: true}
	for _, address := range addresses {
		if read := m.byAddress[address]; !seen[read] {
			units, seen[read] = append(units, read), true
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
			if err := m.translate(u); errors.Is(err, tfmodule.ErrTooLarge) {
				return err
			} else if err != nil {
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
		u.stale, m.stale = true, append(m.stale, u)
	}
}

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
	const open, done = 1, 2
	state := map[*unit]int{}
	var visit func(*unit)
	visit = func(u *unit) {
		state[u] = open
		for _, read := range m.needed(u) {
			if state[read] == open && read.Kind != tfmodule.Provider && u.Kind != tfmodule.Variable {
				m.keep(u, fmt.Errorf("it and %s refer to each other", read.Address))
			} else if state[read] == 0 && read.Kind != tfmodule.Provider {
				visit(read)
			}
		}
		state[u], order = done, append(order, u)
	}
	for _, first := range []func(*unit) bool{
		func(u *unit) bool { return u.Kind == tfmodule.RequiredVersion },
		func(u *unit) bool { return u.Kind == tfmodule.Variable },
		func(u *unit) bool { return u.Kind != tfmodule.Output && u.Kind != tfmodule.Moved },
		func(*unit) bool { return true },
	} {
		for _, u := range m.units {
			if state[u] == 0 && first(u) {
				visit(u)
			}
		}
	}
	return order
}

// providers lists the packages whose provider the Stack registers.
func (m *migrator) providers() (used []*pkg) {
	for _, p := range m.packages {
		if slices.ContainsFunc(m.units, func(u *unit) bool { return u.instances[0].isInStack() && u.instances[0].wrapper.library.pkg == p }) {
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
		switch isProvider := u.Kind == tfmodule.Provider || u.Kind == tfmodule.RequiredProvider; {
		case u.kept != "":
			continue
		case len(providers) == 0:
			m.keep(u, errors.New("no resource translates, so there is no Stack"))
		case isProvider && !slices.Contains(providers, m.packageOf(u.Name())):
			m.keep(u, errors.New("the Stack does not use this provider"))
		case u.Kind == tfmodule.Local && !handles[u.Address]:
			m.keep(u, errors.New("a Stack has no locals, and nothing in it uses this one"))
		}
		for _, in := range u.instances {
			in.code.EachNeed(func(n need) {
				if n.class == nil {
					return
				}
				if other := cmp.Or(imported[n.class.Name], m.core.class(n.class.Name), n.class); other != n.class {
					m.keep(u, fmt.Errorf("%s and %s both declare %s", other.importURI(), n.class.importURI(), other.Name))
				} else {
					imported[other.Name] = other
				}
			})
		}
	}
}
