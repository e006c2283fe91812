package tools

import (
	"context"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
)

const runOrderDescription = "Show the order in which plan, apply or destroy would run the units: each with those that must finish first. " +
	"Stacks count as their generated units. Units that an exclude block drops are left out. It reads no state and changes nothing."

type runOrderInput struct {
	WorkingDir string   `json:"working_dir,omitempty" jsonschema:"The directory whose units are ordered, relative to the server root. Defaults to the root."`
	Command    string   `json:"command,omitempty" jsonschema:"plan (default), apply or destroy. Destroy runs dependents first."`
	Format     string   `json:"format,omitempty" jsonschema:"edges (default), or tree, dot or mermaid to get a drawing in graph as well."`
	Filter     []string `json:"filter,omitempty" jsonschema:"Terragrunt filter queries that select the units, as in discover."`
	pageRequest
}

type runOrderOutput struct {
	Command   string        `json:"command"`
	Order     string        `json:"order" jsonschema:"apply (dependencies first) or destroy (dependents first)."`
	Units     []orderedUnit `json:"units"`
	UnitCount int           `json:"unit_count" jsonschema:"The number of units on all pages."`
	Graph     string        `json:"graph,omitempty" jsonschema:"A drawing of the units on this page."`
	Degraded  []string      `json:"degraded,omitempty" jsonschema:"Where the answer is incomplete, and what would complete it."`
	untouchedFiles
	pageInfo
}

type orderedUnit struct {
	Path            string   `json:"path"`
	BlockedBy       []string `json:"blocked_by,omitempty"`
	SelectedBecause []string `json:"selected_because,omitempty" jsonschema:"How the change in a git range reaches it."`
}

func (r *reader) runOrder(ctx context.Context, ws *Workspace, in runOrderInput) (runOrderOutput, error) {
	command, err := choice("command", in.Command, "plan", "apply", "destroy")
	if err != nil {
		return runOrderOutput{}, err
	}
	format, err := choice("format", in.Format, "edges", "tree", "dot", "mermaid")
	if err != nil {
		return runOrderOutput{}, err
	}
	found, err := r.findForRun(ctx, ws, in, command)
	if err != nil {
		return runOrderOutput{}, err
	}
	units, err := orderUnits(ws, found, command)
	if err != nil {
		return runOrderOutput{}, err
	}
	out := runOrderOutput{Command: command, Order: "apply", UnitCount: len(units), Degraded: degradedNotes(ws), untouchedFiles: listUntouched(found.Untouched)}
	if command == "destroy" {
		out.Order = "destroy"
	}
	draw, budget := graphDrawers[format], pageBytes
	if draw != nil {
		budget /= 3 // A drawing takes up to twice as much as the list.
	}
	out.Units, out.pageInfo, err = paginateWithin(units, in.pageRequest, budget)
	if draw != nil {
		out.Graph = draw(out.Units)
	}
	return out, err
}

func (r *reader) findForRun(ctx context.Context, ws *Workspace, in runOrderInput, command string) (*estate.Estate, error) {
	ev := terragrunt.NewEvaluator(r.surveyOptions(ws, command))
	dir, err := estate.ResolveGeneratedDir(ctx, ev, ws.Root, in.WorkingDir)
	if err != nil {
		return nil, err
	}
	found, err := estate.Discover(ctx, ev, estate.Query{
		Root:       ws.Root,
		WorkingDir: dir,
		Filter:     in.Filter,
		Command:    command,
		Hidden:     true,
	})
	if err != nil {
		return nil, err
	}
	noteBroken(ws, found)
	return found, nil
}

func orderUnits(ws *Workspace, found *estate.Estate, command string) ([]orderedUnit, error) {
	blockers, err := found.Blockers(command == "destroy")
	if err != nil {
		return nil, err
	}
	var units []orderedUnit
	for _, u := range found.Units {
		if u.Excluded {
			continue
		}
		entry := orderedUnit{Path: u.Path, SelectedBecause: selectedBecause(ws, u)}
		for _, blocker := range blockers[u] {
			entry.BlockedBy = append(entry.BlockedBy, blocker.Path)
		}
		units = append(units, entry)
	}
	return units, nil
}
