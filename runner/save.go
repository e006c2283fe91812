package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpenv/mcpenv/internal/run"
)

// saver adds one unit to the round's archive.
type saver func(*archiveWriter, *plannedUnit) error

// conclude ends a round whose units are all planned.
func (p *planner) conclude(ctx context.Context, nodes []*node, excluded []run.Unit, save saver) ([]run.Unit, error) {
	if p.request.Operation != run.Destroy {
		p.settle(nodes)
		p.checkForecasts(ctx, nodes)
	}
	err := p.saveIfAppliable(nodes, (&run.Report{Units: append(inOrder(nodes), excluded...)}).Summary(), save)
	return append(inOrder(nodes), excluded...), err
}

func (p *planner) saveIfAppliable(nodes []*node, summary run.Summary, save saver) error {
	switch {
	case summary.Failure != "":
		return nil
	case p.request.Operation == run.Plan:
		return p.saveForLater(nodes, summary, save)
	case summary.Pending == 0 && summary.Deferred > 0:
		stuck := nodes[slices.IndexFunc(nodes, func(n *node) bool { return n.Deferred != "" })]
		return fmt.Errorf("unit %s cannot be applied: %s, and no unit of this run changes that; apply its dependencies with it or before it", stuck.Path, stuck.Deferred)
	case summary.Pending == 0:
		return nil
	}
	return p.saveAll(nodes, save)
}

// saveForLater keeps a Plan run's plans for an apply. The run is of use without them.
func (p *planner) saveForLater(nodes []*node, summary run.Summary, save saver) error {
	if summary.Pending == 0 || summary.Unappliable != "" {
		return nil
	}
	err := p.saveAll(nodes, save)
	if err == nil {
		return nil
	}
	p.Gate.Degrade("apply cannot use these plans: %v", err)
	return os.RemoveAll(filepath.Join(p.out, run.PlansArtifact))
}

func (p *planner) saveAll(nodes []*node, save saver) error {
	archive := filepath.Join(p.out, run.PlansArtifact)
	err := p.writeArchive(func(a *archiveWriter) error {
		for _, n := range nodes {
			if !n.Pending() {
				continue
			}
			if err := save(a, p.units[n.dir]); err != nil {
				return fmt.Errorf("unit %s: %w", n.Path, err)
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("save the plans: %w", err)
	}
	if info, err := os.Stat(archive); err == nil && p.MaxArchiveBytes > 0 && info.Size() > p.MaxArchiveBytes {
		return errors.Join(fmt.Errorf("the saved plans are over the limit of %d MiB; run fewer units at a time", p.MaxArchiveBytes>>20), os.Remove(archive))
	}
	return nil
}

func (p *planner) save(a *archiveWriter, u *plannedUnit) error {
	plan, err := a.addFile(p.scratchFile(u.dir, ".tfplan"))
	if err != nil {
		return err
	}
	if err := a.addWorkdir(u.configPath, u.workdir, p.applyCommand()); err != nil {
		return err
	}
	saved := savedUnit{Path: u.Path, ConfigPath: u.configPath, Plan: plan, Secrets: u.secrets}
	for _, c := range u.Consumed {
		if !c.FromState {
			continue
		}
		st := p.opened(c.ConfigPath).state.Load()
		if st == nil || st.workdir == nil {
			return fmt.Errorf("the outputs of dependency %q were not recorded", c.Name)
		}
		hash, err := hashOutputs(st.outputs, c.Outputs)
		if err != nil {
			return err
		}
		saved.Consumed = append(saved.Consumed, consumption{c.Name, c.ConfigPath, c.Outputs, hash})
		w := st.workdir
		if dependency := p.units[filepath.Dir(c.ConfigPath)]; dependency != nil && dependency.workdir != nil {
			w = dependency.workdir
		}
		if err := a.addWorkdir(c.ConfigPath, w, p.applyCommand()); err != nil {
			return err
		}
	}
	p.list(a, u, saved)
	return nil
}

// list enters a unit whose files and workdirs are in the archive.
func (p *planner) list(a *archiveWriter, u *plannedUnit, saved savedUnit) {
	saved.After = pendingBefore(u.node, map[*node]bool{})
	u.Hooks = p.maskAll(p.hooksOfApply(&a.index, saved, p.applyCommand()))
	a.index.Units = append(a.index.Units, saved)
}

// pendingBefore lists the nearest units with changes that n waits for, through those without.
func pendingBefore(n *node, seen map[*node]bool) []string {
	var paths []string
	for _, before := range n.after {
		switch {
		case seen[before]:
		case before.Pending():
			paths = append(paths, before.Path)
		default:
			paths = append(paths, pendingBefore(before, seen)...)
		}
		seen[before] = true
	}
	return paths
}
