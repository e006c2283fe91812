package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// OperationFindLocks names the locks on its units' states in status.locks. It needs no approval.
	OperationFindLocks Operation = "FindLocks"
	// OperationUnlock finds the lock that spec.lockID names, waits for approval, and releases it as the apply identity.
	OperationUnlock Operation = "Unlock"
)

// RequesterLocks is the requester of the FindLocks run that follows an interrupted apply.
const RequesterLocks = "mcpenv:locks"

// ConditionLocked says whether an Interrupted run left a state locked. It is Unknown until that has been looked into.
const ConditionLocked = "Locked"

// Reasons that concern locks.
const (
	ReasonKilled       = "Killed"
	ReasonSearching    = "Searching"
	ReasonSearchFailed = "SearchFailed"
	ReasonLocksFound   = "LocksFound"
	ReasonNoLocks      = "NoLocks"
	ReasonLockInUse    = "LockInUse"
	ReasonUnlocked     = "Unlocked"
)

// LockHolder is what the operator knows of the process that took a lock.
// +kubebuilder:validation:Enum=Gone;Running;Unknown
type LockHolder string

const (
	// HolderGone was the apply of a run that has ended.
	HolderGone LockHolder = "Gone"
	// HolderRunning is the apply of a run that is under way. Its lock is never released by force.
	HolderRunning LockHolder = "Running"
	// HolderUnknown is no run in this namespace: perhaps a person or a pipeline, and perhaps still at work.
	HolderUnknown LockHolder = "Unknown"
)

// StateLock is a lock on a unit's state.
type StateLock struct {
	// unit is the unit's directory, relative to the environment's path.
	// +kubebuilder:validation:MaxLength=1024
	Unit string `json:"unit"`

	// id is what `kubectl mcpenv unlock` takes.
	// +kubebuilder:validation:MaxLength=128
	ID string `json:"id"`

	// who is the user and host that the lock names.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Who string `json:"who,omitempty"`

	// since is when the lock was taken.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`

	// holder is Gone or Running for the apply of a run in this namespace, and otherwise Unknown.
	Holder LockHolder `json:"holder"`

	// holderRun names that run.
	// +kubebuilder:validation:MaxLength=52
	// +optional
	HolderRun string `json:"holderRun,omitempty"`
}
