// Package statelock works out who holds the locks that a Job came across, and puts that into words.
package statelock

import (
	"fmt"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/run"
)

const (
	// maxInStatus is how many locks a run's status holds, and maxInMessage how many its message names.
	maxInStatus  = 64
	maxInMessage = 3
)

// Reported returns the locks in a report of r. runs are those of its namespace.
func Reported(r *v1alpha1.McpRun, report *run.Report, runs []v1alpha1.McpRun) (locks []v1alpha1.StateLock) {
	for _, unit := range report.Units {
		if unit.Lock == nil || !run.IsLockID(unit.Lock.ID) || len(locks) == maxInStatus {
			continue
		}
		lock := v1alpha1.StateLock{
			Unit: fmt.Sprintf("%.1024s", path.Join(r.Spec.WorkingDir, unit.Path)),
			ID:   unit.Lock.ID,
			Who:  fmt.Sprintf("%.256s", unit.Lock.Who),
		}
		if !unit.Lock.Since.IsZero() {
			lock.Since = new(metav1.NewTime(unit.Lock.Since))
		}
		lock.Holder, lock.HolderRun = holder(unit.Lock.Who, runs)
		locks = append(locks, lock)
	}
	return locks
}

// holder goes by the host name in the lock, which in a pod is the pod's name.
func holder(who string, runs []v1alpha1.McpRun) (v1alpha1.LockHolder, string) {
	for i := range runs {
		job := runs[i].Status.Job
		tookLock := job != nil && job.Pod != "" && strings.HasSuffix(who, "@"+job.Pod)
		if !tookLock {
			continue
		}
		if job.Reported || runs[i].Status.CompletionTime != nil {
			return v1alpha1.HolderGone, runs[i].Name
		}
		return v1alpha1.HolderRunning, runs[i].Name
	}
	return v1alpha1.HolderUnknown, ""
}

// Describe names a lock and says whether its holder is gone.
func Describe(lock v1alpha1.StateLock) string {
	text := fmt.Sprintf("Unit %s is locked with ID %s", lock.Unit, lock.ID)
	switch lock.Holder {
	case v1alpha1.HolderGone:
		return fmt.Sprintf("%s, and its holder, run %s, is gone", text, lock.HolderRun)
	case v1alpha1.HolderRunning:
		return fmt.Sprintf("%s by run %s, which is still at work", text, lock.HolderRun)
	}
	return fmt.Sprintf("%s by %q, which is no run of this namespace and may still be at work", text, lock.Who)
}

// Advise describes the locks in a run's status, each with the next step.
func Advise(r *v1alpha1.McpRun, locks []v1alpha1.StateLock) string {
	var sentences []string
	for _, lock := range locks[:min(len(locks), maxInMessage)] {
		command := fmt.Sprintf("kubectl mcpenv unlock %s %s -n %s", r.Spec.Environment, lock.ID, r.Namespace)
		next := map[v1alpha1.LockHolder]string{
			v1alpha1.HolderGone:    "release it with `" + command + "`",
			v1alpha1.HolderRunning: "wait for that run",
			v1alpha1.HolderUnknown: "once you know that it is not, release the lock with `" + command + "`",
		}[lock.Holder]
		sentences = append(sentences, Describe(lock)+"; "+next)
	}
	if len(locks) > maxInMessage {
		sentences = append(sentences, "The other locks are in status.locks")
	}
	return strings.Join(sentences, ". ")
}
