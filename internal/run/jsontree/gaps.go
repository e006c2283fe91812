package jsontree

import "github.com/aymanbagabas/go-udiff/lcs"

const (
	// largeGap is the size from which a gap may be one at which the search has given up.
	largeGap = 50
	// maxSearches bounds how often such gaps are searched again. Each search finds about 50 differences.
	maxSearches = 2000
)

// Gaps lists the stretches in which two sequences differ. One search stops after so many
// differences and takes all between them for one, so the large gaps are searched again.
func Gaps(before, after []string) []lcs.Diff {
	var gaps []lcs.Diff
	searches := 0
	var search func(span lcs.Diff)
	search = func(span lcs.Diff) {
		searches++
		for _, gap := range lcs.DiffLines(before[span.Start:span.End], after[span.ReplStart:span.ReplEnd]) {
			gap = lcs.Diff{Start: span.Start + gap.Start, End: span.Start + gap.End, ReplStart: span.ReplStart + gap.ReplStart, ReplEnd: span.ReplStart + gap.ReplEnd}
			removed, inserted := gap.End-gap.Start, gap.ReplEnd-gap.ReplStart
			mayHideEqual := min(removed, inserted) > 0 && removed+inserted >= largeGap
			if mayHideEqual && gap != span && searches < maxSearches {
				search(gap)
			} else {
				gaps = append(gaps, gap)
			}
		}
	}
	search(lcs.Diff{End: len(before), ReplEnd: len(after)})
	return gaps
}
