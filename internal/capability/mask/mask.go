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

// Masker hides the secrets that it was given. Its zero value knows none, and it is safe for concurrent use.
type Masker struct {
	mu sync.RWMutex
	// added holds the secrets themselves, so that a repeated one is not spelled again.
	added origins
	exact index
	// foldable holds the spellings that word wrapping can break, with single spaces between their words.
	foldable index
}

// Secret is a text to mask. Origin tells a reviewer where it came from, and is empty if that is not known.
type Secret struct {
	Value  string `json:"value"`
	Origin string `json:"origin"`
}

// Conceal makes Mask hide secret, also where it is quoted, printed line by line or folded over lines.
func (m *Masker) Conceal(secret string) { m.ConcealFrom("", secret) }

// ConcealFrom is Conceal with a phrase for reviewers, such as `key "token" of
// Secret "staging-read"`. The first origin that is given for a secret stays.
func (m *Masker) ConcealFrom(origin, secret string) {
	if len(secret) < MinLength {
		return
	}
	id := fingerprintOf(secret)
	m.mu.RLock()
	knownOrigin, repeated := m.added[id]
	m.mu.RUnlock()
	addsOrigin := knownOrigin == "" && origin != ""
	if repeated && !addsOrigin {
		return
	}
	var exact, foldable []entry
	for spelling := range spellings(secret) {
		exact = append(exact, entryOf(spelling))
		if words, ok := foldableForm(spelling); ok {
			foldable = append(foldable, entryOf(words))
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.added.note(id, origin)
	m.exact.add(origin, exact)
	m.foldable.add(origin, foldable)
}

// span is the bytes from start up to end.
type span struct{ start, end int }

// Mask replaces each stretch of text that secrets cover with one Placeholder.
func (m *Masker) Mask(text string) string {
	var exact, folded []span
	m.mu.RLock()
	for found := range m.exact.search(text) {
		exact = cover(exact, found.span)
	}
	for found := range m.searchFolded(text) {
		folded = cover(folded, found.span)
	}
	m.mu.RUnlock()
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

// Find lists the known secrets that text holds, as it spells them: sorted, each
// once. A secret that is folded over lines is listed on one line.
func (m *Masker) Find(text string) []Secret {
	matches := map[fingerprint]Secret{}
	note := func(found hit) {
		if _, seen := matches[found.id]; !seen {
			matches[found.id] = Secret{Value: strings.Clone(found.spelling), Origin: found.origin}
		}
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	for found := range m.exact.search(text) {
		note(found)
	}
	for found := range m.searchFolded(text) {
		note(found)
	}
	return slices.SortedFunc(maps.Values(matches), func(a, b Secret) int { return cmp.Compare(a.Value, b.Value) })
}

// SecretsIn lists the known secrets that text holds, for another masker to conceal.
func (m *Masker) SecretsIn(text string) []string {
	var found []string
	for _, secret := range m.Find(text) {
		found = append(found, secret.Value)
	}
	return found
}
