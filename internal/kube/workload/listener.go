package workload

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
)

// serverTLSPort takes the place of ServerPort for other pods, if the environment has a certificate.
const serverTLSPort = 8443

// servicePort is where other pods reach the server.
func servicePort(env *v1alpha1.McpEnvironment) int32 {
	if env.Spec.Callers.TLSSecretRef != nil {
		return serverTLSPort
	}
	return ServerPort
}

// listen makes the server's pod listen, and returns the scheme of its servicePort.
func listen(env *v1alpha1.McpEnvironment, pod *corev1.PodSpec) corev1.URIScheme {
	container := &pod.Containers[0]
	ref := env.Spec.Callers.TLSSecretRef
	container.Ports = []corev1.ContainerPort{{Name: "mcp", Protocol: corev1.ProtocolTCP, ContainerPort: servicePort(env)}}
	if ref == nil {
		container.Args = append(container.Args, fmt.Sprintf("--listen=:%d", ServerPort))
		return corev1.URISchemeHTTP
	}
	// A port-forward is encrypted already, and arrives on the pod's loopback.
	container.Args = append(container.Args, fmt.Sprintf("--listen=127.0.0.1:%d", ServerPort), fmt.Sprintf("--listen-tls=:%d", serverTLSPort))
	mount(pod, "tls", protocol.TLSDir, secretVolume(ref.Name, nil))
	return corev1.URISchemeHTTPS
}
