package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// McpEnvironment gives agents one MCP server for one directory of a Terragrunt repository.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:resource:shortName=mcpenv
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 36 && !self.metadata.name.contains('.')",message="the name must have at most 36 characters and no dot, because Services and Jobs are named after it"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Commit",type=string,JSONPath=`.status.shortCommit`
// +kubebuilder:printcolumn:name="Capabilities",type=string,JSONPath=`.status.capabilities`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type McpEnvironment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the repository, what agents may do with it, and as whom.
	Spec McpEnvironmentSpec `json:"spec"`
	// status is what the operator last saw.
	// +optional
	Status McpEnvironmentStatus `json:"status,omitzero"`
}

// McpEnvironmentSpec is the desired state of an environment.
type McpEnvironmentSpec struct {
	// source is the git repository and the directory in it. A change restarts
	// the server and ends the runs that wait for approval.
	Source Source `json:"source"`

	// credentials serve the sources of modules, units and stacks, and the modules
	// that OpenTofu fetches. The entry with the longest matching url is used, by
	// all three identities, with or without the env capability. A source that no
	// entry matches gets none. A change restarts the server and ends the runs that
	// wait for approval.
	// +listType=map
	// +listMapKey=url
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Credentials []Credential `json:"credentials,omitempty"`

	// capabilities are what the tools may do. Anything not listed is denied. A
	// change reaches calls within 2 seconds, and runs at their next Job.
	// +listType=set
	// +kubebuilder:validation:MaxItems=9
	// +optional
	Capabilities []Capability `json:"capabilities,omitempty"`

	// allowedCommands are patterns for the programs that a configuration may
	// start, such as "jq **". They need the exec capability. With none, no such
	// program runs.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	AllowedCommands []string `json:"allowedCommands,omitempty"`

	// grants add capabilities and commands, usually for a while. This is the
	// only field that the granter role may change; keep it out of Git.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Grants []Grant `json:"grants,omitempty"`

	// env is set for all three identities. Configurations and OpenTofu see it
	// only with the env capability. A change restarts the server and ends the
	// runs that wait for approval.
	// +kubebuilder:validation:MaxItems=128
	// +optional
	Env []corev1.EnvVar `json:"env,omitempty"`

	// identities are the credentials of the server, of plan Jobs and of apply
	// Jobs. One that is left out has none; it never borrows another's. A change
	// to plan or apply ends the runs that wait for approval.
	// +optional
	Identities Identities `json:"identities,omitzero"`

	// approval says whose word an apply needs. By default, that of one approver
	// other than the requester, within an hour.
	// +kubebuilder:default={}
	// +optional
	Approval ApprovalPolicy `json:"approval,omitzero"`

	// docs is the documentation server that the docs capability relays. Without
	// that capability it is never contacted.
	// +optional
	Docs DocsServer `json:"docs,omitzero"`

	// network says who reaches the pods, and what they reach. By default no pod
	// reaches them, and they reach anything.
	// +optional
	Network Network `json:"network,omitzero"`

	// server tunes the server pod.
	// +optional
	Server Workload `json:"server,omitzero"`

	// runner tunes the pods of plan and apply Jobs.
	// +optional
	Runner Workload `json:"runner,omitzero"`
}

// Capability is something that the tools may do only when it is granted.
// +kubebuilder:validation:Enum=exec;http;sops;env;docs;sensitive;patch;apply;destroy
type Capability string

