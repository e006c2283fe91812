package runner

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpenv/mcpenv/internal/run"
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
}

type shardUnit struct {
	run.Unit
	findings
}

// PlanShard plans a part of what Plan would, and writes the shard's artifacts to the directory out.
func (r *Runner) PlanShard(ctx context.Context, request run.Request, only []string, shard run.Shard, out string) error {
	s, err := r.newStep(out)
	if err != nil {
		return err
	}
	defer s.close()
	defer r.Gate.Close()
	p, nodes, _, err := s.newPlanner(ctx, request, only)
	if err != nil {
		return shardResult{Format: run.Format, Error: r.Gate.Mask(err.Error())}.write(shard, out)
	}
	nodes = cut(nodes, shard)
	p.planAll(ctx, nodes)

	result := shardResult{Format: run.Format}
	if err := p.saveAll(nodes, p.save); err != nil {
		result.Unsaved = r.Gate.Mask(err.Error())
	} else if err := os.Rename(filepath.Join(out, run.PlansArtifact), filepath.Join(out, shard.PlansArtifact())); err != nil {
		return err
	}
	for _, n := range nodes {
		result.Units = append(result.Units, shardUnit{n.Unit, p.units[n.dir].findings})
	}
	result.Degraded = r.Gate.Degraded()
	return errors.Join(result.write(shard, out), os.RemoveAll(filepath.Join(out, run.PlansArtifact)))
}

func (r shardResult) write(shard run.Shard, out string) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(out, shard.ResultArtifact()), data, 0o600)
}

// cut returns the shard's nodes, which then wait only for one another. Neighbours
// stay together, because they tend to share providers and dependencies.
func cut(nodes []*node, shard run.Shard) []*node {
	own := nodes[len(nodes)*shard.Index/shard.Count : len(nodes)*(shard.Index+1)/shard.Count]
	inShard := map[*node]bool{}
	for _, n := range own {
		inShard[n] = true
	}
	for _, n := range own {
		n.after = slices.DeleteFunc(n.after, func(before *node) bool { return !inShard[before] })
	}
	return own
}
