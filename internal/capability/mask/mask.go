// Package mask finds known secrets in text, in the spellings that programs print them in.
package mask

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
)

const (
	// Placeholder stands in for a secret.
	Placeholder = "(sensitive)"
	// MinLength is the length in bytes below which a secret is not masked:
	// hiding every "true" or "1" would garble text and give it away.
	MinLength = 6
)

// Set holds secrets. Its zero value is empty, and it is safe for concurrent use.
type Set struct {
	mu sync.RWMutex
	// added holds the secrets themselves, so that a repeated one is not spelled again.
	added origins
	exact index
	// foldable holds the spellings that word wrapping can break, with single spaces between their words.
	foldable index
}

// Match is a spelling of a secret, with the origin that was given for the secret.
type Match struct{ Spelling, Origin string }

// Add makes the set hold secret. The first origin that is not empty stays.
func (s *Set) Add(origin, secret string) {
	if len(secret) < MinLength {
		return
	}
	id := fingerprintOf(secret)
	s.mu.RLock()
	known, repeated := s.added[id]
	s.mu.RUnlock()
	if repeated && (known != "" || origin == "") {
		return
	}
	var exact, foldable []entry
	for spelling := range spellings(secret) {
		exact = append(exact, entryOf(spelling))
		if words, ok := foldableForm(spelling); ok {
			foldable = append(foldable, entryOf(words))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.added.note(id, origin)
	s.exact.add(origin, exact)
	s.foldable.add(origin, foldable)
}

// span is the bytes from start up to end.
type span struct{ start, end int }

// Mask replaces each stretch of text that secrets cover with one Placeholder.
func (s *Set) Mask(text string) string {
	var exact, folded []span
	s.mu.RLock()
	for found := range s.exact.search(text) {
		exact = cover(exact, found.span)
	}
	for found := range s.searchFolded(text) {
		folded = cover(folded, found.span)
	}
	s.mu.RUnlock()
	if len(exact)+len(folded) == 0 {
		return text
	}
	all := slices.Concat(exact, folded)
	slices.SortFunc(all, func(a, b span) int { return a.start - b.start })
	var hidden []span
	for _, next := range all {
		hidden = cover(hidden, next)
	}
	var masked strings.Builder
	shown := 0
	for _, secret := range hidden {
		masked.WriteString(text[shown:secret.start])
		masked.WriteString(Placeholder)
		shown = secret.end
	}
	masked.WriteString(text[shown:])
	return masked.String()
}

// cover adds next, which starts no earlier than any of spans, and joins those that touch.
func cover(spans []span, next span) []span {
	last := len(spans) - 1
	if last < 0 || spans[last].end < next.start {
		return append(spans, next)
	}
	spans[last].end = max(spans[last].end, next.end)
	return spans
}

// Find returns the spellings that text holds: sorted, each once. One that is
// folded over lines is returned on one line.
func (s *Set) Find(text string) []Match {
	matches := map[fingerprint]Match{}
	note := func(found hit) {
		if _, seen := matches[found.id]; !seen {
			matches[found.id] = Match{Spelling: strings.Clone(found.spelling), Origin: found.origin}
		}
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for found := range s.exact.search(text) {
		note(found)
	}
	for found := range s.searchFolded(text) {
		note(found)
	}
	return slices.SortedFunc(maps.Values(matches), func(a, b Match) int { return cmp.Compare(a.Spelling, b.Spelling) })
}
