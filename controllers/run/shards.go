package run

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

const (
	defaultUnitsPerPod = 50
	defaultMaxPods     = 8
	// maxIndexedName leaves room for the index in a pod's host name.
	maxIndexedName = 60
)

// shards returns the parts of a plan Job that is worth several pods, or nil.
func (d *decision) shards(jobName string) []v1alpha1.Shard {
	units, split := d.run.Spec.ExpectedUnits, d.env.Spec.Runner.Split
	if d.status.Plan != nil {
		units = d.status.Plan.DeferredUnits
	}
	pods := min((units-1)/cmp.Or(split.UnitsPerPod, defaultUnitsPerPod)+1, cmp.Or(split.MaxPods, defaultMaxPods))
	switch operation := d.run.Spec.Operation; {
	case operation != v1alpha1.OperationPlan && operation != v1alpha1.OperationApply && operation != v1alpha1.OperationDestroy:
	case pods < 2 || len(jobName) > maxIndexedName || strings.Contains(jobName, "."):
	default:
		return make([]v1alpha1.Shard, pods)
	}
	return nil
}

// workers are the pods without which the Job cannot report.
func workers(job *v1alpha1.RunJob) (pods []types.UID) {
	if job.ClaimedBy == "" || job.Reported {
		return nil
	}
	for _, shard := range job.Shards {
		if shard.ClaimedBy != "" && !shard.Reported {
			pods = append(pods, shard.ClaimedBy)
		}
	}
	return append(pods, job.ClaimedBy)
}
