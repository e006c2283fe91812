package broker

import (
	"net/http"

	"k8s.io/utils/ptr"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
)

// noteProgress writes status at a bounded rate, whatever the Job sends: it runs the repository's code.
func (s *Server) noteProgress(r *http.Request, j job) (any, error) {
	if err := j.checkOpen(); err != nil {
		return nil, err
	}
	var progress run.Progress
	if err := decode(r, &progress); err != nil {
		return nil, err
	}
	status := j.run.Status.Job
	instruction := protocol.Instruction{Cancel: j.run.Spec.Cancel || planOverLimit(status)}
	latest := j.wholeProgress(v1alpha1.RunProgress{
		Done:    count(progress.Done),
		Total:   count(progress.Total),
		Message: statusText(progress.Message),
	})
	_, justWritten := s.progressed.Get(j.run.UID)
	unchanged := latest == ptr.Deref(status.Progress, v1alpha1.RunProgress{})
	if justWritten || unchanged {
		return instruction, nil
	}
	s.progressed.Set(j.run.UID, true, protocol.ProgressInterval/2)
	status.Progress = &latest
	return instruction, s.Client.Status().Update(r.Context(), j.run)
}

// wholeProgress notes a pod's progress in its shard, and returns that of all shards.
func (j job) wholeProgress(own v1alpha1.RunProgress) v1alpha1.RunProgress {
	shards := j.run.Status.Job.Shards
	if len(shards) == 0 {
		return own
	}
	if held := j.shard(); held != nil {
		shards[held.Index].Done = own.Done
		shards[held.Index].Total = own.Total
	}
	whole := v1alpha1.RunProgress{Message: own.Message}
	for _, shard := range shards {
		whole.Done = count(int(whole.Done) + int(shard.Done))
		whole.Total = count(int(whole.Total) + int(shard.Total))
	}
	return whole
}
