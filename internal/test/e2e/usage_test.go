//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// sampleUsage prints a pod's memory and disk in KiB, twice a second, until the pod ends.
// The proportional set size counts once the pages of a provider that several processes run.
const sampleUsage = `while :; do
  echo "$(cat /proc/[0-9]*/smaps_rollup | awk '/^Pss:/ { sum += $2 } END { print sum }')" "$(du -sck /workspace /tmp "$HOME" | tail -n 1)"
  sleep 0.5
done 2>/dev/null`

// peak is the most that a pod used, in bytes.
type peak struct{ memory, disk int64 }

// usage follows the pods of a site's Jobs.
type usage struct {
	*site
	stop    context.CancelFunc
	workers sync.WaitGroup
	// peaks are by the pod's name, and may be read once the workers have ended.
	peaks map[string]*peak
}

func (s *site) watchUsage(t *testing.T) *usage {
	ctx, stop := context.WithCancel(t.Context())
	u := &usage{site: s, stop: stop, peaks: map[string]*peak{}}
	u.workers.Go(func() {
		for ctx.Err() == nil {
			u.followNewPods()
			time.Sleep(2 * time.Second)
		}
	})
	return u
}

func (u *usage) followNewPods() {
	pods, err := u.try(admin, "", "get", "pods", "--selector", v1alpha1.LabelRun, "--field-selector=status.phase=Running", "--output=jsonpath={.items[*].metadata.name}")
	if err != nil {
		return
	}
	for pod := range strings.FieldsSeq(pods) {
		if u.peaks[pod] == nil {
			most := &peak{}
			u.peaks[pod] = most
			u.workers.Go(func() { *most = u.follow(pod) })
		}
	}
}

func (u *usage) follow(pod string) (most peak) {
	// The script dies with the pod, so its failure says nothing.
	samples, _ := u.try(admin, "", "exec", pod, "--", "sh", "-c", sampleUsage)
	for line := range strings.Lines(samples) {
		var memory, disk int64
		if _, err := fmt.Sscan(line, &memory, &disk); err == nil {
			most = peak{memory: max(most.memory, memory<<10), disk: max(most.disk, disk<<10)}
		}
	}
	return most
}

// requireWithinRequests logs each pod's peaks, and requires that they are below what it asked for.
func (u *usage) requireWithinRequests() {
	u.t.Helper()
	u.stop()
	u.workers.Wait()
	measured := 0
	for _, name := range slices.Sorted(maps.Keys(u.peaks)) {
		most := u.peaks[name]
		if most.memory == 0 {
			continue
		}
		measured++
		var pod corev1.Pod
		u.get(&pod, "pod", name)
		requests := pod.Spec.Containers[0].Resources.Requests
		u.t.Logf("%s used %d MiB of memory and %d MiB of disk", name, most.memory>>20, most.disk>>20)
		if most.memory > requests.Memory().Value() || most.disk > requests.StorageEphemeral().Value() {
			u.t.Errorf("%s used more than its requests of %s and %s", name, requests.Memory(), requests.StorageEphemeral())
		}
	}
	if measured == 0 {
		u.t.Error("no Job's pod was measured")
	}
}
