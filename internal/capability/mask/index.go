package mask

import (
	"iter"
	"slices"
)

// index finds many spellings in one pass over a text.
//
// It knows a spelling by its fingerprint, and by those of its prefixes of
// MinLength bytes, twice that, four times that and so on. A search follows the
// prefixes for as long as they are known, and tries only the lengths of the
// spellings that share one. Unlike an automaton, this needs no rebuilding when
// a spelling is added, and keeps a few words for a secret of a megabyte.
type index struct {
	spellings origins
	// prefixes holds the sizes of the spellings that have no longer prefix in it.
	prefixes map[fingerprint][]size
	// starts spares most positions of a text the cost of a fingerprint.
	starts *startFilter
}

// origins holds the origin of each text that is known.
type origins map[fingerprint]string

func (o *origins) note(id fingerprint, origin string) {
	if *o == nil {
		*o = origins{}
	}
	if (*o)[id] == "" {
		(*o)[id] = origin
	}
}

// entry is what an index keeps of a spelling. It is computed without a lock.
type entry struct {
	id       fingerprint
	size     size
	start    uint32
	prefixes []fingerprint
}

func entryOf(spelling string) entry {
	e := entry{size: sizeOf(len(spelling)), start: startOf(spelling)}
	read := 0
	for length := MinLength; length <= len(spelling); length *= 2 {
		e.id = e.id.extend(spelling[read:length])
		e.prefixes = append(e.prefixes, e.id)
		read = length
	}
	e.id = e.id.extend(spelling[read:])
	return e
}

func (x *index) add(origin string, entries []entry) {
	for _, e := range entries {
		if x.starts == nil {
			x.starts = &startFilter{}
			x.prefixes = map[fingerprint][]size{}
		}
		x.spellings.note(e.id, origin)
		x.starts.add(e.start)
		for i, prefix := range e.prefixes {
			sizes := x.prefixes[prefix]
			if i == len(e.prefixes)-1 && !slices.Contains(sizes, e.size) {
				sizes = append(sizes, e.size)
			}
			x.prefixes[prefix] = sizes
		}
	}
}

func (x *index) isEmpty() bool { return x.starts == nil }

// hit is one place at which a text holds a spelling.
type hit struct {
	span
	id               fingerprint
	spelling, origin string
}

// search yields every hit, overlapping ones too, ordered by their starts.
func (x *index) search(text string) iter.Seq[hit] {
	return func(yield func(hit) bool) {
		if x.isEmpty() {
			return
		}
		w := window{text: text}
		for start := 0; start+MinLength <= len(text); start++ {
			if x.starts.has(startOf(text[start:])) && !x.searchAt(&w, start, yield) {
				return
			}
		}
	}
}

// searchAt yields the hits that begin at start, and reports whether more are wanted.
func (x *index) searchAt(w *window, start int, yield func(hit) bool) bool {
	w.moveTo(start)
	rest := len(w.text) - start
	for prefix := shortestPrefix; prefix.length <= rest; prefix = prefix.doubled() {
		sizes, known := x.prefixes[w.fingerprint(prefix)]
		if !known {
			break
		}
		for _, candidate := range sizes {
			if candidate.length > rest {
				continue
			}
			id := w.fingerprint(candidate)
			end := start + candidate.length
			origin, found := x.spellings[id]
			if !found {
				continue
			}
			if !yield(hit{span: span{start, end}, id: id, spelling: w.text[start:end], origin: origin}) {
				return false
			}
		}
	}
	return true
}

var shortestPrefix = sizeOf(MinLength)

const startBits = 18

// startFilter has a bit set for the first MinLength bytes of each spelling.
type startFilter [1 << startBits / 64]uint64

func (f *startFilter) add(start uint32)      { f[start/64] |= 1 << (start % 64) }
func (f *startFilter) has(start uint32) bool { return f[start/64]&(1<<(start%64)) != 0 }

// startOf hashes the first MinLength bytes of text to startBits bits.
func startOf(text string) uint32 {
	const multiplier = 2654435761 // a prime near 2^32 divided by the golden ratio
	var hash uint32
	for _, b := range []byte(text[:MinLength]) {
		hash = (hash + uint32(b)) * multiplier
	}
	return hash >> (32 - startBits)
}
