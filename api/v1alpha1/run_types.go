package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// McpRun is one plan, apply, destroy, unlock or read of outputs in an environment. Approve it with
// `kubectl mcpenv approve`, or with the annotation
// approval.mcpenv.dev/<label>: "approve <status.plan.digest> by <your username>".
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=`.spec.environment`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 52",message="the name must have at most 52 characters, because Jobs are named after it"
// +kubebuilder:printcolumn:name="Environment",type=string,JSONPath=`.spec.environment`
// +kubebuilder:printcolumn:name="Operation",type=string,JSONPath=`.spec.operation`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Round",type=integer,JSONPath=`.status.round`
// +kubebuilder:printcolumn:name="Changes",type=string,JSONPath=`.status['totals','plan'].summary`
// +kubebuilder:printcolumn:name="Requester",type=string,JSONPath=`.spec.requester`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type McpRun struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is what to run. Only cancel can be changed.
	Spec McpRunSpec `json:"spec"`
	// status is how far the run has come.
	// +optional
	Status McpRunStatus `json:"status,omitzero"`
}

// Operation is what a run is for.
// +kubebuilder:validation:Enum=Plan;Apply;Destroy;Output;Schema;FindLocks;Unlock
type Operation string

const (
	// OperationPlan plans and changes nothing.
	OperationPlan Operation = "Plan"
	// OperationApply plans, waits for approval, and applies the saved plans.
	OperationApply Operation = "Apply"
	// OperationDestroy is OperationApply with plans that delete everything.
	OperationDestroy Operation = "Destroy"
	// OperationOutput reads outputs for a tool call. It needs no approval, and is deleted soon after its end.
	OperationOutput Operation = "Output"
	// OperationSchema is like OperationOutput, for the schemas of the providers that the units require.
	OperationSchema Operation = "Schema"
)

// OutputSubject says whose outputs an Output run reads.
// +kubebuilder:validation:Enum=Unit;Dependencies;Values
type OutputSubject string

// The subjects.
const (
	OutputsOfUnit         OutputSubject = "Unit"
	OutputsOfDependencies OutputSubject = "Dependencies"
	OutputsOfValues       OutputSubject = "Values"
)

