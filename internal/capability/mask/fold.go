package mask

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// OpenTofu wraps the lines of a diagnostic by putting a line break in place of
// the white space between two words. To find a secret that was broken so, both
// it and the text are compared with one space for each gap between words.

// foldableForm returns the words of a spelling that is one line of several words.
func foldableForm(spelling string) (string, bool) {
	if strings.Contains(spelling, "\n") || !strings.ContainsFunc(spelling, unicode.IsSpace) {
		return "", false
	}
	words := strings.Join(strings.Fields(spelling), " ")
	return words, len(words) >= MinLength && strings.Contains(words, " ")
}

// gutter is the rule that starts each line of a diagnostic, unless -no-color is given.
var gutter = regexp.MustCompile(`^(\x1b\[[0-9;]*m)*│(\x1b\[[0-9;]*m| )*`)

// unfolded is a text with one space for each gap between its words.
type unfolded struct {
	text string
	// breaks holds the offsets of the spaces that stand for a line break.
	breaks []int
	// shifts holds an item for each gap that was longer than a byte.
	shifts []shift
}

// shift says that the bytes from an offset on were further along in the original.
type shift struct{ from, by int }

func unfold(text string) unfolded {
	var u unfolded
	var words strings.Builder
	words.Grow(len(text))
	for rest := text; ; {
		gapStart := strings.IndexFunc(rest, unicode.IsSpace)
		if gapStart < 0 {
			u.text = words.String() + rest
			return u
		}
		words.WriteString(rest[:gapStart])
		gap := leadingGap(rest[gapStart:])
		rest = rest[gapStart+len(gap):]
		if strings.Contains(gap, "\n") {
			u.breaks = append(u.breaks, words.Len())
		}
		words.WriteByte(' ')
		if len(gap) > 1 {
			u.shifts = append(u.shifts, shift{from: words.Len(), by: len(text) - len(rest) - words.Len()})
		}
	}
}

// leadingGap returns the white space that text starts with, and the gutter of the line that follows.
func leadingGap(text string) string {
	end := len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace))
	mayHaveGutter := strings.HasPrefix(text[end:], "│") || strings.HasPrefix(text[end:], "\x1b")
	if mayHaveGutter && strings.Contains(text[:end], "\n") {
		end += len(gutter.FindString(text[end:]))
	}
	return text[:end]
}

func (u unfolded) hasBreakIn(s span) bool {
	next, _ := slices.BinarySearch(u.breaks, s.start)
	return next < len(u.breaks) && u.breaks[next] < s.end
}

// original returns where the byte at offset was before unfolding.
func (u unfolded) original(offset int) int {
	after, _ := slices.BinarySearchFunc(u.shifts, offset+1, func(s shift, target int) int { return s.from - target })
	if after == 0 {
		return offset
	}
	return offset + u.shifts[after-1].by
}

// searchFolded yields the hits that run over a line break, ordered by their starts.
func (m *Masker) searchFolded(text string) iter.Seq[hit] {
	return func(yield func(hit) bool) {
		if m.foldable.isEmpty() || !strings.Contains(text, "\n") {
			return
		}
		u := unfold(text)
		for found := range m.foldable.search(u.text) {
			if !u.hasBreakIn(found.span) {
				continue
			}
			found.span = span{u.original(found.start), u.original(found.end)}
			if !yield(found) {
				return
			}
		}
	}
}
