package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// McpSession makes a kubeconfig user a caller of one environment's server for
// a short while, without handing that pod the user's credentials.
// `kubectl mcpenv` creates and deletes sessions by itself.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'session-' + self.spec.tokenHash.substring(7, 39)",message="the name must be 'session-' and the first 32 hex digits of spec.tokenHash"
// +kubebuilder:printcolumn:name="Environment",type=string,JSONPath=`.spec.environment`
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=`.spec.user.username`
// +kubebuilder:printcolumn:name="Verb",type=string,JSONPath=`.spec.verb`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type McpSession struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is who holds the token, and for what. It cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a session cannot be changed; create another"
	Spec McpSessionSpec `json:"spec"`
}

// McpSessionSpec ties a token to a user.
type McpSessionSpec struct {
	// environment names a McpEnvironment in this namespace.
	// +kubebuilder:validation:MaxLength=36
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Environment string `json:"environment"`

	// verb is use, to call tools, or approve, to read plans and call no tool.
	// The user must hold it on the environment, at creation and at every call.
	// +kubebuilder:validation:Enum=use;approve
	Verb string `json:"verb"`

	// user is the creator, as `kubectl auth whoami` shows it.
	User SessionUser `json:"user"`

	// tokenHash is "sha256:" and the hash of the bearer token in hex.
	// +kubebuilder:validation:MaxLength=71
	// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
	TokenHash string `json:"tokenHash"`

	// lifetime counts from the session's creation. After it the token is refused
	// and the session is deleted.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s') && duration(self) <= duration('1h')",message="must be a positive duration of at most 1h"
	Lifetime metav1.Duration `json:"lifetime"`
}

// SessionUser holds what an authorizer needs to judge a user again.
type SessionUser struct {
	// username is the user's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Username string `json:"username"`

	// uid is the user's unique ID, if the cluster gives one.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	UID string `json:"uid,omitempty"`

	// groups are the user's groups.
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=512
	// +optional
	Groups []string `json:"groups,omitempty"`

	// extra is what the cluster's authenticator adds.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Extra map[string][]string `json:"extra,omitempty"`
}

// McpSessionList is a list of sessions.
// +kubebuilder:object:root=true
type McpSessionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []McpSession `json:"items"`
}