// McpRunSpec is what to run.
//
// +kubebuilder:validation:XValidation:rule="self.environment == oldSelf.environment && self.operation == oldSelf.operation && self.requester == oldSelf.requester",message="environment, operation and requester cannot be changed; create another run"
// +kubebuilder:validation:XValidation:rule="has(self.commit) ? has(oldSelf.commit) && self.commit == oldSelf.commit : !has(oldSelf.commit)",message="commit cannot be changed; create another run"
// +kubebuilder:validation:XValidation:rule="has(self.workingDir) ? has(oldSelf.workingDir) && self.workingDir == oldSelf.workingDir : !has(oldSelf.workingDir)",message="workingDir cannot be changed; create another run"
// +kubebuilder:validation:XValidation:rule="has(self.filter) ? has(oldSelf.filter) && self.filter == oldSelf.filter : !has(oldSelf.filter)",message="filter cannot be changed; create another run"
// +kubebuilder:validation:XValidation:rule="has(self.parallelism) ? has(oldSelf.parallelism) && self.parallelism == oldSelf.parallelism : !has(oldSelf.parallelism)",message="parallelism cannot be changed; create another run"
// +kubebuilder:validation:XValidation:rule="has(self.includeSensitive) ? has(oldSelf.includeSensitive) && self.includeSensitive == oldSelf.includeSensitive : !has(oldSelf.includeSensitive)",message="includeSensitive cannot be changed; create another run"
// +kubebuilder:validation:XValidation:rule="has(self.planRun) ? has(oldSelf.planRun) && self.planRun == oldSelf.planRun : !has(oldSelf.planRun)",message="planRun cannot be changed; create another run"
// +kubebuilder:validation:XValidation:rule="has(self.ref) ? has(oldSelf.ref) && self.ref == oldSelf.ref : !has(oldSelf.ref)",message="ref cannot be changed; create another run"
// +kubebuilder:validation:XValidation:rule="has(self.patchDigest) ? has(oldSelf.patchDigest) && self.patchDigest == oldSelf.patchDigest : !has(oldSelf.patchDigest)",message="patchDigest cannot be changed; create another run"
// +kubebuilder:validation:XValidation:rule="self.?expectedUnits.orValue(0) == oldSelf.?expectedUnits.orValue(0)",message="expectedUnits cannot be changed; create another run"
// +kubebuilder:validation:XValidation:rule="!has(self.ref) || has(self.commit) || has(self.planRun)",message="ref needs commit, because the operator does not read the repository"
// +kubebuilder:validation:XValidation:rule="self.?cancel.orValue(false) || !oldSelf.?cancel.orValue(false)",message="a cancellation cannot be taken back; create another run"
// +kubebuilder:validation:XValidation:rule="!has(self.planRun) || self.operation == 'Apply'",message="planRun needs the operation Apply"
// +kubebuilder:validation:XValidation:rule="has(self.outputsOf) == has(oldSelf.outputsOf) && (!has(self.outputsOf) || self.outputsOf == oldSelf.outputsOf)",message="a run's spec cannot be changed; create another run"
// +kubebuilder:validation:XValidation:rule="!has(self.outputsOf) || self.operation == 'Output'",message="outputsOf needs the operation Output"
// +kubebuilder:validation:XValidation:rule="has(self.lockID) == (self.operation == 'Unlock')",message="lockID and the operation Unlock go together"
// +kubebuilder:validation:XValidation:rule="has(self.lockID) ? has(oldSelf.lockID) && self.lockID == oldSelf.lockID : !has(oldSelf.lockID)",message="lockID cannot be changed; create another run"
type McpRunSpec struct {
	// environment names a McpEnvironment in this namespace.
	// +kubebuilder:validation:MaxLength=36
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Environment string `json:"environment"`

	// operation is Plan, Output, Schema or FindLocks, which change nothing, or Apply, Destroy or Unlock, which wait for approval.
	Operation Operation `json:"operation"`

	// requester is the user who asked for the run. If you create one, it must be your own username.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Requester string `json:"requester"`

	// ref is one of the environment's spec.source.allowedRefs. Defaults to its spec.source.ref.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Ref string `json:"ref,omitempty"`

	// patchDigest names the patch that a tool call brought, which lies in the
	// operator's store. It needs the patch capability, and rules out Apply and Destroy.
	// +kubebuilder:validation:MaxLength=71
	// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
	// +optional
	PatchDigest string `json:"patchDigest,omitempty"`

	// commit must be on the ref. Defaults to the one that the environment serves.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^([0-9a-f]{40}|[0-9a-f]{64})$`
	// +optional
	Commit string `json:"commit,omitempty"`

	// workingDir holds the units to run, relative to the environment's path. Defaults to that path.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	WorkingDir string `json:"workingDir,omitempty"`

	// filter holds Terragrunt filter queries. With none, every unit runs.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	Filter []string `json:"filter,omitempty"`

	// parallelism bounds how many units run at once. Defaults to two for each CPU.
	// A Job never runs more than its memory request allows.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Parallelism int32 `json:"parallelism,omitempty"`

	// expectedUnits is about how many units the run selects. It decides only
	// whether the first plan is split; see spec.runner.split of the environment.
	// +kubebuilder:validation:Minimum=0
	// +optional
	ExpectedUnits int32 `json:"expectedUnits,omitempty"`

	// includeSensitive keeps each plan as JSON, secrets and all, or an Output run's
	// sensitive values. It needs the sensitive capability.
	// +optional
	IncludeSensitive bool `json:"includeSensitive,omitempty"`

	// outputsOf is for an Output run: Unit reads the state of the unit in workingDir,
	// Dependencies the states that rendering it reads, and Values what the units
	// under it decrypt and ask AWS for. Defaults to Unit.
	// +optional
	OutputsOf OutputSubject `json:"outputsOf,omitempty"`

	// planRun names a Plan run whose saved plans become this run's first round.
	// It must have the same requester and select the same units, and its plans
	// can be used once. Without it, the run plans for itself.
	// +kubebuilder:validation:MaxLength=52
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	PlanRun string `json:"planRun,omitempty"`

	// lockID is for an Unlock run: the lock to release, on one of the selected units.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.:]*$`
	// +optional
	LockID string `json:"lockID,omitempty"`

	// cancel ends the run. OpenTofu is interrupted once and waited for, so what
	// it has created stays in the state. The requester may set it, and whoever
	// may approve or delete the run.
	// +optional
	Cancel bool `json:"cancel,omitempty"`
}

// RunPhase is where a run stands.
// +kubebuilder:validation:Enum=Queued;Planning;AwaitingApproval;Applying;Succeeded;Failed;Rejected;Expired;Cancelled;Interrupted
type RunPhase string

