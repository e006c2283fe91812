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
		Module: name, StackClass: className, Complete: len(staying) == 0,
		Migrated: []Migrated{}, Kept: []Kept{}, Warnings: m.warnings(staying), Packages: []string{}, Providers: []string{}, Expanded: []Expansion{},
	}
	for _, p := range m.providers() {
		r.Packages, r.Providers = append(r.Packages, p.Name), append(r.Providers, p.provider())
	}
	for _, noted := range staying {
		r.Kept = append(r.Kept, Kept{noted.Block.Address, noted.Note})
	}
	handles := m.handles()
	for _, u := range m.units {
		if u.kept != "" {
			continue
		}
		expansion := Expansion{Address: u.Address, Meta: u.meta}
		for _, in := range u.instances {
			migrated, move := Migrated{Address: in.address}, Move{Key: in.of.Key.Text, From: in.oldAddress(), To: in.address}
			if handles[in.address] {
				migrated.DartName = in.variable
			}
			if in.of.Key.Kind == tfmodule.Number {
				move.Key = json.Number(in.of.Key.Text)
			}
			r.Migrated, expansion.Instances = append(r.Migrated, migrated), append(expansion.Instances, move)
		}
		if u.meta != "" {
			r.Expanded = append(r.Expanded, expansion)
		}
	}
	return r
}

func (m *migrator) warnings(staying []tfmodule.Noted) []string {
	warnings, seen := []string{}, map[string]bool{"": true}
	warn := func(warning string) {
		if !seen[warning] {
			warnings, seen[warning] = append(warnings, warning), true
		}
	}
	if m.allowTODO && len(staying) > 0 {
		warn("the blocks that stay are only TODO comments, so the plan will differ, and will destroy the resources among them")
	}
	m.eachNeed(func(n need) { warn(n.warning) })
	for _, u := range m.units {
		source, _ := u.Attribute("source")
		isLocal := u.Kind == tfmodule.Call && strings.HasPrefix(source.Text, ".") || u.Kind == tfmodule.Backend && slices.Equal(u.Labels, []string{"local"})
		if u.UsesPaths || isLocal {
			warn(u.Address + " names files; relative paths now start from tf-out/")
		}
		if u.moves() && !m.core.has("addMoved") {
			warn("the moved blocks of " + u.Address + " are in the sidecar; without them its instances would be replaced")
		}
		if u.kept != "" {
			continue
		}
		for _, address := range u.Reads {
			kind, _, _ := strings.Cut(address, ".")
			if m.byAddress[address] == nil && u.Kind != tfmodule.Moved && (kind == tfmodule.Variable || kind == tfmodule.Local || m.packageOf(module.ImpliedProvider(kind)) != nil) {
				warn(address + " is used but not declared; pass the whole module as one source, or put its declaration in tf-out/")
			}
		}
	}
	return warnings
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
