package run

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/controllers/internal/related"
	runs "github.com/mcpenv/mcpenv/internal/run"
)

// facts are what one pass saw.
type facts struct {
	// env is nil if the environment does not exist.
	env       *v1alpha1.McpEnvironment
	setupHash string

	// job and pods are those that status.job names.
	job  *batchv1.Job
	pods []corev1.Pod
	// podRefusal is why the API server does not admit a pod of that Job.
	podRefusal string

	// applying names another run of the environment that is applying, and planning counts those that plan.
	applying string
	planning int

	// planRun is the one that spec.planRun names, until its plans are taken over. unreadable is why that failed.
	planRun    *v1alpha1.McpRun
	unreadable error

	// unenforced names an admission policy that let an invalid request through.
	unenforced string
	// verdict is what the environment's rules say of the plan that is about to be acted on.
	verdict *v1alpha1.RulesVerdict
	// draining means that an uninstall waits for the applies to end.
	draining bool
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
	if seen.pods, err = r.podsOf(ctx, run); err != nil {
		return seen, err
	}
	seen.podRefusal = r.podRefusal(ctx, run, seen)
	if seen.verdict, err = r.judge(ctx, run, seen.env); err != nil {
		return seen, err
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

// podsOf lists the pods of the run's latest Job.
func (r *reconciler) podsOf(ctx context.Context, run *v1alpha1.McpRun) ([]corev1.Pod, error) {
	job := run.Status.Job
	if job == nil {
		return nil, nil
	}
	var pods corev1.PodList
	ofJob := []client.ListOption{client.InNamespace(run.Namespace), client.MatchingLabels{v1alpha1.LabelRunUID: string(run.UID), batchv1.JobNameLabel: job.Name}}
	err := r.List(ctx, &pods, ofJob...)
	if err == nil && slices.ContainsFunc(workers(job), func(uid types.UID) bool { return podWith(pods.Items, uid) == nil }) {
		// Its absence ends the run, and the replica that took its claim may have a fresher cache.
		err = r.live.List(ctx, &pods, ofJob...)
	}
	return pods.Items, err
}

func podWith(pods []corev1.Pod, uid types.UID) *corev1.Pod {
	if i := slices.IndexFunc(pods, func(p corev1.Pod) bool { return p.UID == uid }); i >= 0 {
		return &pods[i]
	}
	return nil
}

// restsOnApprovals reports whether the run waits for approval, or is about to.
func restsOnApprovals(run *v1alpha1.McpRun) bool {
	planned := run.Status.Phase == v1alpha1.PhasePlanning && run.Status.Job.Reported && runs.Operation(run.Spec.Operation).NeedsApproval()
	return planned || run.Status.Phase == v1alpha1.PhaseAwaitingApproval
}

func (f *facts) countSiblings(ctx context.Context, reader client.Reader, run *v1alpha1.McpRun) error {
	siblings, err := related.Runs(ctx, reader, run.Namespace, run.Spec.Environment)
	f.applying, f.planning = "", 0
	for i := range siblings {
		switch sibling := &siblings[i]; {
		case sibling.UID == run.UID:
		case sibling.Status.Phase == v1alpha1.PhaseApplying:
			f.applying = sibling.Name
		case sibling.Status.Phase == v1alpha1.PhasePlanning && servesCall(sibling) == servesCall(run):
			f.planning++
		}
	}
	return err
}
