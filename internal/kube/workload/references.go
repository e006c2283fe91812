package workload

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// Reference is a Secret or a ConfigMap that a component's pods need.
type Reference struct {
	Kind, Name string
	Component  Component
}

// References lists those of an environment, each once.
func References(env *v1alpha1.McpEnvironment) (all []Reference) {
	for _, c := range Components {
		add := func(kind, name string, optional *bool) {
			if !ptr.Deref(optional, false) && !slices.ContainsFunc(all, func(r Reference) bool { return r.Kind == kind && r.Name == name }) {
				all = append(all, Reference{kind, name, c})
			}
		}
		pod := Builder{}.pod(env, c, v1alpha1.Workload{}).Spec
		if c == Server {
			pod = Builder{}.Deployment(env).Spec.Template.Spec
		}
		for _, volume := range pod.Volumes {
			// The volumes for masking only repeat what is named elsewhere.
			if volume.Secret != nil && !strings.HasPrefix(volume.Name, "secret-") {
				add("Secret", volume.Secret.SecretName, nil)
			} else if volume.ConfigMap != nil {
				add("ConfigMap", volume.ConfigMap.Name, nil)
			}
		}
		for _, from := range pod.Containers[0].EnvFrom {
			if from.SecretRef != nil {
				add("Secret", from.SecretRef.Name, from.SecretRef.Optional)
			} else if from.ConfigMapRef != nil {
				add("ConfigMap", from.ConfigMapRef.Name, from.ConfigMapRef.Optional)
			}
		}
		for _, v := range pod.Containers[0].Env {
			if from := v.ValueFrom; from != nil && from.SecretKeyRef != nil {
				add("Secret", from.SecretKeyRef.Name, from.SecretKeyRef.Optional)
			} else if from != nil && from.ConfigMapKeyRef != nil {
				add("ConfigMap", from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional)
			}
		}
		for _, ref := range pod.ImagePullSecrets {
			add("Secret", ref.Name, nil)
		}
	}
	return all
}
