package run

import (
	"fmt"
	"time"
)

// FirstPlan is the step that an Apply can take over from a Plan run.
var FirstPlan = Step{Round: 1, Stage: StagePlan}

// SavedPlans are those that a Plan run keeps for one Apply.
type SavedPlans struct {
	Expires time.Time `json:"expires"`
	// UsedBy names that Apply.
	UsedBy string `json:"used_by,omitempty"`
}

// Check says why the plans of the named run cannot be taken over now.
func (s SavedPlans) Check(name string, now time.Time) error {
	switch {
	case s.Expires.IsZero():
		return fmt.Errorf("run %s saved no plans that can be applied; apply without it, which plans again", name)
	case s.UsedBy != "":
		return fmt.Errorf("the plans of run %s were used by run %s; go on with that run, or plan again", name, s.UsedBy)
	case !now.Before(s.Expires):
		return fmt.Errorf("the plans of run %s expired at %s; plan again", name, s.Expires.UTC().Format(time.RFC3339))
	}
	return nil
}
