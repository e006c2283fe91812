package deployed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpenv/mcpenv/internal/footprint"
	"github.com/mcpenv/mcpenv/internal/git/repository"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/run/review"
)

// The bounds of a review's code. Whatever passes one is named in its gaps.
const (
	historyTimeout  = time.Minute
	maxBases        = 50
	maxCommits      = 100
	maxFiles        = 200
	maxFileBytes    = 1 << 20
	maxSubjectBytes = 200
)

var diffLimits = review.Limits{Bytes: 1000, Lines: 1000}

// CodeSince tells what has changed for the report's units since each was last applied. mask must know
// the secrets of those that have a plan. It never fails, since a plan is of use without it.
func (c *Comparison) CodeSince(ctx context.Context, report *run.Report, mask func(string) string) *review.Code {
	ctx, cancel := context.WithTimeout(ctx, historyTimeout)
	defer cancel()
	code := &review.Code{}
	units := report.Reads()
	unitsOf := map[string][]string{}
	reads := map[string]footprint.Footprint{}
	for _, unit := range slices.Sorted(maps.Keys(units)) {
		r, known := c.Records.Of(unit)
		if !known {
			code.Unrecorded = append(code.Unrecorded, unit)
			continue
		}
		// A unit that was applied from elsewhere has only been found clean.
		base := cmp.Or(r.Applied, &r.Latest).Commit
		unitsOf[base] = append(unitsOf[base], unit)
		// A file that the unit no longer reads has been a part of it too.
		reads[base] = append(reads[base], slices.Concat(units[unit].Footprint(), r.Reads.Footprint())...)
	}
	delete(unitsOf, c.Commit)
	h := history{Comparison: c, mask: mask, code: code, planned: c.readByPlanned(report)}
	for i, base := range slices.Sorted(maps.Keys(unitsOf)) {
		err := fmt.Errorf("the units were applied from more than %d commits", maxBases)
		if i < maxBases {
			err = h.addSince(ctx, base, footprint.New(reads[base]))
		}
		if err != nil {
			h.noteGap("the code of %s since %.7s is not shown: %v", run.NameSome(unitsOf[base]), base, err)
		}
	}
	if more := len(code.Commits) - maxCommits; more > 0 {
		code.Commits = code.Commits[:maxCommits]
		h.noteGap("%s are not listed", review.Count(more, "earlier commit"))
	}
	return code
}

// readByPlanned is what the units that have a plan read, now or when they were applied.
func (c *Comparison) readByPlanned(report *run.Report) footprint.Footprint {
	var reads footprint.Footprint
	for _, u := range report.Units {
		if u.Diff != nil && u.Deployment != nil {
			reads = append(reads, u.Deployment.Reads.Footprint()...)
			reads = append(reads, c.Records[report.NameOf(u.Path)].Reads.Footprint()...)
		}
	}
	return footprint.New(reads)
}

// history gathers the code of one review.
type history struct {
	*Comparison
	mask func(string) string
	code *review.Code
	// planned holds the files whose secrets are known.
	planned footprint.Footprint
}

func (h history) noteGap(format string, args ...any) {
	h.code.Gaps = append(h.code.Gaps, h.mask(fmt.Sprintf(format, args...)))
}

func (h history) addSince(ctx context.Context, base string, reads footprint.Footprint) error {
	log, err := h.Source.Log(ctx, base, h.Commit)
	switch {
	case errors.Is(err, repository.ErrNoCommonHistory):
		h.noteGap("the commits since %.7s are not listed: %v", base, err)
	case err != nil:
		return err
	case !h.Source.Contains(ctx, h.Commit, base):
		h.noteGap("this commit lacks %.7s, which was applied, so the plan may undo a part of that", base)
	}
	changed, err := h.Source.Between(ctx, base, h.Commit)
	if err != nil {
		return err
	}
	found := &review.Code{Commits: commitsTouching(log, reads, h.mask)}
	files := footprint.NewChanges(changed).Within(reads)
	room := min(len(files), maxFiles-len(h.code.Files))
	maskable := footprint.NewChanges(files).Within(h.planned)
	for _, path := range files[:room] {
		lines := review.NoteOf("it differs, and is shown once its unit has a plan, which tells what is secret in it")
		if _, isMaskable := slices.BinarySearch(maskable, path); isMaskable {
			if lines, err = h.compare(ctx, base, path); err != nil {
				return err
			}
		}
		found.Files = append(found.Files, review.FileOf(h.mask(path), base, lines, diffLimits))
	}
	if room < len(files) {
		h.noteGap("more than %d files differ; among those that are not shown: %s", maxFiles, run.NameSome(files[room:]))
	}
	h.code.Merge(found)
	return nil
}

// compare masks both files whole, since a diff would break up a secret of several lines.
func (h history) compare(ctx context.Context, base, path string) (review.Edit, error) {
	before, beforeErr := h.Source.ReadFile(ctx, base, path, maxFileBytes)
	after, afterErr := h.Source.ReadFile(ctx, h.Commit, path, maxFileBytes)
	err := errors.Join(beforeErr, afterErr)
	switch {
	case errors.Is(err, repository.ErrTooLarge):
		return review.NoteOf("it differs, and is over %d MiB", maxFileBytes>>20), nil
	case err != nil:
		return nil, err
	case strings.ContainsRune(before+after, 0):
		return review.NoteOf("it differs, and is not text"), nil
	case before == after:
		return review.NoteOf("its mode differs, or it is empty"), nil
	}
	maskedBefore, maskedAfter := h.mask(before), h.mask(after)
	lines := review.CompareText(maskedBefore, maskedAfter)
	switch {
	case len(lines) == 0:
		return review.NoteOf("only a masked part differs"), nil
	case maskedAfter != after && lines.Changes() < review.CompareText(before, after).Changes():
		return append(review.NoteOf("a masked part differs too"), lines...), nil
	}
	return lines, nil
}

func commitsTouching(log []repository.Commit, reads footprint.Footprint, mask func(string) string) (commits []review.Commit) {
	for _, c := range log {
		if len(footprint.NewChanges(c.Files).Within(reads)) == 0 {
			continue
		}
		commits = append(commits, review.Commit{
			ID:      c.ID,
			Subject: review.Clip(mask(c.Subject), maxSubjectBytes),
			Author:  review.Clip(mask(c.Author), maxSubjectBytes),
			Time:    c.Time,
		})
	}
	return commits
}
