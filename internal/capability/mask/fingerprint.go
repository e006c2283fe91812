package mask

import (
	"math/bits"
	"math/rand/v2"
)

// fingerprint is a text read as a polynomial and evaluated at base, as in the
// Rabin-Karp search. Equal texts have equal fingerprints, so no secret is ever
// missed. Two others agree with a chance of their length in 2^61, which would
// hide harmless text.
type fingerprint uint64

// modulus is a Mersenne prime, so reducing takes only shifts.
const modulus = 1<<61 - 1

// base is random so that no input can be written to collide.
var base = fingerprint(1<<8 + rand.Uint64N(modulus-1<<8)) //nolint:gosec // The runtime seeds it, and it never leaves the process.

func (f fingerprint) plus(g fingerprint) fingerprint {
	sum := f + g
	if sum >= modulus {
		return sum - modulus
	}
	return sum
}

func (f fingerprint) times(g fingerprint) fingerprint {
	high, low := bits.Mul64(uint64(f), uint64(g))
	return fingerprint(high<<3 | low>>61).plus(fingerprint(low & modulus))
}

// extend returns the fingerprint of f's text followed by more.
func (f fingerprint) extend(more string) fingerprint {
	for i := range len(more) {
		// The added one makes leading zero bytes count.
		f = f.times(base).plus(fingerprint(more[i]) + 1)
	}
	return f
}

func fingerprintOf(text string) fingerprint { return fingerprint(0).extend(text) }

// size is a length, with base raised to it.
type size struct {
	length int
	power  fingerprint
}

func sizeOf(length int) size {
	power := fingerprint(1)
	square := base
	for rest := length; rest > 0; rest /= 2 {
		if rest%2 == 1 {
			power = power.times(square)
		}
		square = square.times(square)
	}
	return size{length, power}
}

func (s size) doubled() size { return size{2 * s.length, s.power.times(s.power)} }

// window gives the fingerprints of the texts that begin at a position, which
// only moves forward. It reads each byte at most once, and its memory follows
// the longest length that is asked for, not the text.
type window struct {
	text string
	// running[i] is the fingerprint of the text from some earlier position up to first+i.
	running      []fingerprint
	first, start int
}

func (w *window) moveTo(start int) {
	w.start = start
	passed := start - w.first
	switch {
	case passed >= len(w.running):
		w.running = append(w.running[:0], 0)
		w.first = start
	case passed > len(w.running)/2:
		w.running = append(w.running[:0], w.running[passed:]...)
		w.first = start
	}
}

func (w *window) fingerprint(s size) fingerprint {
	from := w.start - w.first
	for last := len(w.running) - 1; last < from+s.length; last++ {
		next := w.first + last
		w.running = append(w.running, w.running[last].extend(w.text[next:next+1]))
	}
	before := w.running[from].times(s.power)
	return w.running[from+s.length].plus(modulus - before)
}
