package runner

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/internal/schedule"
)

// Planning a unit needs only the state of its dependencies, not their plans. So a round can be cut
// anywhere, and what those plans mean for the unit is judged when the shards are joined.

// shardResult is all that judging a shard's units takes.
type shardResult struct {
	Format int `json:"format"`
	// Error is why the shard could not be planned, and Unsaved why its plans could not be saved.
	Error    string      `json:"error,omitempty"`
	Unsaved  string      `json:"unsaved,omitempty"`
	Units    []shardUnit `json:"units"`
	Degraded []string    `json:"degraded,omitempty"`
	// Secrets are those in its plans. The joining pod masks the code with them.
	Secrets []string `json:"secrets,omitempty"`
}

type shardUnit struct {
	run.Unit
	findings
}

// PlanShard plans a part of what Plan would, and writes the shard's artifacts to the directory out.
func (r *Runner) PlanShard(ctx context.Context, request run.Request, only []string, shard run.Shard, out string) error {
	s, err := r.newStep(request.Operation.Command(), out)
	if err != nil {
		return err
	}
	defer s.close()
	result := shardResult{Format: run.Format}
	resultFile := s.artifact(shard.ResultArtifact())

	p := newPlanner(s, request)
	if err := p.discover(ctx, only, &run.Report{}); err != nil {
		result.Error = r.Gate.Mask(err.Error())
		return writeJSON(resultFile, result)
	}
	p.nodes = nodesOfShard(p.nodes, shard)
	p.planAll(ctx)

	plans := s.artifact(run.PlansArtifact)
	if err := p.saveAll(p.saveUnit); err != nil {
		result.Unsaved = r.Gate.Mask(err.Error())
	} else if err := os.Rename(plans, s.artifact(shard.PlansArtifact())); err != nil {
		return err
	}
	for _, n := range p.nodes {
		result.Units = append(result.Units, shardUnit{n.Unit, p.units[n.Dir].findings})
		result.Secrets = append(result.Secrets, p.units[n.Dir].secrets...)
	}
	result.Degraded = r.Gate.Degraded()
	// A save that failed may have left a part of an archive.
	return errors.Join(writeJSON(resultFile, result), os.RemoveAll(plans))
}

// nodesOfShard returns the shard's nodes, which then wait only for one another.
// Neighbours stay together, because they tend to share providers and dependencies.
func nodesOfShard(nodes []*schedule.Node, shard run.Shard) []*schedule.Node {
	first := len(nodes) * shard.Index / shard.Count
	end := len(nodes) * (shard.Index + 1) / shard.Count
	own := nodes[first:end]
	inShard := map[*schedule.Node]bool{}
	for _, n := range own {
		inShard[n] = true
	}
	for _, n := range own {
		n.After = slices.DeleteFunc(n.After, func(before *schedule.Node) bool { return !inShard[before] })
	}
	return own
}
