package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
)

// putArtifact stores an artifact of the Job's step, within its size limit and the run's budget.
func (s *Server) putArtifact(r *http.Request, j job) (any, error) {
	name := r.PathValue("artifact")
	if !j.mayStore(name) {
		return nil, refuse(http.StatusForbidden, "Job %s may not store %q", j.run.Status.Job.Name, name)
	}
	// A state is taken even from a pod that was given up for lost.
	if !run.IsRescued(name) {
		if err := j.checkOpen(); err != nil {
			return nil, err
		}
	}
	limit := sizeLimit(name)
	tooLarge := fmt.Sprintf("%s is over the limit of %d MiB", name, limit>>20)
	if r.ContentLength > limit {
		return nil, s.refuseUpload(r.Context(), j, name, tooLarge)
	}
	if r.ContentLength >= 0 {
		limit = r.ContentLength
	}
	err := s.ledger.Put(r.Context(), store.Upload{
		Run:      store.RunOf(j.run),
		Step:     stepOf(j.run.Status.Job),
		Name:     name,
		Content:  http.MaxBytesReader(nil, r.Body, limit),
		MaxBytes: limit,
	})
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, s.refuseUpload(r.Context(), j, name, tooLarge)
	}
	if errors.Is(err, store.ErrOverBudget) {
		return nil, s.refuseUpload(r.Context(), j, name, err.Error())
	}
	return struct{}{}, err
}

func (j job) mayStore(name string) bool {
	if shard := j.shard(); shard != nil && shard.Makes(name) {
		return true
	}
	switch {
	case j.helps():
		return false
	case run.IsRescued(name) && j.run.Status.Job.Stage != v1alpha1.StageApply:
		// No budget holds a rescued state, and nobody has approved the code that a plan runs.
		return false
	case run.IsOutputs(name):
		// Sensitive outputs are stored only if the run asked for them.
		return name == grant.RequestOf(j.run).OutputsArtifact()
	}
	return run.IsStepArtifact(name) || run.IsInterim(name)
}

func sizeLimit(name string) int64 {
	switch {
	case name == run.ReportArtifact || run.IsInterim(name):
		return protocol.MaxReportBytes
	case name == run.SchemasArtifact:
		return run.MaxSchemasBytes
	case run.IsOutputs(name):
		return run.MaxOutputsBytes
	}
	return protocol.MaxArtifactBytes
}

// refuseUpload puts the Job's first refusal in the run's status, because the Job goes on without the artifact.
// It cannot go on without its report or a rescued state, and then fails with these words.
func (s *Server) refuseUpload(ctx context.Context, j job, name, cause string) error {
	message := cause + "; run fewer units at a time"
	isFirst := j.run.Status.Job.OverLimit == ""
	endsJob := name == run.ReportArtifact || run.IsRescued(name)
	if isFirst && !endsJob {
		if err := s.noteOverLimit(ctx, j.run, message); err != nil {
			return err
		}
	}
	return refuse(http.StatusRequestEntityTooLarge, "%s", message)
}

// noteOverLimit tests only that the Job is the same, because its progress changes the run's version during a long upload.
func (s *Server) noteOverLimit(ctx context.Context, r *v1alpha1.McpRun, message string) error {
	patch, err := json.Marshal([]map[string]any{
		{"op": "test", "path": "/metadata/uid", "value": r.UID},
		{"op": "test", "path": "/status/job/name", "value": r.Status.Job.Name},
		{"op": "add", "path": "/status/job/overLimit", "value": message},
	})
	if err != nil {
		return err
	}
	return s.Client.Status().Patch(ctx, r, client.RawPatch(types.JSONPatchType, patch))
}

// planOverLimit reports whether the Job is a plan that lacks an artifact. Nothing interrupts an apply for its logs.
func planOverLimit(job *v1alpha1.RunJob) bool {
	return job.Stage == v1alpha1.StagePlan && job.OverLimit != ""
}
