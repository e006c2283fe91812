package run

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// facts are what one pass saw.
type facts struct {
	// env is nil if the environment does not exist.
	env       *v1alpha1.McpEnvironment
	setupHash string

	// job and pods are those that status.job names.
	job  *batchv1.Job
	pods []corev1.Pod

	// applying names another run of the environment that is applying, and planning counts those that plan.
	applying string
	planning int

	// planRun is the one that spec.planRun names, until its plans are taken over. unreadable is why that failed.
	planRun    *v1alpha1.McpRun
	unreadable error

	// unenforced names an admission policy that let an invalid request through.
	unenforced string
}

func (r *reconciler) observe(ctx context.Context, run *v1alpha1.McpRun) (seen facts, err error) {
	var env v1alpha1.McpEnvironment
	key := client.ObjectKey{Namespace: run.Namespace, Name: run.Spec.Environment}
	if err = r.Get(ctx, key, &env); apierrors.IsNotFound(err) {
		// Its absence ends the run, so the cache's word is not enough.
		err = r.live.Get(ctx, key, &env)
	}
	if err == nil {
		seen.env, seen.setupHash = &env, r.workloads.SetupHash(&env)
	} else if !apierrors.IsNotFound(err) {
		return seen, err
	}

	if seen.job, err = r.jobOf(ctx, run); err != nil {
		return seen, err
	}
	if job := run.Status.Job; job != nil {
		var pods corev1.PodList
		ofJob := client.MatchingLabels{v1alpha1.LabelRunUID: string(run.UID), batchv1.JobNameLabel: job.Name}
		if err := r.List(ctx, &pods, client.InNamespace(run.Namespace), ofJob); err != nil {
			return seen, err
		}
		seen.pods = pods.Items
	}
	if run.Spec.PlanRun != "" && run.Status.Job == nil {
		var planRun v1alpha1.McpRun
		if err = r.live.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: run.Spec.PlanRun}, &planRun); err == nil {
			seen.planRun = &planRun
		} else if !apierrors.IsNotFound(err) {
			return seen, err
		}
	}
	// A deleted run is cancelled in any case, and a namespace that is being deleted admits no probe.
	if restsOnApprovals(run) && run.DeletionTimestamp == nil {
		if seen.unenforced, err = r.unenforcedPolicy(ctx, run); err != nil {
			return seen, err
		}
	}
	err = seen.countSiblings(ctx, r.Client, run)
	return seen, err
}

// restsOnApprovals reports whether the run waits for approval, or is about to.
func restsOnApprovals(run *v1alpha1.McpRun) bool {
	planned := run.Status.Phase == v1alpha1.PhasePlanning && run.Status.Job.Reported && run.Spec.Operation != v1alpha1.OperationPlan && !readsOutputs(run)
	return planned || run.Status.Phase == v1alpha1.PhaseAwaitingApproval
}

func (f *facts) countSiblings(ctx context.Context, reader client.Reader, run *v1alpha1.McpRun) error {
	siblings, err := runsOf(ctx, reader, run.Namespace, run.Spec.Environment)
	f.applying, f.planning = "", 0
	for i := range siblings {
		switch sibling := &siblings[i]; {
		case sibling.UID == run.UID:
		case sibling.Status.Phase == v1alpha1.PhaseApplying:
			f.applying = sibling.Name
		case sibling.Status.Phase == v1alpha1.PhasePlanning && readsOutputs(sibling) == readsOutputs(run):
			f.planning++
		}
	}
	return err
}

// runsOf lists an environment's runs. They are the cache's own and must not be changed.
func runsOf(ctx context.Context, reader client.Reader, namespace, environment string) ([]v1alpha1.McpRun, error) {
	var list v1alpha1.McpRunList
	err := reader.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{v1alpha1.FieldEnvironment: environment}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}
