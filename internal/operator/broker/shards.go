package broker

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
)

// shard returns the one that the pod is planning, or nil.
func (j job) shard() *run.Shard {
	shards := j.run.Status.Job.Shards
	if i := slices.IndexFunc(shards, func(s v1alpha1.Shard) bool { return s.ClaimedBy == j.pod.UID && !s.Reported }); i >= 0 {
		return &run.Shard{Index: i, Count: len(shards)}
	}
	return nil
}

// nextShard gives each shard to one pod, as claim does the whole.
func (s *Server) nextShard(r *http.Request, j job) (any, error) {
	if err := j.checkOpen(); err != nil {
		return nil, err
	}
	if held := j.shard(); held != nil {
		return protocol.NextShard{Shard: held}, nil
	}
	var next protocol.NextShard
	for i := range j.run.Status.Job.Shards {
		switch shard := &j.run.Status.Job.Shards[i]; {
		case shard.ClaimedBy == "":
			shard.ClaimedBy, shard.Pod = j.pod.UID, j.pod.Name
			return protocol.NextShard{Shard: j.shard()}, s.Client.Status().Update(r.Context(), j.run)
		case !shard.Reported:
			next.Busy++
		}
	}
	return next, nil
}

func (s *Server) finishShard(r *http.Request, j job) (any, error) {
	if err := j.checkOpen(); err != nil {
		return nil, err
	}
	shards := j.run.Status.Job.Shards
	i, err := strconv.Atoi(r.PathValue("shard"))
	if err != nil || i < 0 || i >= len(shards) || shards[i].ClaimedBy != j.pod.UID {
		return nil, refuse(http.StatusForbidden, "pod %s has not claimed that part of the plan", j.pod.Name)
	}
	shards[i].Reported, shards[i].Done = true, shards[i].Total
	return struct{}{}, s.Client.Status().Update(r.Context(), j.run)
}
