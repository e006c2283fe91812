package v1alpha1

// ReasonRefMoved is that of a run which has expired, because its ref has moved on under whenRefMoves: Expire.
const ReasonRefMoved = "RefMoved"

// RefMovePolicy says what becomes of a waiting plan when its ref moves on in a way that touches its units.
// +kubebuilder:validation:Enum=Warn;Expire
type RefMovePolicy string

const (
	// RefMoveWarn tells the approvers, and leaves the decision to them.
	RefMoveWarn RefMovePolicy = "Warn"
	// RefMoveExpire ends the run as Expired, also if it is approved and its apply has yet to begin.
	RefMoveExpire RefMovePolicy = "Expire"
)

// RefMove compares a plan's commit with the tip of its ref.
type RefMove struct {
	// tip is the commit that the ref pointed at when it was last fetched.
	// +kubebuilder:validation:MaxLength=64
	Tip string `json:"tip"`

	// touches are the plan's units that read a file which differs at the tip.
	// +optional
	Touches UnitList `json:"touches,omitzero"`

	// commits describes the latest that touch them.
	// +kubebuilder:validation:MaxItems=5
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	Commits []string `json:"commits,omitempty"`
}

// PreviewCheck is how a round compares with the previews that the approvers of an earlier one saw.
type PreviewCheck struct {
	// round is that earlier one.
	Round int32 `json:"round"`

	// differs are the units whose plans are not as previewed. With any, the round needs its own approval.
	// +optional
	Differs UnitList `json:"differs,omitzero"`
}

// EarlierPlan identifies the plan of a round that is over.
type EarlierPlan struct {
	// round is the round that was planned.
	Round int32 `json:"round"`
	// digest is what its approvals name.
	// +kubebuilder:validation:MaxLength=71
	Digest string `json:"digest"`
	// reviewHash is the hash of its report.
	// +kubebuilder:validation:MaxLength=71
	ReviewHash string `json:"reviewHash"`

	// coveredBy is the digest of an earlier round, whose approval it was applied under.
	// +kubebuilder:validation:MaxLength=71
	// +optional
	CoveredBy string `json:"coveredBy,omitempty"`

	// previewRound is the round whose previews it was compared with.
	// +optional
	PreviewRound int32 `json:"previewRound,omitempty"`
}

// MaxEarlierPlans is how many rounds a run's status identifies.
const MaxEarlierPlans = 256
