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
// +kubebuilder:printcolumn:name="Drifted",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Drifted")].status`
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
	// the server. Unless it is to interval or allowedRefs, it also ends the runs
	// that wait for approval.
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

	// requireGrantedBy refuses a new grant that does not name who gives it.
	// +optional
	RequireGrantedBy bool `json:"requireGrantedBy,omitempty"`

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

	// harmlessKeys names the keys of Secrets whose values need no mask, such as a
	// region. By default every value that env, envFrom or an identity's volume takes
	// from a Secret is masked. A change restarts the server and ends the runs that
	// wait for approval.
	// +listType=map
	// +listMapKey=secretName
	// +kubebuilder:validation:MaxItems=64
	// +optional
	HarmlessKeys []HarmlessKeys `json:"harmlessKeys,omitempty"`

	// approval says whose word an apply needs. By default, that of one approver
	// other than the requester, within an hour.
	// +kubebuilder:default={}
	// +optional
	Approval ApprovalPolicy `json:"approval,omitzero"`

	// docs is the documentation server that the docs capability relays. Without
	// that capability it is never contacted.
	// +optional
	Docs DocsServer `json:"docs,omitzero"`

	// catalog names the TerraDart packages that the catalog tools answer from. By
	// default they answer from the providers' schemas. A change restarts the server.
	// +optional
	Catalog Catalog `json:"catalog,omitzero"`

	// network says who reaches the pods, and what they reach. By default no pod
	// reaches them, and they reach anything.
	// +optional
	Network Network `json:"network,omitzero"`

	// server tunes the server pod.
	// +optional
	Server Server `json:"server,omitzero"`

	// runner says which programs the pods have, and tunes those of Jobs.
	// +optional
	Runner Runner `json:"runner,omitzero"`

	// callers says how agents reach the server, and how much each may ask of it.
	// +kubebuilder:default={}
	// +optional
	Callers Callers `json:"callers,omitzero"`

	// drift plans the whole environment now and then, and sets the condition
	// Drifted. It needs the exec capability. Without it, nothing is planned unasked.
	// +optional
	Drift *Drift `json:"drift,omitempty"`

	// notify is a webhook that is told when an apply, destroy or unlock waits for
	// approval or ends, and of drift. A change restarts the server.
	// +optional
	Notify *Notify `json:"notify,omitempty"`

	// history bounds the runs that have ended. By default 50 applies and 50 plans are kept, for 30 days.
	// +kubebuilder:default={}
	// +optional
	History History `json:"history,omitzero"`

	// suspend refuses tool calls and starts no Job. Jobs that have begun go on,
	// and runs that wait can still be read, rejected and cancelled, and expire.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// Capability is something that the tools may do only when it is granted.
// +kubebuilder:validation:MaxLength=16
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
	// identity. With none, only ref is served. A change ends only the waiting
	// runs whose ref it rules out.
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

	// checkoutName is the name of the directory that the repository is checked out
	// in: basename(get_repo_root()). A state whose key holds it is not moved when it
	// changes. Without it, the name is the one that git clone gives the url at the
	// first fetch, or "repository" for an environment from before this field.
	// status.checkoutName has the name in force.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule=`self.matches('^[^/\\p{Cc}]+$') && !(self in ['.', '..', '.git']) && size(bytes(self)) <= 255`,message="must be the name of one directory: at most 255 bytes, with no slash or control character, and not '.', '..' or '.git'"
	// +optional
	CheckoutName string `json:"checkoutName,omitempty"`

	// secretRef names a Secret with the keys username and password, or identity
	// and known_hosts, and optionally ca.crt. Leave it out for a public repository.
	// +optional
	SecretRef *SecretReference `json:"secretRef,omitempty"`

	// interval is how often ref is fetched. It is also fetched when a run starts.
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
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

// HarmlessKeys are keys of one Secret that hold nothing secret.
type HarmlessKeys struct {
	// secretName names a Secret in the environment's namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	SecretName string `json:"secretName"`

	// keys are spelled as in the Secret, without the prefix of an envFrom. A value
	// that is also known as a secret from elsewhere stays masked.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[-._a-zA-Z0-9]+$`
	Keys []string `json:"keys"`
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

	// grantedBy is who gave the grant, for the audit log. Only your own username is admitted.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	GrantedBy string `json:"grantedBy,omitempty"`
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

// Identity is what a pod can prove itself with.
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

	// volumes are files for the pods, such as a key or a federated token.
	// +listType=map
	// +listMapKey=mountPath
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Volumes []Volume `json:"volumes,omitempty"`

	// podLabels go on the pods, as Azure's workload identity needs.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	PodLabels map[string]string `json:"podLabels,omitempty"`

	// podAnnotations go on the pods, such as one that keeps a mesh's sidecar out.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	PodAnnotations map[string]string `json:"podAnnotations,omitempty"`

	// kubernetesToken gives the pods a token for the Kubernetes API, as the kubernetes
	// backend needs. The repository's code then has the ServiceAccount's rights.
	// +optional
	KubernetesToken bool `json:"kubernetesToken,omitempty"`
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
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s"
	// +optional
	ExpiresAfter *metav1.Duration `json:"expiresAfter,omitempty"`

	// deferredUnits is AskAgain, under which every round needs an approval, or
	// ApplyUnlessDestructive, under which one also covers the later rounds that
	// delete and replace nothing. Approvers are told of it. Defaults to AskAgain.
	// +optional
	DeferredUnits DeferredPolicy `json:"deferredUnits,omitempty"`

	// rules deny some plans, or ask for more approvers of them. A change affects the runs that wait.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Rules []ApprovalRule `json:"rules,omitempty"`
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

// McpEnvironmentStatus is the observed state of an environment.
type McpEnvironmentStatus struct {
	// observedGeneration is the generation that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions are Ready, Stalled and Drifted.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// source is the server's report of its latest fetch.
	// +optional
	Source *SourceStatus `json:"source,omitempty"`

	// checkoutName is the name of the directory that the repository is checked out in.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	CheckoutName string `json:"checkoutName,omitempty"`

	// serverPod names the pod that answers, so that connecting needs no right to list pods.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ServerPod string `json:"serverPod,omitempty"`

	// shortCommit is the start of source.commit.
	// +kubebuilder:validation:MaxLength=7
	// +optional
	ShortCommit string `json:"shortCommit,omitempty"`

	// capabilities lists those in force, grants included, separated by commas.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Capabilities string `json:"capabilities,omitempty"`

	// recordedGrants are those in force as the audit log has them. The one
	// named "spec.capabilities" stands for the environment's own.
	// +kubebuilder:validation:MaxItems=33
	// +optional
	RecordedGrants []Grant `json:"recordedGrants,omitempty"`
}

// SourceStatus is the outcome of a fetch.
type SourceStatus struct {
	// specHash identifies the spec.source that was fetched.
	// +kubebuilder:validation:MaxLength=71
	SpecHash string `json:"specHash"`

	// commit is what the server serves. After a failed fetch it is the last good one.
	// +kubebuilder:validation:Pattern=`^([0-9a-f]{40}|[0-9a-f]{64})$`
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Commit string `json:"commit,omitempty"`

	// reason is set when the fetch failed.
	// +kubebuilder:validation:Pattern=`^[A-Za-z]{1,64}$`
	// +kubebuilder:validation:MaxLength=64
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
