package standin

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpenv/mcpenv/internal/run/jsontree"
)

const (
	// minWordBytes is the shortest stand-in that is sought inside a longer text.
	minWordBytes = 3
	// missing takes the place of a stand-in whose output has no such part, so that no plan equals the preview there.
	missing = "(an output that does not exist)"
)

// Replacer finds stand-ins in a preview's values. Marking and filling find the same places, so what is filled was marked.
// Booleans and empty strings are too common to be found. A preview shows them as they are, and is held to them.
type Replacer struct {
	// scalars holds replacements by a stand-in's text, and wholes by the JSON of one that is a list or a map.
	scalars, wholes map[string]any
	// words are the scalars that are sought inside texts, the longest first.
	words []string
}

func newReplacer() *Replacer { return &Replacer{scalars: map[string]any{}, wholes: map[string]any{}} }

func (r *Replacer) addScalar(standIn, replacement any) {
	text := jsontree.Text(standIn)
	if _, isBool := standIn.(bool); isBool || text == "" || r.scalars[text] != nil {
		return
	}
	r.scalars[text] = replacement
	if len(text) >= minWordBytes {
		r.words = append(r.words, text)
	}
}

// addTree pairs a stand-in with the real value, as a whole and part by part.
func (r *Replacer) addTree(standIn, actual any) {
	if actual == nil {
		actual = missing
	}
	if jsontree.IsScalar(standIn) {
		r.addScalar(standIn, actual)
		return
	}
	known := len(r.scalars)
	switch standIn := standIn.(type) {
	case map[string]any:
		for _, name := range jsontree.Names(standIn) {
			r.addTree(standIn[name], jsontree.At(actual, name))
		}
	case []any:
		for i, element := range standIn {
			r.addTree(element, jsontree.At(actual, i))
		}
	}
	if isMarked := len(r.scalars) > known; isMarked {
		r.wholes[jsontree.Encode(standIn)] = actual
	}
}

func (r *Replacer) sorted() *Replacer {
	slices.SortStableFunc(r.words, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return r
}

// Whole returns the replacement of a value that is a stand-in itself.
func (r *Replacer) Whole(tree any) (replacement any, ok bool) {
	_, isBool := tree.(bool)
	switch {
	case jsontree.IsScalar(tree) && !isBool:
		replacement, ok = r.scalars[jsontree.Text(tree)]
	case len(r.wholes) > 0:
		replacement, ok = r.wholes[jsontree.Encode(tree)]
	}
	return replacement, ok
}

// Text replaces the stand-ins in a text, where no letter or digit adjoins them.
func (r *Replacer) Text(text string) string {
	words := slices.DeleteFunc(slices.Clone(r.words), func(word string) bool { return !strings.Contains(text, word) })
	if len(words) == 0 {
		return text
	}
	var b strings.Builder
	for at := 0; at < len(text); {
		i := slices.IndexFunc(words, func(word string) bool { return standsAt(text, at, word) })
		if i < 0 {
			b.WriteByte(text[at])
			at++
			continue
		}
		b.WriteString(jsontree.Text(r.scalars[words[i]]))
		at += len(words[i])
	}
	return b.String()
}

func standsAt(text string, at int, word string) bool {
	if !strings.HasPrefix(text[at:], word) {
		return false
	}
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at+len(word):])
	return !isAlphanumeric(before) && !isAlphanumeric(after)
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// Tree replaces the stand-ins in decoded JSON, in its keys too, and in JSON that one of its strings holds.
func (r *Replacer) Tree(tree any) any {
	if replacement, ok := r.Whole(tree); ok {
		return replacement
	}
	switch tree := tree.(type) {
	case map[string]any:
		replaced := make(map[string]any, len(tree))
		for name, child := range tree {
			replaced[r.Text(name)] = r.Tree(child)
		}
		return replaced
	case []any:
		replaced := make([]any, len(tree))
		for i, child := range tree {
			replaced[i] = r.Tree(child)
		}
		return replaced
	case string:
		return r.inString(tree)
	}
	return tree
}

func (r *Replacer) inString(text string) string {
	document, ok := jsontree.Document(text)
	if !ok {
		return r.Text(text)
	}
	replaced := jsontree.Encode(r.Tree(document))
	if replaced == jsontree.Encode(document) {
		return text
	}
	return replaced
}
