package terradart

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

// Report accounts for every block of a module.
type Report struct {
	Module     string      `json:"module"`
	StackClass string      `json:"stackClass"`
	Complete   bool        `json:"complete" jsonschema:"whether the Stack needs no sidecar and has no TODO"`
	Migrated   []Migrated  `json:"migrated"`
	Kept       []Kept      `json:"kept"`
	Warnings   []string    `json:"warnings"`
	Packages   []string    `json:"packages"`
	Providers  []string    `json:"providers"`
	Expanded   []Expansion `json:"expanded"`
}

// Migrated is a block that is in the Stack. One that was unrolled appears once for each instance.
type Migrated struct {
	Address  string `json:"address"`
	DartName string `json:"dartName,omitempty" jsonschema:"its Dart variable, if the Stack needs one"`
}

// Kept is a block that is not in the Stack.
type Kept struct {
	Address string `json:"address"`
	Reason  string `json:"reason"`
}

// Expansion is a block whose literal count or for_each was unrolled.
type Expansion struct {
	Address   string `json:"address"`
	Meta      string `json:"meta" jsonschema:"count or for_each"`
	Instances []Move `json:"instances"`
}

// Move is the old and the new address of an instance.
type Move struct {
	Key  any    `json:"key" jsonschema:"a number under count, a string under for_each"`
	From string `json:"from"`
	To   string `json:"to"`
}

func (m *migrator) report(name, className string, staying []tfmodule.Noted) Report {
	r := Report{
		Module:     name,
		StackClass: className,
		Complete:   len(staying) == 0,
		Migrated:   []Migrated{},
		Kept:       []Kept{},
		Warnings:   m.warnings(staying),
		Packages:   []string{},
		Providers:  []string{},
		Expanded:   []Expansion{},
	}
	for _, p := range m.providers() {
		r.Packages = append(r.Packages, p.Name)
		r.Providers = append(r.Providers, p.provider())
	}
	for _, noted := range staying {
		r.Kept = append(r.Kept, Kept{noted.Block.Address, noted.Note})
	}
	handles := m.handles()
	for _, u := range m.units {
		if u.kept != "" {
			continue
		}
		for _, in := range u.instances {
			migrated := Migrated{Address: in.address}
			if handles[in.address] {
				migrated.DartName = in.variable
			}
			r.Migrated = append(r.Migrated, migrated)
		}
		if u.meta != "" {
			r.Expanded = append(r.Expanded, u.expansion())
		}
	}
	return r
}

func (u *unit) expansion() Expansion {
	expansion := Expansion{Address: u.Address, Meta: u.meta}
	for _, in := range u.instances {
		move := Move{Key: in.of.Key.Text, From: in.oldAddress(), To: in.address}
		if in.of.Key.Kind == tfmodule.Number {
			move.Key = json.Number(in.of.Key.Text)
		}
		expansion.Instances = append(expansion.Instances, move)
	}
	return expansion
}

func (m *migrator) warnings(staying []tfmodule.Noted) []string {
	warnings := []string{}
	seen := map[string]bool{}
	warn := func(warning string) {
		if warning != "" && !seen[warning] {
			warnings = append(warnings, warning)
			seen[warning] = true
		}
	}
	if m.allowTODO && len(staying) > 0 {
		warn("the blocks that stay are only TODO comments, so the plan will differ, and will destroy the resources among them")
	}
	m.eachNeed(func(n need) { warn(n.warning) })
	for _, u := range m.units {
		if u.namesFiles() {
			warn(u.Address + " names files; relative paths now start from tf-out/")
		}
		if u.moves() && !m.core.has("addMoved") {
			warn("the moved blocks of " + u.Address + " are in the sidecar; without them its instances would be replaced")
		}
		if u.kept != "" || u.Kind == tfmodule.Moved {
			continue
		}
		for _, address := range u.Reads {
			if m.isUndeclared(address) {
				warn(address + " is used but not declared; pass the whole module as one source, or put its declaration in tf-out/")
			}
		}
	}
	return warnings
}

func (u *unit) namesFiles() bool {
	source, _ := u.Attribute("source")
	isLocalCall := u.Kind == tfmodule.Call && strings.HasPrefix(source.Text, ".")
	isLocalBackend := u.Kind == tfmodule.Backend && slices.Equal(u.Labels, []string{"local"})
	return u.UsesPaths || isLocalCall || isLocalBackend
}

// isUndeclared reports whether the module lacks a variable, a local, or a resource of a provider that a package wraps.
func (m *migrator) isUndeclared(address string) bool {
	if m.byAddress[address] != nil {
		return false
	}
	kind, _, _ := strings.Cut(address, ".")
	return kind == tfmodule.Variable || kind == tfmodule.Local || m.packageOf(module.ImpliedProvider(kind)) != nil
}

func (r Report) text(placements map[string]string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %d migrated, %d kept\n", r.StackClass, len(r.Migrated), len(r.Kept))
	for _, migrated := range r.Migrated {
		fmt.Fprintf(&out, "migrated %s\n", oneLine(migrated.Address))
	}
	for _, expansion := range r.Expanded {
		fmt.Fprintf(&out, "unrolled %s: %d instances of %s\n", expansion.Address, len(expansion.Instances), expansion.Meta)
	}
	for _, kept := range r.Kept {
		where := "as a TODO"
		if file := placements[kept.Address]; file != "" {
			where = "in " + file
		}
		fmt.Fprintf(&out, "kept %s %s: %s\n", oneLine(kept.Address), where, kept.Reason)
	}
	for _, warning := range r.Warnings {
		fmt.Fprintf(&out, "warning: %s\n", warning)
	}
	return out.String()
}
