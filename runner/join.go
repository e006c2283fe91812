package runner

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpenv/mcpenv/internal/run"
)

var errShardsDiffer = errors.New("the pods of this plan did not select the same units; make the configuration give the same answer each time, or set spec.runner.split.maxPods to 1")

// joiner makes one round of its shards.
type joiner struct {
	*planner
	// shards are by the directory of each unit that they planned.
	shards map[string]*openShard
}

type openShard struct {
	shardResult
	archive *zip.ReadCloser
	index   *index
}

// JoinShards writes to the directory out the report and the saved plans that Plan
// would have, given the artifacts of all count shards in the directory from.
func (r *Runner) JoinShards(ctx context.Context, request run.Request, only []string, count int, from, out string) (*run.Report, error) {
	return r.perform(out, func(s *step) ([]run.Unit, error) {
		p, nodes, excluded, err := s.newPlanner(ctx, request, only)
		if err != nil {
			return nil, err
		}
		j := &joiner{planner: p, shards: map[string]*openShard{}}
		byPath := map[string]*plannedUnit{}
		for _, u := range p.units {
			byPath[u.Path] = u
		}
		for i := range count {
			shard, err := openShardIn(from, run.Shard{Index: i, Count: count})
			if err != nil {
				return nil, fmt.Errorf("part %d of %d: %w", i+1, count, err)
			}
			if shard.archive != nil {
				defer shard.archive.Close()
			}
			if err := j.take(shard, byPath); err != nil {
				return nil, err
			}
		}
		if len(j.shards) != len(nodes) {
			return nil, errShardsDiffer
		}
		for _, n := range predecessorsFirst(nodes) {
			j.reconsider(p.units[n.dir])
		}
		return p.conclude(ctx, nodes, excluded, j.copyUnit)
	})
}

func openShardIn(dir string, shard run.Shard) (*openShard, error) {
	var s openShard
	data, err := os.ReadFile(filepath.Join(dir, shard.ResultArtifact()))
	if err == nil {
		err = json.Unmarshal(data, &s.shardResult)
	}
	switch {
	case err != nil:
		return nil, err
	case s.Format != run.Format:
		return nil, fmt.Errorf("it has format %d and this program reads format %d; plan again", s.Format, run.Format)
	case s.Error != "":
		return nil, errors.New(s.Error)
	case s.Unsaved != "":
		return &s, nil
	}
	if s.archive, err = zip.OpenReader(filepath.Join(dir, shard.PlansArtifact())); err != nil {
		return nil, err
	}
	if s.index, err = readIndex(s.archive); err != nil {
		return nil, errors.Join(err, s.archive.Close())
	}
	return &s, nil
}

func (j *joiner) take(shard *openShard, byPath map[string]*plannedUnit) error {
	for _, note := range shard.Degraded {
		j.Gate.Degrade("%s", note)
	}
	for _, planned := range shard.Units {
		u := byPath[planned.Path]
		if u == nil || j.shards[u.dir] != nil {
			return errShardsDiffer
		}
		j.shards[u.dir], u.done = shard, make(chan struct{})
		u.Unit, u.findings = planned.Unit, planned.findings
		close(u.done)
	}
	return nil
}

// reconsider gives a unit the result that it would have had if it had waited for the units of other shards.
func (j *joiner) reconsider(u *plannedUnit) {
	if i := slices.IndexFunc(u.after, func(before *node) bool { return before.Result != run.ResultSucceeded }); i >= 0 {
		u.Unit = run.Unit{Path: u.Path, Result: run.ResultEarlyExit, Reason: run.ReasonAncestorError, Cause: u.after[i].Path}
		return
	}
	if j.request.Operation == run.Destroy || u.Deferred != "" {
		return
	}
	switch u.Deferred = j.deferral(u); {
	case u.Result == run.ResultSucceeded:
	case u.Deferred != "" && u.Result == run.ResultEarlyExit:
		// Its shard skipped it for a failure that has since been excused.
		u.Result, u.Reason, u.Cause, u.Warnings = run.ResultSucceeded, "", "", []string{cannotPlanYet + "the plan of " + u.Cause + " must come first"}
	case u.Deferred != "" && u.Excusable:
		u.Result, u.Reason, u.Cause, u.Warnings = run.ResultSucceeded, "", "", append(u.Warnings, cannotPlanYet+u.Cause)
	default:
		u.Deferred = ""
	}
}

// copyUnit is planner.save for a unit whose shard has saved it.
func (j *joiner) copyUnit(a *archiveWriter, u *plannedUnit) error {
	shard := j.shards[u.dir]
	if shard.Unsaved != "" {
		return errors.New(shard.Unsaved)
	}
	i := slices.IndexFunc(shard.index.Units, func(saved savedUnit) bool { return saved.Path == u.Path })
	if i < 0 {
		return errShardsDiffer
	}
	saved := shard.index.Units[i]
	err := errors.Join(a.copyFile(shard, saved.Plan), a.copyWorkdir(shard, saved.ConfigPath))
	for _, c := range saved.Consumed {
		// A dependency that is applied too needs its whole module, which only its own shard has.
		from := shard
		if dependency := j.units[filepath.Dir(c.ConfigPath)]; dependency != nil && dependency.Pending() {
			from = j.shards[dependency.dir]
		}
		err = errors.Join(err, a.copyWorkdir(from, c.ConfigPath))
	}
	j.list(a, u, saved)
	return err
}

func (a *archiveWriter) copyWorkdir(from *openShard, configPath string) error {
	if from.index == nil || from.index.Workdirs[configPath] == nil {
		return errors.New(cmp.Or(from.Unsaved, errShardsDiffer.Error()))
	}
	if a.index.Workdirs[configPath] != nil {
		return nil
	}
	w := from.index.Workdirs[configPath]
	a.index.Workdirs[configPath] = w
	// Its hooks are described again, and this pod has not evaluated what is secret in them.
	for _, secret := range w.Secrets {
		a.Gate.Conceal(secret)
	}
	files := slices.AppendSeq(slices.Collect(maps.Values(w.Files)), maps.Values(w.Scripts))
	files = slices.AppendSeq(files, maps.Values(w.Outside))
	for _, variables := range w.Variables {
		files = append(files, variables.File)
	}
	var err error
	for _, file := range files {
		err = errors.Join(err, a.copyFile(from, file))
	}
	return err
}

func (a *archiveWriter) copyFile(from *openShard, file savedFile) error {
	if file.Hash == "" || a.stored[file.Hash] {
		return nil
	}
	content, _, err := archivedFile{file, from.archive}.read()
	if err == nil {
		err = a.store(file.Hash, content)
	}
	return err
}
