package workload

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
)

const (
	userID  = 65532
	homeDir = "/home/mcpenv"
	program = "/usr/local/bin/mcpenv"
	// copiedDir holds the program in a user's image.
	copiedDir = "/var/run/mcpenv/bin"

	brokerCAAnnotation = "mcpenv.dev/broker-ca"
	caBundleAnnotation = "mcpenv.dev/ca-bundle"
)

// pod is what server and Job pods share. It fits the restricted Pod Security
// level, and unless its identity asks, the Kubernetes API takes no token of it.
func (b Builder) pod(env *v1alpha1.McpEnvironment, c Component, tuning v1alpha1.Workload, args ...string) corev1.PodTemplateSpec {
	id := identity(env, c)
	pod := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      over(id.PodLabels, Labels(env.Name, c)),
			Annotations: over(id.PodAnnotations, map[string]string{brokerCAAnnotation: b.BrokerCA, caBundleAnnotation: b.CABundle}),
		},
		Spec: corev1.PodSpec{
			ServiceAccountName:           ServiceAccountName(env, c),
			AutomountServiceAccountToken: new(id.KubernetesToken),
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
				Command:                  []string{program},
				Args:                     append(args, "--broker="+b.BrokerURL),
				Env:                      mergeEnv(b.proxyEnv(env), env.Spec.Env, id.Env, roleEnv(id)),
				EnvFrom:                  id.EnvFrom,
				Resources:                resources(c, tuning),
				TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false),
					ReadOnlyRootFilesystem:   new(true),
					Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}
	for _, ref := range env.Spec.Runner.ImagePullSecrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference(ref))
	}
	for _, name := range b.PullSecrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	schedule(&pod.Spec, tuning.Scheduling)
	mountAll(&pod.Spec, env, id)
	if image := env.Spec.Runner.Image; image != "" {
		useImage(&pod.Spec, image)
	}
	return pod
}

func schedule(pod *corev1.PodSpec, s v1alpha1.Scheduling) {
	pod.NodeSelector, pod.Tolerations, pod.PriorityClassName, pod.RuntimeClassName = s.NodeSelector, s.Tolerations, s.PriorityClassName, s.RuntimeClassName
	if s.NodeAffinity != nil {
		pod.Affinity = &corev1.Affinity{NodeAffinity: s.NodeAffinity}
	}
}

// useImage runs the pod in a user's image, into which the installation's copies mcpenv.
func useImage(pod *corev1.PodSpec, image string) {
	mount(pod, "program", copiedDir, emptyDir)
	container := &pod.Containers[0]
	copied := &container.VolumeMounts[len(container.VolumeMounts)-1]
	pod.InitContainers = []corev1.Container{{
		Name: "copy-mcpenv", Image: container.Image, ImagePullPolicy: container.ImagePullPolicy, Command: []string{"cp", program, copiedDir},
		Resources: container.Resources, SecurityContext: container.SecurityContext, VolumeMounts: []corev1.VolumeMount{*copied},
		TerminationMessagePolicy: container.TerminationMessagePolicy,
	}}
	copied.ReadOnly = true
	container.Image, container.ImagePullPolicy, container.Command = image, "", []string{path.Join(copiedDir, path.Base(program))}
	container.Env = mergeEnv([]corev1.EnvVar{{Name: "HOME", Value: homeDir}}, container.Env)
}

// proxyEnv has both spellings, since curl and so git take only the lower one for http://.
func (b Builder) proxyEnv(env *v1alpha1.McpEnvironment) (variables []corev1.EnvVar) {
	proxy := cmp.Or(env.Spec.Network.Proxy, &b.Proxy)
	if proxy.URL == "" {
		return nil
	}
	for _, v := range []corev1.EnvVar{{Name: "HTTPS_PROXY", Value: proxy.URL}, {Name: "HTTP_PROXY", Value: proxy.URL}, {Name: "NO_PROXY", Value: strings.Join(proxy.NoProxy, ",")}} {
		variables = append(variables, v, corev1.EnvVar{Name: strings.ToLower(v.Name), Value: v.Value})
	}
	return variables
}

// over returns a user's labels or annotations with ours on top.
func over(theirs, ours map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, theirs)
	maps.Copy(merged, ours)
	return merged
}

func roleEnv(id v1alpha1.Identity) []corev1.EnvVar {
	if id.IAMRole == "" {
		return nil
	}
	return []corev1.EnvVar{{Name: protocol.RoleVariable, Value: id.IAMRole}}
}

// mergeEnv joins the lists. Of two variables with one name, the later stays.
func mergeEnv(lists ...[]corev1.EnvVar) []corev1.EnvVar {
	var merged []corev1.EnvVar
	for _, v := range slices.Concat(lists...) {
		merged = append(slices.DeleteFunc(merged, func(old corev1.EnvVar) bool { return old.Name == v.Name }), v)
	}
	return merged
}
