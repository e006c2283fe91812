package address

import (
	"cmp"
	"slices"
	"strings"
)

// suggestions is how many addresses Nearest returns at most.
const suggestions = 5

// Nearest returns the few of the known addresses that are most like the wanted one, the likeliest first.
func Nearest(wanted string, known []string) []string {
	if steps, err := parse(wanted); err == nil {
		wanted = format(steps)
	}
	wantedPairs := pairsOf(wanted)
	scores := make(map[string]float64, len(known))
	var ranked []string
	for _, candidate := range known {
		if _, seen := scores[candidate]; !seen {
			scores[candidate] = similarity(wantedPairs, pairsOf(candidate))
			ranked = append(ranked, candidate)
		}
	}
	slices.SortFunc(ranked, func(a, b string) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b)) })
	return ranked[:min(len(ranked), suggestions)]
}

// pairsOf is the set of each two neighbouring bytes. Unlike an edit distance,
// comparing these takes linear time, and forgives a module path that was left out.
func pairsOf(text string) map[string]bool {
	text = "." + strings.ToLower(text) + "."
	pairs := make(map[string]bool, len(text))
	for i := range len(text) - 1 {
		pairs[text[i:i+2]] = true
	}
	return pairs
}

// similarity is a Tversky index, in which what only the candidate has counts for little.
func similarity(wanted, candidate map[string]bool) float64 {
	const surplusWeight = 0.1
	shared := 0
	for pair := range candidate {
		if wanted[pair] {
			shared++
		}
	}
	surplus := len(candidate) - shared
	return float64(shared) / (float64(len(wanted)) + surplusWeight*float64(surplus))
}
