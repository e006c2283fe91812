package bridge

import (
	"context"
	"errors"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// Cluster is a kubeconfig's view of one namespace.
type Cluster struct {
	client.WithWatch
	Namespace string
	config    *rest.Config
}

// NewCluster returns a client for the namespace.
func NewCluster(config *rest.Config, namespace string) (*Cluster, error) {
	scheme := runtime.NewScheme()
	err := errors.Join(
		authenticationv1.AddToScheme(scheme),
		authorizationv1.AddToScheme(scheme),
		corev1.AddToScheme(scheme),
		v1alpha1.AddToScheme(scheme),
	)
	if err != nil {
		return nil, err
	}
	c, err := client.NewWithWatch(config, client.Options{Scheme: scheme})
	return &Cluster{WithWatch: c, Namespace: namespace, config: config}, err
}

// WhoAmI asks the API server, which alone knows whom a certificate, a token or --as stands for.
func (c *Cluster) WhoAmI(ctx context.Context) (authenticationv1.UserInfo, error) {
	var review authenticationv1.SelfSubjectReview
	if err := c.Create(ctx, &review); err != nil {
		return authenticationv1.UserInfo{}, fmt.Errorf("ask the API server who you are: %w", err)
	}
	return review.Status.UserInfo, nil
}

// Environment reads an environment of the namespace.
func (c *Cluster) Environment(ctx context.Context, name string) (*v1alpha1.McpEnvironment, error) {
	var env v1alpha1.McpEnvironment
	err := c.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: name}, &env)
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("namespace %s has no McpEnvironment %q; find it with `kubectl get mcpenv -A`, and name its namespace with -n", c.Namespace, name)
	}
	return &env, err
}
