package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// Scope is the namespaces that are searched for runs.
type Scope struct {
	// Namespaces holds only metav1.NamespaceAll for a user who may read all.
	Namespaces []string
	// Note says why there may be others.
	Note string
}

// FindScope returns the namespaces whose runs the user may list. One who may
// list neither all runs nor the namespaces has only those that the kubeconfig knows.
func (c *Client) FindScope(ctx context.Context, ofKubeconfig []string) (Scope, error) {
	everywhere, err := c.mayListRuns(ctx, metav1.NamespaceAll)
	if everywhere || err != nil {
		return Scope{Namespaces: []string{metav1.NamespaceAll}}, err
	}
	var scope Scope
	var listed corev1.NamespaceList
	var candidates []string
	switch err := c.List(ctx, &listed); {
	case apierrors.IsForbidden(err):
		candidates = slices.Compact(slices.Sorted(slices.Values(ofKubeconfig)))
		scope.Note = fmt.Sprintf("you may not list namespaces, so only those of your kubeconfig were searched (%s); name others as arguments",
			strings.Join(candidates, ", "))
	case err != nil:
		return scope, fmt.Errorf("list the namespaces: %w", err)
	}
	for _, namespace := range listed.Items {
		candidates = append(candidates, namespace.Name)
	}
	for _, namespace := range candidates {
		allowed, err := c.mayListRuns(ctx, namespace)
		if err != nil {
			return scope, err
		}
		if allowed {
			scope.Namespaces = append(scope.Namespaces, namespace)
		}
	}
	if len(scope.Namespaces) == 0 && scope.Note == "" {
		scope.Note = "you may list runs in no namespace; ask for the ClusterRole mcpenv-approver in that of an environment"
	}
	return scope, nil
}

func (c *Client) mayListRuns(ctx context.Context, namespace string) (bool, error) {
	err := c.List(ctx, &v1alpha1.McpRunList{}, client.InNamespace(namespace), client.Limit(1))
	if apierrors.IsForbidden(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("list runs: %w", err)
	}
	return true, nil
}

// Environments lists those of the scope that the user may see.
func (c *Client) Environments(ctx context.Context, scope Scope) ([]v1alpha1.McpEnvironment, error) {
	var all []v1alpha1.McpEnvironment
	for _, namespace := range scope.Namespaces {
		var list v1alpha1.McpEnvironmentList
		if err := c.List(ctx, &list, client.InNamespace(namespace)); err != nil && !apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("list environments: %w", err)
		}
		all = append(all, list.Items...)
	}
	return all, nil
}
