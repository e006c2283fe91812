package workload

import (
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/broker"
)

const (
	userID  = 65532
	homeDir = "/home/mcpenv"

	brokerCAAnnotation = "mcpenv.dev/broker-ca"
)

// pod is what server and Job pods share. It fits the restricted Pod Security
// level, and its only token is one that the Kubernetes API refuses.
func (b Builder) pod(env *v1alpha1.McpEnvironment, c Component, tuning v1alpha1.Workload, args ...string) corev1.PodTemplateSpec {
	id := identity(env, c)
	pod := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      Labels(env.Name, c),
			Annotations: map[string]string{brokerCAAnnotation: b.BrokerCA},
		},
		Spec: corev1.PodSpec{
			ServiceAccountName:           ServiceAccountName(env, c),
			AutomountServiceAccountToken: new(false),
			EnableServiceLinks:           new(false),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot:   new(true),
				RunAsUser:      new(int64(userID)),
				RunAsGroup:     new(int64(userID)),
				FSGroup:        new(int64(userID)),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{{
				Name:                     "mcpenv",
				Image:                    b.Image,
				ImagePullPolicy:          b.PullPolicy,
				Command:                  []string{"/usr/local/bin/mcpenv"},
				Args:                     append(args, "--broker="+b.BrokerURL),
				Env:                      mergeEnv(env.Spec.Env, id.Env, roleEnv(id)),
				EnvFrom:                  id.EnvFrom,
				Resources:                resources(tuning),
				TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false),
					ReadOnlyRootFilesystem:   new(true),
					Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}

	container := &pod.Spec.Containers[0]
	mount := func(name, dir string, source corev1.VolumeSource) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: dir, ReadOnly: source.EmptyDir == nil})
	}
	emptyDir := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	mount("workspace", broker.WorkDir, emptyDir)
	mount("tmp", "/tmp", emptyDir)
	mount("home", homeDir, emptyDir)
	mount("broker", path.Dir(broker.TokenFile), brokerVolume())
	if ref := env.Spec.Source.SecretRef; ref != nil {
		mount("source", broker.SourceSecretDir, secretVolume(ref.Name, nil))
	}
	// By the Secret's name, so that a pod of an older spec cannot pair it with another's URL.
	for i, name := range credentialSecrets(env) {
		mount(fmt.Sprintf("credentials-%d", i), path.Join(broker.CredentialsDir, name), secretVolume(name, nil))
	}
	for i, source := range secretsOf(container) {
		name := fmt.Sprintf("secret-%d", i)
		mount(name, path.Join(broker.SecretsDir, name), source)
	}
	return pod
}

func brokerVolume() corev1.VolumeSource {
	return corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{
			Audience: broker.Audience, Path: path.Base(broker.TokenFile), ExpirationSeconds: new(int64(3600)),
		}},
		{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{{
			Path:     path.Base(broker.CAFile),
			FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.annotations['" + brokerCAAnnotation + "']"},
		}}}},
	}}}
}

// secretVolume is optional so that a pod whose Secret is missing can say so:
// the operator may not read Secrets, and a failed mount shows only in Events.
func secretVolume(name string, items []corev1.KeyToPath) corev1.VolumeSource {
	return corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
		SecretName: name, Items: items, Optional: new(true), DefaultMode: new(int32(0o440)),
	}}
}

func credentialSecrets(env *v1alpha1.McpEnvironment) []string {
	var names []string
	for _, credential := range env.Spec.Credentials {
		names = append(names, credential.SecretRef.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// secretsOf returns volumes with the values that the container gets from Secrets.
func secretsOf(c *corev1.Container) []corev1.VolumeSource {
	var volumes []corev1.VolumeSource
	for _, from := range c.EnvFrom {
		if from.SecretRef != nil {
			volumes = append(volumes, secretVolume(from.SecretRef.Name, nil))
		}
	}
	for _, v := range c.Env {
		if v.ValueFrom != nil && v.ValueFrom.SecretKeyRef != nil {
			ref := v.ValueFrom.SecretKeyRef
			volumes = append(volumes, secretVolume(ref.Name, []corev1.KeyToPath{{Key: ref.Key, Path: "value"}}))
		}
	}
	return volumes
}

func roleEnv(id v1alpha1.Identity) []corev1.EnvVar {
	if id.IAMRole == "" {
		return nil
	}
	return []corev1.EnvVar{{Name: broker.RoleVariable, Value: id.IAMRole}}
}

// mergeEnv joins the lists. Of two variables with one name, the later stays.
func mergeEnv(lists ...[]corev1.EnvVar) []corev1.EnvVar {
	var merged []corev1.EnvVar
	for _, v := range slices.Concat(lists...) {
		merged = append(slices.DeleteFunc(merged, func(old corev1.EnvVar) bool { return old.Name == v.Name }), v)
	}
	return merged
}

func resources(tuning v1alpha1.Workload) corev1.ResourceRequirements {
	if tuning.Resources != nil {
		return *tuning.Resources
	}
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("20m"),
		corev1.ResourceMemory: resource.MustParse("128Mi"),
	}}
}
