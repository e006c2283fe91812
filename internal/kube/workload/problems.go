package workload

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Problem says what keeps a pod from running, or is empty. misconfigured is set
// when the pod names a Secret, a ConfigMap or a key that the kubelet cannot get.
func Problem(pod *corev1.Pod) (message string, misconfigured bool) {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return fmt.Sprintf("pod %s cannot be scheduled: %s", pod.Name, c.Message), false
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch waiting := c.State.Waiting; {
		case waiting == nil || waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing":
		case c.LastTerminationState.Terminated != nil:
			return fmt.Sprintf("pod %s keeps stopping: %s", pod.Name, ending(c.LastTerminationState.Terminated)), false
		default:
			return fmt.Sprintf("pod %s cannot start: %s", pod.Name, waiting.Message), waiting.Reason == "CreateContainerConfigError"
		}
	}
	return "", false
}

// Ended says how a pod ended, or is empty while it has not.
func Ended(pod *corev1.Pod) string {
	if pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded {
		return ""
	}
	for _, c := range pod.Status.ContainerStatuses {
		if c.State.Terminated != nil && pod.Status.Reason == "" {
			return fmt.Sprintf("pod %s ended: %s", pod.Name, ending(c.State.Terminated))
		}
	}
	return fmt.Sprintf("pod %s ended: %s %s", pod.Name, pod.Status.Reason, pod.Status.Message)
}

// Shortage says that a Job's pod was ended for want of memory or disk, and which setting gives it more. It is empty for any other pod.
func Shortage(pod *corev1.Pod) string {
	const setting = "spec.runner.resources of the environment"
	if pod.Status.Reason == "Evicted" {
		// Only the kubelet's words tell which resource it was.
		said := strings.TrimSpace(pod.Status.Message)
		switch lower := strings.ToLower(said); {
		case strings.Contains(lower, "ephemeral"):
			return fmt.Sprintf("pod %s was evicted for its use of disk (%s); raise ephemeral-storage in %s", pod.Name, said, setting)
		case strings.Contains(lower, "low on resource: memory"):
			return fmt.Sprintf("pod %s was evicted for its use of memory (%s); raise requests.memory in %s, or lower the run's parallelism", pod.Name, said, setting)
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		// A container whose program outlived a killed child has this reason too, and has reported for itself.
		if t := c.State.Terminated; t == nil || t.Reason != "OOMKilled" || t.ExitCode == 0 {
			continue
		}
		if limit := pod.Spec.Containers[0].Resources.Limits.Memory(); !limit.IsZero() {
			return fmt.Sprintf("pod %s ran out of memory (OOMKilled) at its limit of %s; raise limits.memory in %s, or lower the run's parallelism", pod.Name, limit, setting)
		}
		return fmt.Sprintf("pod %s ran out of memory (OOMKilled) on its node; raise requests.memory in %s, or lower the run's parallelism", pod.Name, setting)
	}
	return ""
}

func ending(t *corev1.ContainerStateTerminated) string {
	lines := strings.Split(strings.TrimSpace(t.Message), "\n")
	return strings.TrimSpace(fmt.Sprintf("%s (exit code %d) %s", t.Reason, t.ExitCode, lines[len(lines)-1]))
}
