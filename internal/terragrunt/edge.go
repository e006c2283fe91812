package terragrunt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// Edge leads to a unit that must run first.
type Edge struct {
	// Name is the dependency block's label, or "" for an entry of dependencies.
	Name string
	// Dir and ConfigPath are absolute, and may not exist. Dir is free of symlinks if it does.
	Dir, ConfigPath string
	// Origin is not to be relied on under Options.OnDiskOnly.
	Origin hcl.Range
}

// edges returns those of the enabled dependency blocks, then those of the dependencies block.
func (ev *evaluation) edges(d *document, unitDir string) []Edge {
	var edges []Edge
	add := func(name, path string, origin hcl.Range) {
		dir, configPath := ev.locateUnit(ev.ctx, absolute(unitDir, path))
		edges = ev.appendEdge(edges, Edge{Name: name, Dir: dir, ConfigPath: configPath, Origin: origin})
	}
	for _, b := range d.blocks[dependencyBlock] {
		path := b.text("config_path")
		if path != "" && b.flag("enabled", true) {
			add(b.label, path, b.settings["config_path"].origin)
		}
	}
	if b, ok := d.single(dependenciesBlock); ok {
		for _, path := range b.texts("paths") {
			add("", path, b.settings["paths"].origin)
		}
	}
	return edges
}

// appendEdge appends an edge to each unit in place of one to a stack, if that stack generates.
func (ev *evaluation) appendEdge(edges []Edge, edge Edge) []Edge {
	if !isStackFile(edge.ConfigPath) || ev.opts.OnDiskOnly {
		return append(edges, edge)
	}
	members, err := ev.members(ev.ctx, edge.ConfigPath)
	if err != nil {
		return append(edges, edge)
	}
	for _, m := range members {
		edges = append(edges, Edge{Name: edge.Name, Dir: m.dir, ConfigPath: m.configPath, Origin: edge.Origin})
	}
	return edges
}

// checkTargets reports the enabled dependency blocks that lead to no unit.
func (c *configuration) checkTargets(blocks []block) hcl.Diagnostics {
	doc := newDocument()
	doc.blocks[dependencyBlock] = blocks
	diags := doc.requireKnown()
	for _, b := range blocks {
		lacksPath := b.flag("enabled", true) && b.text("config_path") == ""
		if lacksPath && diags == nil {
			diags = errorAt(b.origin, "Invalid dependency path", "The config_path of dependency %q is empty.", b.label)
		}
	}
	for _, edge := range c.edges(doc, c.dir) {
		diags = append(diags, c.CheckEdge(c.ctx, edge)...)
	}
	return diags
}

// checkOrderingPaths reports the paths of the dependencies block that lead nowhere.
func (c *configuration) checkOrderingPaths(doc *document) hcl.Diagnostics {
	b, ok := doc.single(dependenciesBlock)
	if !ok {
		return nil
	}
	var diags hcl.Diagnostics
	for _, path := range b.texts("paths") {
		dir, _ := c.locateDependency(path)
		if err := c.checkRead(dir); err != nil {
			diags = append(diags, errorAt(b.origin, "Dependency out of bounds", "%v.", err)...)
		} else if !c.view.exists(dir) {
			diags = append(diags, c.missingUnit(b.origin, dir)...)
		}
	}
	return diags
}

// CheckEdge reports an edge that leads to no unit.
func (e *Evaluator) CheckEdge(ctx context.Context, edge Edge) hcl.Diagnostics {
	if err := e.checkRead(edge.ConfigPath); err != nil {
		return errorAt(edge.Origin, "Dependency out of bounds", "%v.", err)
	}
	unitFile, _ := e.Locate(edge.Dir)
	if isStackFile(edge.ConfigPath) {
		if _, err := e.members(ctx, edge.ConfigPath); err != nil {
			return errorAt(edge.Origin, "Dependency on a broken stack", "Its units are not known: %v", err)
		}
		return nil
	}
	if unitFile != "" || e.view.exists(edge.ConfigPath) {
		return nil
	}
	if _, err := e.StackAbove(ctx, edge.Dir); err != nil {
		return errorAt(edge.Origin, "Dependency not generated", "There is no unit at %s, and the stack above it failed: %v", edge.Dir, err)
	}
	return e.missingUnit(edge.Origin, edge.Dir)
}

func (e *Evaluator) missingUnit(at hcl.Range, dir string) hcl.Diagnostics {
	return errorAt(at, "Dependency not found", "There is no unit at %s. Correct the path, or remove the dependency.%s", dir, e.nearPath(dir))
}

// checkCycles follows dependency blocks from configPath. A unit that fails to
// evaluate is passed over: that shows when its outputs are read.
func (e *Evaluator) checkCycles(ctx context.Context, configPath string, chain []string) error {
	if _, ok := e.acyclic.Load(configPath); ok {
		return nil
	}
	if i := slices.Index(chain, configPath); i >= 0 {
		return cycleError(chain[i:])
	}
	outline, _ := e.Outline(ctx, configPath)
	chain = append(chain, configPath)
	for _, edge := range outline.Edges {
		if edge.Name == "" || isStackFile(edge.ConfigPath) {
			continue
		}
		if err := e.checkCycles(ctx, edge.ConfigPath, chain); err != nil {
			return err
		}
	}
	e.acyclic.Store(configPath, true)
	return nil
}

func cycleError(cycle []string) error {
	return fmt.Errorf("dependency cycle: %s -> %s; remove one of these dependencies", strings.Join(cycle, " -> "), cycle[0])
}