const (
	// PhaseQueued waits for other runs of the environment.
	PhaseQueued RunPhase = "Queued"
	// PhasePlanning has a Job under the plan identity.
	PhasePlanning RunPhase = "Planning"
	// PhaseAwaitingApproval has a plan and no pod. It blocks no other run.
	PhaseAwaitingApproval RunPhase = "AwaitingApproval"
	// PhaseApplying has a Job under the apply identity.
	PhaseApplying RunPhase = "Applying"
	// PhaseSucceeded did all that was asked.
	PhaseSucceeded RunPhase = "Succeeded"
	// PhaseFailed stopped at an error. It is never retried.
	PhaseFailed RunPhase = "Failed"
	// PhaseRejected was refused by an approver.
	PhaseRejected RunPhase = "Rejected"
	// PhaseExpired was not applied in time.
	PhaseExpired RunPhase = "Expired"
	// PhaseCancelled was cancelled or deleted, or its environment was deleted.
	PhaseCancelled RunPhase = "Cancelled"
	// PhaseInterrupted lost its apply pod: state may lack resources, and may be locked.
	PhaseInterrupted RunPhase = "Interrupted"
)

// Stage is one half of a round.
// +kubebuilder:validation:Enum=plan;apply
type Stage string

// The stages.
const (
	StagePlan  Stage = "plan"
	StageApply Stage = "apply"
)

// McpRunStatus is the observed state of a run. Plans and logs are in the operator's store.
type McpRunStatus struct {
	// phase is Queued, Planning, AwaitingApproval or Applying, and at the end
	// Succeeded, Failed, Rejected, Expired, Cancelled or Interrupted.
	// +optional
	Phase RunPhase `json:"phase,omitempty"`

	// round counts from 1. Units that wait for another's outputs are planned,
	// approved and applied in a later round.
	// +optional
	Round int32 `json:"round,omitempty"`

	// commit is what every round of the run plans.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Commit string `json:"commit,omitempty"`

	// conditions holds Ready, whose message says why the run is in its phase, and after an interruption Locked.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// job is the run's latest Job.
	// +optional
	Job *RunJob `json:"job,omitempty"`

	// plan is the latest plan.
	// +optional
	Plan *RunPlan `json:"plan,omitempty"`

	// totals adds up the plans of all rounds so far. A run that an earlier
	// release planned has none, and `kubectl get` shows its latest plan instead.
	// +optional
	Totals *ChangeCounts `json:"totals,omitempty"`

	// applied adds up the plans of the units that were applied to their end, in all rounds.
	// +optional
	Applied *ChangeCounts `json:"applied,omitempty"`

	// approvals are the decisions that were counted, in all rounds.
	// +kubebuilder:validation:MaxItems=4096
	// +optional
	Approvals []Approval `json:"approvals,omitempty"`

	// standingApproval is the latest one that also covers later rounds.
	// +optional
	StandingApproval *StandingApproval `json:"standingApproval,omitempty"`

	// locks are those that the latest Job found, or that an interrupted apply left.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Locks []StateLock `json:"locks,omitempty"`

	// recorded is true once all of an ended run is in the audit log.
	// +optional
	Recorded bool `json:"recorded,omitempty"`

	// notified is the round and phase that spec.notify of the environment was last told of.
	// +kubebuilder:validation:MaxLength=32
	// +optional
	Notified string `json:"notified,omitempty"`

	// completionTime is when the run ended.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
}

// RunJob follows one Job from its start to its report.
type RunJob struct {
	// name is the Job's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// stage is plan or apply.
	Stage Stage `json:"stage"`
	// round is the round that the Job belongs to.
	Round int32 `json:"round"`
	// setupHash identifies the source, identities and image that the Job was made for.
	// +kubebuilder:validation:MaxLength=71
	SetupHash string `json:"setupHash"`
	// startTime is when the operator decided to start the Job.
	StartTime metav1.Time `json:"startTime"`

	// refusal is the API server's reason for not admitting the Job or its pod, for as long as that lasts.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	Refusal string `json:"refusal,omitempty"`

	// claimedBy is the UID of the one pod that was given the work.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	// +optional
	ClaimedBy types.UID `json:"claimedBy,omitempty"`

	// pod is that pod's name.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Pod string `json:"pod,omitempty"`

	// progress is that pod's latest account of its work.
	// +optional
	Progress *RunProgress `json:"progress,omitempty"`

	// reported is true once that pod has handed in its results.
	// +optional
	Reported bool `json:"reported,omitempty"`

	// failure is what the pod reported as going wrong.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	Failure string `json:"failure,omitempty"`

	// overLimit names a limit of the store for which an upload of the Job was
	// refused. A plan then fails. An apply goes on, and lacks some logs.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	OverLimit string `json:"overLimit,omitempty"`

	// killed is true if OpenTofu died of SIGKILL while it applied.
	// +optional
	Killed bool `json:"killed,omitempty"`

	// shards are the parts of a plan that is split over several pods. The pod in claimedBy joins them.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Shards []Shard `json:"shards,omitempty"`
}

