package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/workload"
)

const fitAdvice = "change it, or fit spec.runner.resources to it"

// checkQuotas works out what admission would say of a Job's pod. A dry run would need the right to create pods.
func (d *doctor) checkQuotas(ctx context.Context, env *v1alpha1.McpEnvironment) {
	var quotas corev1.ResourceQuotaList
	var ranges corev1.LimitRangeList
	inNamespace := client.InNamespace(env.Namespace)
	if err := cmp.Or(d.List(ctx, &quotas, inNamespace), d.List(ctx, &ranges, inNamespace)); err != nil {
		d.skip("the ResourceQuotas and LimitRanges cannot be listed: %v", err)
		return
	}
	// The pods of a plan and an apply have the same resources and priority.
	example := &v1alpha1.McpRun{Status: v1alpha1.McpRunStatus{Job: &v1alpha1.RunJob{Stage: v1alpha1.StagePlan}}}
	pod := workload.Builder{}.Job(env, example).Spec.Template.Spec
	resources := withDefaults(pod.Containers[0].Resources, ranges.Items)

	fits := true
	for _, limitRange := range ranges.Items {
		for _, breach := range breaches(limitRange, resources) {
			fits = false
			d.problem("LimitRange %q refuses the pods of Jobs: %s; %s", limitRange.Name, breach, fitAdvice)
		}
	}
	for _, quota := range quotas.Items {
		if covers(quota.Spec, pod.PriorityClassName, resources) {
			hasRoom := d.checkQuota(quota, resources)
			fits = fits && hasRoom
		}
	}
	if fits && len(quotas.Items)+len(ranges.Items) > 0 {
		d.ok("a Job fits the namespace's ResourceQuotas and LimitRanges")
	}
}

// checkQuota reports whether the quota has room for a Job and its pod.
func (d *doctor) checkQuota(quota corev1.ResourceQuota, resources corev1.ResourceRequirements) (fits bool) {
	fits = true
	for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
		hard, used := quota.Spec.Hard[name], quota.Status.Used[name]
		needed, specified := usage(name, resources)
		total := used.DeepCopy()
		total.Add(needed)
		switch {
		case !specified && slices.Contains(mustBeSpecified, name):
			d.problem("ResourceQuota %q refuses the pods of Jobs: they must specify %s; %s", quota.Name, name, fitAdvice)
		case needed.Cmp(hard) > 0:
			d.problem("ResourceQuota %q refuses every Job: one needs %s=%s, and it allows %s; %s", quota.Name, name, &needed, &hard, fitAdvice)
		case !needed.IsZero() && total.Cmp(hard) > 0:
			d.warn("ResourceQuota %q has no room for a Job now: one needs %s=%s, and %s of %s are used", quota.Name, name, &needed, &used, &hard)
		default:
			continue
		}
		fits = false
	}
	return fits
}

// mustBeSpecified are the resources whose quota refuses a pod that does not name them.
var mustBeSpecified = []corev1.ResourceName{"cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory"}

// usage is what a Job with one pod takes of a quota's resource.
func usage(name corev1.ResourceName, resources corev1.ResourceRequirements) (needed resource.Quantity, specified bool) {
	if name == "pods" || name == "count/pods" || name == "count/jobs.batch" {
		return resource.MustParse("1"), true
	}
	if limited, ok := strings.CutPrefix(string(name), "limits."); ok {
		needed, specified = resources.Limits[corev1.ResourceName(limited)]
		return needed, specified
	}
	needed, specified = resources.Requests[corev1.ResourceName(strings.TrimPrefix(string(name), "requests."))]
	return needed, specified
}

// covers reports whether a Job's pod is in all of a quota's scopes.
func covers(quota corev1.ResourceQuotaSpec, priorityClass string, resources corev1.ResourceRequirements) bool {
	var scopes []corev1.ScopedResourceSelectorRequirement
	if quota.ScopeSelector != nil {
		scopes = slices.Clone(quota.ScopeSelector.MatchExpressions)
	}
	for _, name := range quota.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: name, Operator: corev1.ScopeSelectorOpExists})
	}
	bestEffort := resources.Requests.Cpu().IsZero() && resources.Requests.Memory().IsZero()
	for _, scope := range scopes {
		if !inScope(scope, priorityClass, bestEffort) {
			return false
		}
	}
	return true
}

func inScope(scope corev1.ScopedResourceSelectorRequirement, priorityClass string, bestEffort bool) bool {
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeNotTerminating:
		// The deadline is the Job's, and not its pod's.
		return true
	case corev1.ResourceQuotaScopeBestEffort:
		return bestEffort
	case corev1.ResourceQuotaScopeNotBestEffort:
		return !bestEffort
	case corev1.ResourceQuotaScopePriorityClass:
		return selectsClass(scope, priorityClass)
	}
	return false
}

func selectsClass(scope corev1.ScopedResourceSelectorRequirement, priorityClass string) bool {
	switch scope.Operator {
	case corev1.ScopeSelectorOpIn:
		return slices.Contains(scope.Values, priorityClass)
	case corev1.ScopeSelectorOpNotIn:
		return !slices.Contains(scope.Values, priorityClass)
	case corev1.ScopeSelectorOpExists:
		return priorityClass != ""
	case corev1.ScopeSelectorOpDoesNotExist:
		return priorityClass == ""
	}
	return false
}

// withDefaults fills in a container's resources as the API server does: a request from its own limit, and then both from the LimitRanges.
func withDefaults(own corev1.ResourceRequirements, ranges []corev1.LimitRange) corev1.ResourceRequirements {
	filled := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	for _, limitRange := range slices.Backward(ranges) {
		for _, item := range limitRange.Spec.Limits {
			if item.Type == corev1.LimitTypeContainer {
				maps.Copy(filled.Limits, item.Default)
				maps.Copy(filled.Requests, item.DefaultRequest)
			}
		}
	}
	maps.Copy(filled.Limits, own.Limits)
	maps.Copy(filled.Requests, own.Limits)
	maps.Copy(filled.Requests, own.Requests)
	return filled
}

// breaches lists the rules of a LimitRange that a pod of one container breaks.
func breaches(limitRange corev1.LimitRange, resources corev1.ResourceRequirements) (found []string) {
	for _, item := range limitRange.Spec.Limits {
		if item.Type != corev1.LimitTypeContainer && item.Type != corev1.LimitTypePod {
			continue
		}
		for name, byDefault := range item.Default {
			if request := resources.Requests[name]; byDefault.Equal(resources.Limits[name]) && request.Cmp(byDefault) > 0 {
				found = append(found, fmt.Sprintf("they request %s of %s, which is over its default limit of %s", &request, name, &byDefault))
			}
		}
		for name, least := range item.Min {
			if request := resources.Requests[name]; request.Cmp(least) < 0 {
				found = append(found, fmt.Sprintf("they request %s of %s, which is under its minimum of %s", &request, name, &least))
			}
		}
		for name, most := range item.Max {
			if limit, limited := resources.Limits[name]; !limited || limit.Cmp(most) > 0 {
				found = append(found, fmt.Sprintf("they need a limit on %s of at most %s", name, &most))
			}
		}
		for name, ratio := range item.MaxLimitRequestRatio {
			request, limit := resources.Requests[name], resources.Limits[name]
			if limit.IsZero() || limit.AsApproximateFloat64() > request.AsApproximateFloat64()*ratio.AsApproximateFloat64() {
				found = append(found, fmt.Sprintf("they need a limit on %s of at most %s times their request", name, &ratio))
			}
		}
	}
	slices.Sort(found)
	return found
}
