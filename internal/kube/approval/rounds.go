package approval

import (
	"fmt"
	"strings"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// Identify returns what a run's status keeps of the plan once its round is over.
func Identify(plan *v1alpha1.RunPlan) v1alpha1.EarlierPlan {
	earlier := v1alpha1.EarlierPlan{Round: plan.Round, Digest: plan.Digest, ReviewHash: plan.ReviewHash, CoveredBy: plan.CoveredBy}
	if plan.Preview != nil {
		earlier.PreviewRound = plan.Preview.Round
	}
	return earlier
}

// NameUnits names those that the list has, and counts the rest.
func NameUnits(list v1alpha1.UnitList) string {
	names := strings.Join(list.Names, ", ")
	if more := int(list.Count) - len(list.Names); more > 0 {
		return fmt.Sprintf("%s and %d more", names, more)
	}
	return names
}

// DescribeCoverage says what approving the plan says of later rounds. It is empty if they ask again.
func DescribeCoverage(plan *v1alpha1.RunPlan) string {
	switch plan.DeferredPolicy {
	case v1alpha1.ApplyUnlessDestructive:
		return "an approval also covers the deferred units. They are planned again and applied unseen, unless they delete or replace anything"
	case v1alpha1.ApplyAsPreviewed:
		return "an approval also covers the deferred units, as far as their real plans are the previews. Anything else asks again"
	}
	return ""
}
