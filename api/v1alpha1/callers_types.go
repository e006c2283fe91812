package v1alpha1

// CallerAudience is the audience of the service account tokens that an environment's server accepts.
func CallerAudience(namespace, name string) string {
	return "mcpenv.dev/" + namespace + "/" + name
}

// Callers says how agents reach the server, and how much each may ask of it.
type Callers struct {
	// callsPerMinute is how many tool calls each user or ServiceAccount may make,
	// over all of its connections. A minute's calls may come in one burst. A change
	// reaches the next call.
	// +kubebuilder:default=1200
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	CallsPerMinute int32 `json:"callsPerMinute,omitempty"`

	// tlsSecretRef names a Secret with the keys tls.crt and tls.key. With it, the
	// Service speaks HTTPS on port 8443 instead of HTTP on port 8080. Port-forwards
	// work either way. Another name restarts the server; a renewed certificate does not.
	// +optional
	TLSSecretRef *SecretReference `json:"tlsSecretRef,omitempty"`
}
