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
	if !plansResources(d.run) || !fitsIndexedJob(jobName) {
		return nil
	}
	units := d.run.Spec.ExpectedUnits
	if d.status.Plan != nil {
		units = d.status.Plan.DeferredUnits
	}
	split := d.env.Spec.Runner.Split
	unitsPerPod := cmp.Or(split.UnitsPerPod, defaultUnitsPerPod)
	maxPods := cmp.Or(split.MaxPods, defaultMaxPods)
	pods := min((units-1)/unitsPerPod+1, maxPods)
	if pods < 2 {
		return nil
	}
	return make([]v1alpha1.Shard, pods)
}

// fitsIndexedJob reports whether the name, with an index after it, can be a pod's host name.
func fitsIndexedJob(name string) bool {
	return len(name) <= maxIndexedName && !strings.Contains(name, ".")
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