// Shard is one part of a split plan.
type Shard struct {
	// claimedBy is the UID of the one pod that plans it.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	// +optional
	ClaimedBy types.UID `json:"claimedBy,omitempty"`
	// pod is that pod's name.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Pod string `json:"pod,omitempty"`
	// done counts its units that have finished.
	// +optional
	Done int32 `json:"done,omitempty"`
	// total counts its units.
	// +optional
	Total int32 `json:"total,omitempty"`
	// reported is true once that pod has handed it in.
	// +optional
	Reported bool `json:"reported,omitempty"`
}

// RunProgress is how far a Job has come.
type RunProgress struct {
	// done counts the units that have finished.
	Done int32 `json:"done"`
	// total counts the Job's units.
	Total int32 `json:"total"`

	// message names the units that are running.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	Message string `json:"message,omitempty"`
}

// RunPlan sums up the plans of one round.
type RunPlan struct {
	// digest covers the run, the round, the ref, commit and patch, the identities,
	// the image and every stored byte of the plans. An approval names it.
	// +kubebuilder:validation:MaxLength=71
	Digest string `json:"digest"`
	// reviewHash is the hash of the report that `kubectl mcpenv show` prints.
	// +kubebuilder:validation:MaxLength=71
	ReviewHash string `json:"reviewHash"`
	// round is the round that was planned.
	Round int32 `json:"round"`
	// summary gives add, change and destroy as "+1 ~2 -3".
	// +kubebuilder:validation:MaxLength=64
	Summary string `json:"summary"`
	// add counts the resources to create.
	Add int32 `json:"add"`
	// change counts the resources to update.
	Change int32 `json:"change"`
	// destroy counts the resources to delete.
	Destroy int32 `json:"destroy"`
	// units counts the units that an approval applies.
	Units int32 `json:"units"`
	// deferredUnits counts the units that are left to a later round.
	DeferredUnits int32 `json:"deferredUnits"`

	// appliable is true if the round saved plans that an approval could apply.
	// +optional
	Appliable bool `json:"appliable,omitempty"`

	// expiresAt is when the plan can no longer be applied.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// usedBy names the run that has taken over a Plan run's saved plans.
	// +kubebuilder:validation:MaxLength=52
	// +optional
	UsedBy string `json:"usedBy,omitempty"`

	// destructive is true if the round deletes, replaces or forgets a resource.
	// +optional
	Destructive bool `json:"destructive,omitempty"`

	// deferredPolicy is ApplyUnlessDestructive if approving this round also approves later ones.
	// +optional
	DeferredPolicy DeferredPolicy `json:"deferredPolicy,omitempty"`

	// coveredBy is the digest of an earlier round, whose approval this one is applied under.
	// +kubebuilder:validation:MaxLength=71
	// +optional
	CoveredBy string `json:"coveredBy,omitempty"`

	// rules is what the environment's spec.approval.rules say of the round.
	// +optional
	Rules *RulesVerdict `json:"rules,omitempty"`
}

// ChangeCounts counts resources. A replacement adds one and destroys one.
type ChangeCounts struct {
	// summary gives add, change and destroy as "+1 ~2 -3".
	// +kubebuilder:validation:MaxLength=64
	Summary string `json:"summary"`
	// add counts creations.
	Add int32 `json:"add"`
	// change counts updates.
	Change int32 `json:"change"`
	// destroy counts deletions.
	Destroy int32 `json:"destroy"`
}

// Decision is an approver's answer.
// +kubebuilder:validation:Enum=approve;reject
type Decision string

// The decisions.
const (
	DecisionApprove Decision = "approve"
	DecisionReject  Decision = "reject"
)

// Approval is one user's decision on one plan.
type Approval struct {
	// user is who decided.
	// +kubebuilder:validation:MaxLength=512
	User string `json:"user"`
	// decision is approve or reject.
	Decision Decision `json:"decision"`
	// digest is the plan that was decided on.
	// +kubebuilder:validation:MaxLength=71
	Digest string `json:"digest"`
	// time is when the operator counted the decision.
	Time metav1.Time `json:"time"`

	// reason is the start of the note that the user gave with it.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Reason string `json:"reason,omitempty"`
}

// McpRunList is a list of runs.
// +kubebuilder:object:root=true
type McpRunList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []McpRun `json:"items"`
}
