package review

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/mcpenv/mcpenv/internal/run/jsontree"
)

const (
	// contextLines stand before and after the changed lines of a text.
	contextLines = 2
	// contextRunes stand before and after the changed part of a long line.
	contextRunes = 30
	ellipsis     = "…"
)

// CompareText gives the lines in which two texts differ, with a few around them.
func CompareText(before, after string) Edit {
	endAlike := (before == "" || strings.HasSuffix(before, "\n")) && (after == "" || strings.HasSuffix(after, "\n"))
	d := textDiffer{before: splitLines(before, endAlike), after: splitLines(after, endAlike)}
	gaps := jsontree.Gaps(d.before, d.after)
	for i, gap := range gaps {
		d.addContext(max(d.shown, gap.ReplStart-contextLines), gap.ReplStart)
		d.addGap(gap)
		end := len(d.after)
		if i+1 < len(gaps) {
			end = gaps[i+1].ReplStart
		}
		d.addContext(gap.ReplEnd, min(gap.ReplEnd+contextLines, end))
	}
	return d.lines
}

// splitLines lets a last line break show as an empty line, unless both texts have one.
func splitLines(text string, endAlike bool) []string {
	switch {
	case text == "":
		return nil
	case endAlike:
		text = strings.TrimSuffix(text, "\n")
	}
	return strings.Split(text, "\n")
}

type textDiffer struct {
	before, after []string
	// shown counts the lines of after that are dealt with.
	shown int
	lines Edit
}

func (d *textDiffer) add(kind Kind, index int, text string) {
	d.lines = append(d.lines, Line{Kind: kind, Number: index + 1, Text: text})
}

func (d *textDiffer) addContext(from, to int) {
	if from > d.shown && len(d.lines) > 0 {
		d.add(Context, from-1, ellipsis)
	}
	for i := from; i < to; i++ {
		d.add(Context, i, abridge(d.after[i], maxPlainBytes))
	}
	d.shown = to
}

func (d *textDiffer) addGap(gap lcs.Diff) {
	d.shown = gap.ReplEnd
	isLong := func(line string) bool { return len(line) > maxPlainBytes }
	replacesLineByLine := gap.End-gap.Start == gap.ReplEnd-gap.ReplStart
	if replacesLineByLine && slices.ContainsFunc(d.after[gap.ReplStart:gap.ReplEnd], isLong) {
		for i := range gap.End - gap.Start {
			d.addExcerpts(gap.Start+i, gap.ReplStart+i)
		}
		return
	}
	for i := gap.Start; i < gap.End; i++ {
		d.add(Removed, i, d.before[i])
	}
	for i := gap.ReplStart; i < gap.ReplEnd; i++ {
		d.add(Added, i, d.after[i])
	}
}

func (d *textDiffer) addExcerpts(earlier, later int) {
	for _, e := range excerpts(d.before[earlier], d.after[later]) {
		d.add(Removed, earlier, e.before)
		d.add(Added, later, e.after)
	}
}

// excerpt is one place in which two long lines differ.
type excerpt struct{ before, after string }

func excerpts(before, after string) []excerpt {
	earlier, later := []rune(before), []rune(after)
	var spans []lcs.Diff
	for _, gap := range lcs.DiffRunes(earlier, later) {
		if last := len(spans) - 1; last >= 0 && gap.Start-spans[last].End <= 2*contextRunes {
			spans[last].End = gap.End
			spans[last].ReplEnd = gap.ReplEnd
		} else {
			spans = append(spans, gap)
		}
	}
	found := make([]excerpt, len(spans))
	for i, span := range spans {
		found[i] = excerpt{around(earlier, span.Start, span.End), around(later, span.ReplStart, span.ReplEnd)}
	}
	return found
}

func around(line []rune, start, end int) string {
	start = max(0, start-contextRunes)
	end = min(len(line), end+contextRunes)
	text := string(line[start:end])
	if start > 0 {
		text = ellipsis + text
	}
	if end < len(line) {
		text += ellipsis
	}
	return text
}

// abridge cuts a text that only helps to find a change.
func abridge(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + ellipsis
}
