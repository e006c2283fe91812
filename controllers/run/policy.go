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
	forgedApproval := fmt.Appendf(nil, `{"metadata":{"annotations":{"%sprobe":"probe %d"}}}`, v1alpha1.ApprovalAnnotationPrefix, time.Now().UnixNano())
	_, forgedSession := session.New(run.Namespace, run.Spec.Environment, v1alpha1.VerbUse, authenticationv1.UserInfo{Username: "mcpenv:probe"}, time.Second)

	for _, probe := range []struct {
		policy string
		err    error
	}{
		{runsPolicy, r.Patch(ctx, run.DeepCopy(), client.RawPatch(types.MergePatchType, forgedApproval), client.DryRunAll)},
		{sessionsPolicy, r.Create(ctx, forgedSession, client.DryRunAll)},
	} {
		if probe.err == nil {
			return probe.policy, nil
		}
		// Only the message tells which policy denied a request.
		if !strings.Contains(probe.err.Error(), fmt.Sprintf("ValidatingAdmissionPolicy '%s'", probe.policy)) {
			return "", fmt.Errorf("probe the policy %s: %w", probe.policy, probe.err)
		}
	}
	return "", nil
}
