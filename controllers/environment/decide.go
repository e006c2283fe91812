package environment

import (
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/approval/rules"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/kube/workload"
	"github.com/mcpenv/mcpenv/internal/protocol"
)

// facts are what one pass saw.
type facts struct {
	// applyErr is why the environment's objects could not be made. Without it, deployment is set.
	applyErr   error
	deployment *appsv1.Deployment
	pods       []corev1.Pod
	// withoutAccount are the identities that name a ServiceAccount which does not exist.
	withoutAccount []workload.Component
}

// verdict is why an environment is or is not ready.
type verdict struct {
	reason, message string
	stalled         bool
}

// checks are in order of cause: the first to object explains the rest.
var checks = []func(*v1alpha1.McpEnvironment, facts) *verdict{checkChildren, checkAccounts, checkPods, checkSource, checkRollout}

func decide(env *v1alpha1.McpEnvironment, seen facts, now time.Time) v1alpha1.McpEnvironmentStatus {
	status := statusWith(env, judge(env, seen, now), now)
	status.ServerPod = answering(seen.pods)
	return status
}

func answering(pods []corev1.Pod) string {
	for i := range pods {
		for _, c := range pods[i].Status.Conditions {
			if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue && pods[i].DeletionTimestamp == nil {
				return pods[i].Name
			}
		}
	}
	return ""
}

func judge(env *v1alpha1.McpEnvironment, seen facts, now time.Time) verdict {
	grants, _ := grant.InForce(env, now)
	if err := grants.Validate(); err != nil {
		return verdict{v1alpha1.ReasonInvalidGrants, strings.ReplaceAll(err.Error(), "\n", "; "), true}
	}
	if err := rules.Check(env.Spec.Approval.Rules); err != nil {
		return verdict{v1alpha1.ReasonInvalidRules, err.Error(), true}
	}
	if env.Spec.Suspend {
		return verdict{reason: v1alpha1.ReasonSuspended, message: "Calls are refused and no Job starts until spec.suspend is unset"}
	}
	for _, check := range checks {
		if objection := check(env, seen); objection != nil {
			return *objection
		}
	}
	return verdict{reason: v1alpha1.ReasonServing, message: "Serving " + env.Spec.Source.Ref + keptNameNotice(env)}
}

// keptNameNotice tells the owner when an edit of the URL has left the checkout's name behind.
func keptNameNotice(env *v1alpha1.McpEnvironment) string {
	source := env.Spec.Source
	name, cloned := workload.CheckoutName(env), workload.CloneName(source.URL)
	if source.CheckoutName != "" || name == cloned || name == protocol.FixedCheckoutName {
		return ""
	}
	return fmt.Sprintf("; the checkout is still named %q, while git clone would name it %q; set spec.source.checkoutName to the name that your states' keys have", name, cloned)
}

func checkChildren(_ *v1alpha1.McpEnvironment, seen facts) *verdict {
	if seen.applyErr != nil {
		return &verdict{v1alpha1.ReasonServerFailed, seen.applyErr.Error(), true}
	}
	return nil
}

func checkAccounts(env *v1alpha1.McpEnvironment, seen facts) *verdict {
	if len(seen.withoutAccount) == 0 {
		return nil
	}
	c := seen.withoutAccount[0]
	message := fmt.Sprintf("ServiceAccount %q does not exist; create it, or change spec.identities.%s.serviceAccountName", workload.ServiceAccountName(env, c), c)
	return &verdict{v1alpha1.ReasonServiceAccountNotFound, message, true}
}

func checkPods(_ *v1alpha1.McpEnvironment, seen facts) *verdict {
	for _, c := range seen.deployment.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return &verdict{v1alpha1.ReasonServerFailed, c.Message, true}
		}
	}
	for i := range seen.pods {
		if trouble, _ := workload.Problem(&seen.pods[i]); trouble != "" && seen.pods[i].DeletionTimestamp == nil {
			return &verdict{v1alpha1.ReasonServerFailed, trouble, true}
		}
	}
	return nil
}

func checkSource(env *v1alpha1.McpEnvironment, _ facts) *verdict {
	switch source := currentSource(env); {
	case source == nil:
		return &verdict{reason: v1alpha1.ReasonServerStarting, message: "Waiting for the server to fetch " + env.Spec.Source.URL}
	case source.Reason != "":
		// A server that could once be reached may come back by itself.
		passing := source.Reason == v1alpha1.ReasonSourceUnreachable && source.Commit != ""
		return &verdict{source.Reason, source.Message, !passing}
	}
	return nil
}

func checkRollout(_ *v1alpha1.McpEnvironment, seen facts) *verdict {
	d := seen.deployment
	if s := d.Status; s.ObservedGeneration < d.Generation || s.UpdatedReplicas < s.Replicas || s.AvailableReplicas == 0 || answering(seen.pods) == "" {
		return &verdict{reason: v1alpha1.ReasonServerStarting, message: "Waiting for Deployment " + d.Name}
	}
	return nil
}

func deleting(runs []v1alpha1.McpRun) verdict {
	for i := range runs {
		if runs[i].Status.Phase == v1alpha1.PhaseApplying {
			return verdict{reason: v1alpha1.ReasonDeleting, message: fmt.Sprintf("Waiting for run %s to finish applying", runs[i].Name)}
		}
	}
	return verdict{reason: v1alpha1.ReasonDeleting, message: "Deleting the runs; no infrastructure is destroyed"}
}

// currentSource is the server's report, unless it is about an earlier spec.
func currentSource(env *v1alpha1.McpEnvironment) *v1alpha1.SourceStatus {
	if source := env.Status.Source; source != nil && source.SpecHash == workload.SourceHash(env) {
		return source
	}
	return nil
}

func statusWith(env *v1alpha1.McpEnvironment, v verdict, now time.Time) v1alpha1.McpEnvironmentStatus {
	status := *env.Status.DeepCopy()
	status.ObservedGeneration, status.ShortCommit = env.Generation, ""
	status.CheckoutName = workload.CheckoutName(env)
	if status.Source = currentSource(env); status.Source != nil {
		status.ShortCommit = fmt.Sprintf("%.7s", status.Source.Commit)
	}
	grants, _ := grant.InForce(env, now)
	names := make([]string, len(grants.Capabilities))
	for i, c := range grants.Capabilities {
		names[i] = string(c)
	}
	status.Capabilities = strings.Join(names, ",")

	set := func(kind string, holds bool) {
		condition := metav1.Condition{
			Type: kind, Status: metav1.ConditionFalse, Reason: v.reason, Message: v.message,
			ObservedGeneration: env.Generation, LastTransitionTime: metav1.NewTime(now),
		}
		if holds {
			condition.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	set(v1alpha1.ConditionReady, v.reason == v1alpha1.ReasonServing)
	if v.stalled {
		set(v1alpha1.ConditionStalled, true)
	} else {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionStalled)
	}
	return status
}
