package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
	"github.com/mcpenv/mcpenv/runner/internal/loader"
	"github.com/mcpenv/mcpenv/runner/internal/schedule"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// Owners is what the units of one commit have in their states. A unit that was renamed looks like
// an orphan in the records, and only the states can tell that its resources are still in use.
type Owners struct {
	units []holdings
	// unread names the units whose states could not be read.
	unread []string
}

// holdings identifies one state and its resources.
type holdings struct {
	unit, place, lineage string
	// addresses holds the block of each managed resource, by its type and ID.
	addresses map[string]string
}

// readOwners reads the state of every unit under the root.
func (r *Runner) readOwners(ctx context.Context, l *loader.Loader, parallelism int) (*Owners, error) {
	found, err := estate.Where(ctx, l.Evaluator, estate.Query{Root: r.Root, WorkingDir: r.Root}, func(*estate.Unit) bool { return true })
	if err != nil {
		return nil, err
	}
	if len(found.BrokenStacks) > 0 {
		stack := found.BrokenStacks[0]
		return nil, fmt.Errorf("the stack %s does not generate, and may have taken over the orphan's state; fix it first: %w", stack.Path, stack.Err)
	}
	if err := found.WriteStacks(ctx); err != nil {
		return nil, err
	}
	nodes := make([]*schedule.Node, len(found.Units))
	read := map[*schedule.Node]*holdings{}
	for i, u := range found.Units {
		nodes[i] = &schedule.Node{Unit: run.Unit{Path: u.Path}, Dir: u.Dir, ConfigPath: u.ConfigPath}
		read[nodes[i]] = &holdings{}
	}
	schedule.Run(ctx, nodes, parallelism, func(n *schedule.Node) {
		var err error
		n.Result = run.ResultSucceeded
		// A state that only missing outputs could locate was never written.
		if *read[n], err = readHoldings(ctx, l, n.ConfigPath); err != nil && !errors.Is(err, terragrunt.ErrUnplaced) {
			n.Fail(err.Error())
		}
	})

	owners := &Owners{}
	for _, n := range nodes {
		owners.units = append(owners.units, *read[n])
		if n.Result != run.ResultSucceeded {
			owners.unread = append(owners.unread, n.Path)
		}
	}
	return owners, ctx.Err()
}

// readHoldings may return the place of a state that it could not read.
func readHoldings(ctx context.Context, l *loader.Loader, configPath string) (h holdings, err error) {
	err = l.WithState(ctx, configPath, func(w *workdir.Workdir) error {
		return w.InState(ctx, func(cli tofu.CLI) error {
			h = holdings{unit: w.Name(), place: w.Place().Fingerprint}
			state, err := cli.State(ctx)
			if err != nil {
				return err
			}
			h.lineage = state.Lineage
			h.addresses = addressesByID(state)
			return nil
		})
	})
	return h, err
}

func addressesByID(state *tofu.State) map[string]string {
	addresses := map[string]string{}
	for _, resource := range state.Resources {
		for _, instance := range resource.Instances {
			attributes, _ := instance.Attributes.(map[string]any)
			if resource.Mode != "managed" || attributes["id"] == nil {
				continue
			}
			// Many IDs of AWS are unique only in one account and region, which the ARN adds.
			id := fmt.Sprintf("%s %v %v", resource.Type, attributes["id"], attributes["arn"])
			addresses[id] = strings.TrimPrefix(resource.Module+"."+resource.Type+"."+resource.Name, ".")
		}
	}
	return addresses
}

// sharedWith lists the blocks whose resources the other state has too.
func (h holdings) sharedWith(other holdings) []string {
	var shared []string
	for id, address := range h.addresses {
		if other.addresses[id] != "" {
			shared = append(shared, address)
		}
	}
	slices.Sort(shared)
	return slices.Compact(shared)
}
