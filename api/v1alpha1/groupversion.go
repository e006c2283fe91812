// Package v1alpha1 holds the kinds of the mcpenv.dev API group: [McpEnvironment], [McpRun]
// and [McpSession]. [AddToScheme] registers them with a client. The constants name the
// labels, annotations, conditions and reasons that scripts may rely on.
//
// +kubebuilder:object:generate=true
// +groupName=mcpenv.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of these kinds.
var GroupVersion = schema.GroupVersion{Group: "mcpenv.dev", Version: "v1alpha1"}

// AddToScheme registers the kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&McpEnvironment{}, &McpEnvironmentList{},
		&McpRun{}, &McpRunList{},
		&McpSession{}, &McpSessionList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
