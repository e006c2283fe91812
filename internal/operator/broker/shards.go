package broker

import (
	"net/http"
	"strconv"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
)

// shard returns the shard that the pod is planning, or nil.
func (j job) shard() *run.Shard {
	shards := j.run.Status.Job.Shards
	for i, shard := range shards {
		if shard.ClaimedBy == j.pod.UID && !shard.Reported {
			return &run.Shard{Index: i, Count: len(shards)}
		}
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
		shard := &j.run.Status.Job.Shards[i]
		if shard.ClaimedBy == "" {
			shard.ClaimedBy = j.pod.UID
			shard.Pod = j.pod.Name
			return protocol.NextShard{Shard: j.shard()}, s.Client.Status().Update(r.Context(), j.run)
		}
		if !shard.Reported {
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
	exists := err == nil && 0 <= i && i < len(shards)
	if !exists || shards[i].ClaimedBy != j.pod.UID {
		return nil, refuse(http.StatusForbidden, "pod %s has not claimed that part of the plan", j.pod.Name)
	}
	shards[i].Reported = true
	shards[i].Done = shards[i].Total
	return struct{}{}, s.Client.Status().Update(r.Context(), j.run)
}
