package providers

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

const (
	maxSuggestions = 5
	// maxDistance is how many edits away a misspelling can be.
	maxDistance = 3
	dataPrefix  = "data."
)

// Barrel is a group of entries.
type Barrel struct {
	Name  string
	Count int
}

// Barrels lists a catalog's barrels by name.
func Barrels(c Catalog) []Barrel {
	counts := map[string]int{}
	for _, e := range c.Entries() {
		counts[e.Barrel]++
	}
	barrels := make([]Barrel, 0, len(counts))
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		barrels = append(barrels, Barrel{name, counts[name]})
	}
	return barrels
}

// Find takes a type, data.TYPE or a class name. A bare type is the resource, if there is one.
func Find(c Catalog, name string) (Entry, bool) {
	if dataType, ok := strings.CutPrefix(name, dataPrefix); ok {
		return find(c, dataType, DataSource)
	}
	for _, kind := range []Kind{Resource, DataSource} {
		if e, ok := find(c, name, kind); ok {
			return e, true
		}
	}
	for _, e := range c.Entries() {
		if e.ClassName == name && name != "" {
			return e, true
		}
	}
	return Entry{}, false
}

func find(c Catalog, typeName string, kind Kind) (Entry, bool) {
	entries := c.Entries()
	i, _ := slices.BinarySearchFunc(entries, typeName, func(e Entry, name string) int { return strings.Compare(e.Type, name) })
	for ; i < len(entries) && entries[i].Type == typeName; i++ {
		if entries[i].Kind == kind {
			return entries[i], true
		}
	}
	return Entry{}, false
}

// Suggest returns the types that name may have meant, closest first. If none is
// a few edits away, they are those that hold it, as google_pubsub_topic holds pubsub_topic.
func Suggest(c Catalog, name string) []string {
	name = strings.TrimPrefix(name, dataPrefix)
	looksLikeClass := name != strings.ToLower(name) && !strings.Contains(name, "_")
	near, holding := map[string]int{}, map[string]int{}
	for _, e := range c.Entries() {
		spelling := e.Type
		if looksLikeClass && e.ClassName != "" {
			spelling = e.ClassName
		}
		surplus := len(spelling) - len(name)
		mayBeNear := max(surplus, -surplus) <= maxDistance && lettersDiffer(name, spelling) <= 2*maxDistance
		if mayBeNear {
			if distance := levenshtein.Distance(name, spelling, nil); distance <= maxDistance {
				near[e.Type] = distance
			}
		}
		if name != "" && strings.Contains(spelling, name) {
			holding[e.Type] = surplus
		}
	}
	if len(near) == 0 {
		near = holding
	}
	closest := slices.SortedFunc(maps.Keys(near), func(a, b string) int { return cmp.Or(near[a]-near[b], strings.Compare(a, b)) })
	return append([]string{}, closest[:min(len(closest), maxSuggestions)]...)
}

// lettersDiffer is far cheaper than the distance, and at most twice it for ASCII.
func lettersDiffer(a, b string) (count int) {
	var balance [256]int
	for i := range len(a) {
		balance[a[i]]++
	}
	for i := range len(b) {
		balance[b[i]]--
	}
	for _, n := range balance {
		count += max(n, -n)
	}
	return count
}

// product is the second word of a type, which usually names the service.
func product(typeName string) string {
	if words := strings.SplitN(typeName, "_", 3); len(words) > 1 {
		return words[1]
	}
	return typeName
}
