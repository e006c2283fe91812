package environment

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/controllers/internal/optimistic"
	"github.com/mcpenv/mcpenv/internal/kube/workload"
)

// adopt adds the finalizer and records the checkout's name. Both must be one
// write: a finalizer without the record marks an environment of an earlier release.
func (r *reconciler) adopt(ctx context.Context, env *v1alpha1.McpEnvironment) error {
	name := workload.CheckoutNameRecord(env)
	return optimistic.PatchFinalizer(ctx, r, env, func(object client.Object, finalizer string) bool {
		before, annotated := env.Annotations[v1alpha1.AnnotationCheckoutName]
		metav1.SetMetaDataAnnotation(&env.ObjectMeta, v1alpha1.AnnotationCheckoutName, name)
		added := controllerutil.AddFinalizer(object, finalizer)
		return added || !annotated || before != name
	})
}
