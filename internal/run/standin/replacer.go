package standin

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpenv/mcpenv/internal/run/jsontree"
)

const (
	// MinBytes is the length of the shortest stand-in.
	MinBytes = 3
	// missing takes the place of a stand-in whose output has no such part, so that no plan equals the preview there.
	missing = "(an output that does not exist)"
)

// Replacer finds stand-ins in a preview's values. Marking and filling find the same places, so what is filled was marked.
// Booleans and shorter values are too common to be found. A preview shows them as they are, and is held to them.
type Replacer struct {
	// scalars holds replacements by a stand-in's text, and lists by its JSON.
	scalars, lists map[string]any
	// words are the keys of scalars, the longest first.
	words []string
}

func newReplacer() *Replacer { return &Replacer{scalars: map[string]any{}, lists: map[string]any{}} }

// isDistinctive reports whether a scalar can be told from a value that only happens to be the same.
func isDistinctive(standIn any) bool {
	_, isBool := standIn.(bool)
	return jsontree.IsScalar(standIn) && !isBool && len(jsontree.Text(standIn)) >= MinBytes
}

func (r *Replacer) addScalar(standIn, replacement any) {
	if text := jsontree.Text(standIn); isDistinctive(standIn) && r.scalars[text] == nil {
		r.scalars[text] = replacement
		r.words = append(r.words, text)
	}
}

// addTree pairs a stand-in with the real value, part by part. Only a list in which every element is
// marked is also paired as a whole: of any other value, a preview shows parts that its plan is held to.
func (r *Replacer) addTree(standIn, actual any) {
	if actual == nil {
		actual = missing
	}
	switch standIn := standIn.(type) {
	case map[string]any:
		for _, name := range jsontree.Names(standIn) {
			r.addTree(standIn[name], partOf(actual, name))
		}
	case []any:
		for i, element := range standIn {
			r.addTree(element, partOf(actual, i))
		}
		if isListOfStandIns(standIn) {
			r.lists[jsontree.Encode(standIn)] = actual
		}
	default:
		r.addScalar(standIn, actual)
	}
}

func isListOfStandIns(list []any) bool {
	return len(list) > 0 && !slices.ContainsFunc(list, func(element any) bool { return !isDistinctive(element) })
}

func (r *Replacer) sorted() *Replacer {
	slices.SortStableFunc(r.words, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return r
}

// whole returns the replacement of a value that is a stand-in itself.
func (r *Replacer) whole(tree any) (replacement any, ok bool) {
	if list, isList := tree.([]any); isList && isListOfStandIns(list) {
		replacement, ok = r.lists[jsontree.Encode(list)]
	} else if isDistinctive(tree) {
		replacement, ok = r.scalars[jsontree.Text(tree)]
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

// Changed replaces the stand-ins in decoded JSON, in its keys too, and in JSON that one of its strings holds.
// It passes over what is the same in the earlier value: a preview shows no change there, and so no mark.
func (r *Replacer) Changed(earlier, tree any) any {
	if reflect.DeepEqual(earlier, tree) {
		return tree
	}
	if replacement, ok := r.whole(tree); ok {
		return replacement
	}
	switch tree := tree.(type) {
	case map[string]any:
		replaced := make(map[string]any, len(tree))
		for name, child := range tree {
			replaced[r.key(earlier, name)] = r.Changed(jsontree.At(earlier, name), child)
		}
		return replaced
	case []any:
		replaced := earlierElements(earlier, tree)
		for i, child := range tree {
			replaced[i] = r.Changed(replaced[i], child)
		}
		return replaced
	case string:
		return r.inString(earlier, tree)
	}
	return tree
}

func (r *Replacer) key(earlier any, name string) string {
	if jsontree.At(earlier, name) != nil {
		return name
	}
	return r.Text(name)
}

// earlierElements gives each element of the list what it was, or nil.
func earlierElements(earlier any, list []any) []any {
	before, _ := earlier.([]any)
	elements := make([]any, len(list))
	for _, pair := range jsontree.Align(before, list) {
		if pair.IsInBoth() {
			elements[pair.After] = before[pair.Before]
		}
	}
	return elements
}

func (r *Replacer) inString(earlier any, text string) string {
	document, ok := jsontree.Document(text)
	if !ok {
		return r.Text(text)
	}
	earlierDocument, _ := documentIn(earlier)
	replaced := r.Changed(earlierDocument, document)
	if reflect.DeepEqual(replaced, document) {
		return text
	}
	return jsontree.Encode(replaced)
}

func documentIn(tree any) (any, bool) {
	text, _ := tree.(string)
	return jsontree.Document(text)
}