// Source is a directory of a git repository.
type Source struct {
	// url is the repository's address: https://, http:// or ssh://. It may not
	// hold a password; use secretRef.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule=`self.matches('^(https?|ssh)://\\S+$')`,message="must start with https://, http:// or ssh:// and hold no space; write git@host:path as ssh://git@host/path"
	// +kubebuilder:validation:XValidation:rule=`!self.matches('^(https?://[^/]*|ssh://[^/]*:[^/]*)@')`,message="must not hold credentials; put them in a Secret and name it in secretRef"
	URL string `json:"url"`

	// ref is a branch, a tag or a full commit hash.
	// +kubebuilder:default=main
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Ref string `json:"ref,omitempty"`

	// allowedRefs are globs of the other refs that a call or a git range may
	// name, such as "agent/*". Whoever can push to one can run code as the plan
	// identity. With none, only ref is served.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=255
	// +optional
	AllowedRefs []string `json:"allowedRefs,omitempty"`

	// path is the server root: nothing outside it is listed or run, although a
	// configuration may read the whole repository. Defaults to the top.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule=`!self.matches('^/|(^|/)[.][.](/|$)')`,message="must be relative to the top of the repository and hold no '..'"
	// +optional
	Path string `json:"path,omitempty"`

	// secretRef names a Secret with the keys username and password, or identity
	// and known_hosts, and optionally ca.crt. Leave it out for a public repository.
	// +optional
	SecretRef *SecretReference `json:"secretRef,omitempty"`

	// interval is how often ref is fetched. It is also fetched when a run starts.
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`

	// externalDependencies are globs, from the top of the repository, of the units
	// outside path whose outputs may be read. Such units are never run.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	ExternalDependencies []string `json:"externalDependencies,omitempty"`
}

// Credential gives a Secret to the sources under a URL.
type Credential struct {
	// url is a host and any whole path segments, such as https://git.example.com/modules.
	// Its scheme is https, http, ssh or oci; a module registry's is https.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule=`self.matches('^(https?://|oci://|ssh://([\\w.-]+@)?)\\w[\\w.-]*(:\\d+)?(/[\\w~][\\w.~+-]*)*/?$')`,message="must be https://, http://, ssh:// or oci://, a host and an optional path, with no credentials, query or wildcard; write git@host:path as ssh://git@host/path"
	URL string `json:"url"`

	// secretRef names a Secret with the keys username and password, or bearerToken,
	// or for ssh identity and known_hosts; and optionally, or only, ca.crt.
	SecretRef SecretReference `json:"secretRef"`
}

// SecretReference names a Secret in the environment's namespace.
type SecretReference struct {
	// name is the Secret's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
}

// Grant adds to an environment's capabilities and allowed commands.
type Grant struct {
	// name tells this grant from the others.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// capabilities are added to spec.capabilities.
	// +listType=set
	// +kubebuilder:validation:MaxItems=9
	// +optional
	Capabilities []Capability `json:"capabilities,omitempty"`

	// allowedCommands are added to spec.allowedCommands.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	AllowedCommands []string `json:"allowedCommands,omitempty"`

	// expiresAt ends the grant. Without it, the grant holds until it is removed.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
}

// Identities keeps reading, planning and applying apart.
type Identities struct {
	// server evaluates configurations for every call. It rarely needs credentials.
	// +optional
	Server Identity `json:"server,omitzero"`
	// plan runs without approval, so give it read-only credentials.
	// +optional
	Plan Identity `json:"plan,omitzero"`
	// apply is first given to a pod after an approval. Use the same variable
	// names as for plan: a saved plan freezes everything else.
	// +optional
	Apply Identity `json:"apply,omitzero"`
}

// Identity is what a pod can prove itself with. No pod gets a token for the Kubernetes API.
// +kubebuilder:validation:XValidation:rule="!(has(self.serviceAccountName) && has(self.annotations))",message="annotations are for the ServiceAccount that the operator makes; leave out either them or serviceAccountName"
type Identity struct {
	// serviceAccountName names a ServiceAccount of yours. Without it, the operator makes one.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// annotations go on the ServiceAccount that the operator makes.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// iamRole is the ARN of an AWS role that every unit assumes instead of its
	// iam_role, so that plan and apply can have different rights. It needs the http
	// and env capabilities. Without it, each unit's own applies.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^arn:\S+:role/\S+$`
	// +optional
	IAMRole string `json:"iamRole,omitempty"`

	// env sets variables, over those of spec.env.
	// +kubebuilder:validation:MaxItems=128
	// +optional
	Env []corev1.EnvVar `json:"env,omitempty"`

	// envFrom sets variables from Secrets and ConfigMaps.
	// +kubebuilder:validation:MaxItems=16
	// +optional
	EnvFrom []corev1.EnvFromSource `json:"envFrom,omitempty"`
}

// ApprovalPolicy says whose word an apply needs.
type ApprovalPolicy struct {
	// required is how many different users must approve. A change affects the runs that wait.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10
	// +optional
	Required int32 `json:"required,omitempty"`

	// allowSelf counts the requester's own approval. A change affects the runs that wait.
	// +optional
	AllowSelf bool `json:"allowSelf,omitempty"`

	// refs are globs of the refs that may be applied and destroyed, among
	// source.ref and source.allowedRefs. Defaults to source.ref. A patched
	// workspace never is. A change ends the waiting runs that it rules out.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=255
	// +optional
	Refs []string `json:"refs,omitempty"`

	// expiresAfter is how long a plan can be applied. After that the run ends as
	// Expired. A change affects only later plans.
	// +kubebuilder:default="1h"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s"
	// +optional
	ExpiresAfter *metav1.Duration `json:"expiresAfter,omitempty"`
}

// DocsServer is an MCP server that answers questions about Terragrunt.
type DocsServer struct {
	// url is its HTTP endpoint, which is sent the arguments of the docs tools.
	// Defaults to https://mcp.docs.terragrunt.com/mcp. A change restarts the server.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule=`isURL(self) && self.matches('^https?://[^/?#@]+([/?]|$)')`,message="must be an https:// or http:// address without credentials"
	// +optional
	URL string `json:"url,omitempty"`
}

// Workload tunes a pod.
type Workload struct {
	// resources are the container's requests and limits. By default it has a
	// small request and no limit: an apply that is killed for memory can lose state.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
}

// McpEnvironmentStatus is the observed state of an environment.
type McpEnvironmentStatus struct {
	// observedGeneration is the generation that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions are Ready and Stalled.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// source is the server's report of its latest fetch.
	// +optional
	Source *SourceStatus `json:"source,omitempty"`

	// serverPod names the pod that answers, so that connecting needs no right to list pods.
	// +optional
	ServerPod string `json:"serverPod,omitempty"`

	// shortCommit is the start of source.commit.
	// +optional
	ShortCommit string `json:"shortCommit,omitempty"`

	// capabilities lists those in force, grants included, separated by commas.
	// +optional
	Capabilities string `json:"capabilities,omitempty"`
}

// SourceStatus is the outcome of a fetch.
type SourceStatus struct {
	// specHash identifies the spec.source that was fetched.
	SpecHash string `json:"specHash"`

	// commit is what the server serves. After a failed fetch it is the last good one.
	// +kubebuilder:validation:Pattern=`^([0-9a-f]{40}|[0-9a-f]{64})$`
	// +optional
	Commit string `json:"commit,omitempty"`

	// reason is set when the fetch failed.
	// +kubebuilder:validation:Pattern=`^[A-Za-z]{1,64}$`
	// +optional
	Reason string `json:"reason,omitempty"`

	// message says what failed.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	Message string `json:"message,omitempty"`
}

// McpEnvironmentList is a list of environments.
// +kubebuilder:object:root=true
type McpEnvironmentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []McpEnvironment `json:"items"`
}
