package run

import (
	"context"
	"fmt"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/session"
)

// The ValidatingAdmissionPolicies that an approval's worth rests on: the
// first says who approved, and the second who asked.
const (
	runsPolicy     = "mcpenv-runs"
	sessionsPolicy = "mcpenv-sessions"
)

// unenforcedPolicy tries, as dry runs, what the policies must deny, and names
// one that did not. That a policy exists proves nothing: it may lack its
// binding, or only audit.
func (r *reconciler) unenforcedPolicy(ctx context.Context, run *v1alpha1.McpRun) (string, error) {
	probes := []struct {
		policy string
		forge  func(context.Context, *v1alpha1.McpRun) error
	}{
		{runsPolicy, r.forgeApproval},
		{sessionsPolicy, r.forgeSession},
	}
	for _, probe := range probes {
		err := probe.forge(ctx, run)
		if err == nil {
			return probe.policy, nil
		}
		if !isDenialBy(probe.policy, err) {
			return "", fmt.Errorf("probe the policy %s: %w", probe.policy, err)
		}
	}
	return "", nil
}

// forgeApproval is a dry run of an approval that names no digest and no user.
func (r *reconciler) forgeApproval(ctx context.Context, run *v1alpha1.McpRun) error {
	const format = `{"metadata":{"annotations":{"%sprobe":"probe %d"}}}`
	patch := fmt.Appendf(nil, format, v1alpha1.ApprovalAnnotationPrefix, time.Now().UnixNano())
	return r.Patch(ctx, run.DeepCopy(), client.RawPatch(types.MergePatchType, patch), client.DryRunAll)
}

// forgeSession is a dry run of a session in the name of another.
func (r *reconciler) forgeSession(ctx context.Context, run *v1alpha1.McpRun) error {
	other := authenticationv1.UserInfo{Username: "mcpenv:probe"}
	_, forged := session.New(run.Namespace, run.Spec.Environment, v1alpha1.VerbUse, other, time.Second)
	return r.Create(ctx, forged, client.DryRunAll)
}

// isDenialBy goes by the message, since nothing else tells which policy denied a request.
func isDenialBy(policy string, err error) bool {
	return strings.Contains(err.Error(), fmt.Sprintf("ValidatingAdmissionPolicy '%s'", policy))
}
