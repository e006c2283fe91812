// Package granter is what a granter does: list, add to and take from an environment's spec.grants.
package granter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/mcp/bridge"
)

// fieldOwner does not start with "kubectl": Flux takes over the fields of such managers, and would undo a grant.
const fieldOwner = client.FieldOwner("mcpenv-grant")

// onConflict outlasts other granters, and the operator's writes of status.
var onConflict = wait.Backoff{Steps: 20, Duration: 20 * time.Millisecond, Factor: 1.2, Jitter: 1}

// Granter works on one environment, and prints its grants after each change.
type Granter struct {
	Cluster     *bridge.Cluster
	Environment string
	Out         io.Writer
}

// List prints the grants in force.
func (g Granter) List(ctx context.Context) error {
	env, err := g.read(ctx)
	if err != nil {
		return err
	}
	return g.print(env)
}

// Grant adds a grant in the user's own name.
func (g Granter) Grant(ctx context.Context, added v1alpha1.Grant) error {
	user, err := g.Cluster.WhoAmI(ctx)
	if err != nil {
		return err
	}
	added.GrantedBy = user.Username
	return g.edit(ctx, user.Username, func(env *v1alpha1.McpEnvironment) ([]v1alpha1.Grant, error) {
		return grant.Add(env, added, time.Now())
	})
}

// Revoke takes away all that it can, and returns an error if that is less than was asked.
func (g Granter) Revoke(ctx context.Context, revocation grant.Revocation) error {
	user, err := g.Cluster.WhoAmI(ctx)
	if err != nil {
		return err
	}
	var missed []string
	err = g.edit(ctx, user.Username, func(env *v1alpha1.McpEnvironment) ([]v1alpha1.Grant, error) {
		missed = revocation.Missed(env)
		return revocation.Apply(env, time.Now()), nil
	})
	if err == nil && len(missed) > 0 {
		err = errors.New(strings.Join(missed, "\n"))
	}
	return err
}

// edit writes the whole list, and so only if nobody has changed the environment since it was read.
// What the change takes away is revoked in the name of user.
func (g Granter) edit(ctx context.Context, user string, change func(*v1alpha1.McpEnvironment) ([]v1alpha1.Grant, error)) error {
	var changed *v1alpha1.McpEnvironment
	err := retry.RetryOnConflict(onConflict, func() error {
		env, err := g.read(ctx)
		if err != nil {
			return err
		}
		changed = env.DeepCopy()
		if changed.Spec.Grants, err = change(env); err != nil {
			return err
		}
		changed.Spec.Revocations = grant.Revocations(env, changed.Spec.Grants, user, time.Now())
		return g.Cluster.Patch(ctx, changed, client.MergeFromWithOptions(env, client.MergeFromWithOptimisticLock{}), fieldOwner)
	})
	if apierrors.IsForbidden(err) {
		err = fmt.Errorf("changing grants needs the ClusterRole mcpenv-granter in namespace %s: %w", g.Cluster.Namespace, err)
	}
	if err != nil {
		return err
	}
	return g.print(changed)
}

func (g Granter) read(ctx context.Context) (*v1alpha1.McpEnvironment, error) {
	return g.Cluster.Environment(ctx, g.Environment)
}

func (g Granter) print(env *v1alpha1.McpEnvironment) error {
	grants := grant.Live(env, time.Now())
	if len(grants) == 0 {
		_, err := fmt.Fprintf(g.Out, "McpEnvironment %q has no grants.\n", env.Name)
		return err
	}
	table := tabwriter.NewWriter(g.Out, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "NAME\tCAPABILITIES\tCOMMANDS\tEXPIRES\tGRANTED BY")
	for _, each := range grants {
		expires := "never"
		if each.ExpiresAt != nil {
			expires = each.ExpiresAt.UTC().Format(time.RFC3339)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n",
			run.Printable(each.Name),
			cell("%s", each.Capabilities),
			cell("%q", each.AllowedCommands),
			expires,
			run.Printable(cmp.Or(each.GrantedBy, "<unknown>")),
		)
	}
	return table.Flush()
}

func cell[T any](format string, items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprintf(format, item)
	}
	return cmp.Or(strings.Join(texts, ","), "<none>")
}
