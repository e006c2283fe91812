package review

import (
	"cmp"
	"slices"
	"strings"
)

// Verb is what a change does. Those that destroy are in capitals.
type Verb string

// The verbs.
const (
	Create          Verb = "create"
	Update          Verb = "update"
	Read            Verb = "read"
	Import          Verb = "import"
	Invoke          Verb = "invoke"
	Keep            Verb = "keep"
	Remove          Verb = "remove"
	Delete          Verb = "DELETE"
	Replace         Verb = "REPLACE"
	Forget          Verb = "FORGET"
	ForgetAndCreate Verb = "FORGET AND CREATE"
	ChangedOutside  Verb = "changed outside:"
	DeletedOutside  Verb = "deleted outside:"
)

// Tone is Danger for a verb that deletes, replaces or forgets a resource.
func (v Verb) Tone() Tone {
	switch v {
	case Delete, Replace, Forget, ForgetAndCreate:
		return Danger
	case Create, Import:
		return Growth
	case Read, Keep:
		return Quiet
	}
	return Caution
}

// Change is what a plan does to one resource or output of one unit.
type Change struct {
	Verb          Verb
	Unit, Address string
	// Block is the address without its instance keys.
	Block string
	Edits []Edit
}

// Group is changes that are alike, told once.
type Group struct {
	Verb Verb
	// Count is how many changes it holds, and Who whose they are.
	Count int
	Who   []Who
	// Edits are those that all of them have.
	Edits []Edit
	// Variants are there if some have more. They then hold all of Who, the most common first.
	Variants []Variant
}

// IsBrief reports whether a heading has room for all of Who.
func (g Group) IsBrief() bool { return len(g.Who) == 1 && len(g.Variants) == 0 && g.Count <= 3 }

// Example is the address of the group's first change.
func (g Group) Example() string { return g.Who[0].Addresses[0] }

// Others counts its other changes.
func (g Group) Others() int { return g.Count - 1 }

// Variant is the changes of a group that have the same further edits.
type Variant struct {
	// Differs means that another variant is more common.
	Differs bool
	Who     []Who
	Edits   []Edit
}

// Who is each of the addresses in each of the units.
type Who struct{ Addresses, Units []string }

// member is a change with the identity of each edit.
type member struct {
	Change
	identities []string
}

func (m member) identity() string { return string(m.Verb) + "\n" + strings.Join(m.identities, "\n") }

// Gather groups the changes: those of one block that have something in common, and then all others that are the same.
// The groups are in the order of their first changes.
func Gather(changes []Change) []Group {
	members := make([]member, len(changes))
	for i, c := range changes {
		members[i].Change = c
		for _, edit := range c.Edits {
			members[i].identities = append(members[i].identities, edit.identity())
		}
	}
	blockOf := func(m member) string { return string(m.Verb) + " " + m.Block }
	toldByBlock := map[string]bool{}
	for _, ofBlock := range partition(members, blockOf) {
		toldByBlock[blockOf(ofBlock[0])] = areAlikeButNotEqual(ofBlock)
	}
	var groups []Group
	for _, alike := range partition(members, func(m member) string {
		if toldByBlock[blockOf(m)] {
			return blockOf(m)
		}
		return m.identity()
	}) {
		groups = append(groups, groupOf(alike))
	}
	return groups
}

func areAlikeButNotEqual(members []member) bool {
	variants := len(partition(members, member.identity))
	someAreEqual := variants < len(members)
	return variants > 1 && (someAreEqual || len(commonTo(members)) > 0)
}

// partition keeps the order of the items, within each part and among them.
func partition[T any](items []T, key func(T) string) [][]T {
	var parts [][]T
	position := map[string]int{}
	for _, item := range items {
		k := key(item)
		i, known := position[k]
		if !known {
			i = len(parts)
			position[k] = i
			parts = append(parts, nil)
		}
		parts[i] = append(parts[i], item)
	}
	return parts
}

// commonTo returns the edits that all members have, by identity.
func commonTo(members []member) map[string]Edit {
	common := map[string]Edit{}
	for i, identity := range members[0].identities {
		common[identity] = members[0].Edits[i]
	}
	for _, m := range members[1:] {
		kept := make(map[string]Edit, len(common))
		for i, identity := range m.identities {
			if edit, ok := common[identity]; ok {
				kept[identity] = edit.sharedWith(m.Edits[i])
			}
		}
		common = kept
	}
	return common
}

// sharedEdits lists the edits that all members have, but for those that are told already.
func sharedEdits(members []member, told map[string]Edit) (edits []Edit) {
	common := commonTo(members)
	for _, identity := range members[0].identities {
		if common[identity] != nil && told[identity] == nil {
			edits = append(edits, common[identity])
		}
	}
	return edits
}

func groupOf(members []member) Group {
	g := Group{Verb: members[0].Verb, Count: len(members), Who: whoOf(members), Edits: sharedEdits(members, nil)}
	variants := partition(members, member.identity)
	if len(variants) == 1 {
		return g
	}
	common := commonTo(members)
	slices.SortStableFunc(variants, func(a, b []member) int { return cmp.Compare(len(b), len(a)) })
	for _, equal := range variants {
		g.Variants = append(g.Variants, Variant{Differs: len(equal) < len(variants[0]), Who: whoOf(equal), Edits: sharedEdits(equal, common)})
	}
	return g
}

// whoOf names each address once, and joins those that are in the same units.
func whoOf(members []member) []Who {
	var single []Who
	for _, ofAddress := range partition(members, func(m member) string { return m.Address }) {
		who := Who{Addresses: []string{ofAddress[0].Address}}
		for _, m := range ofAddress {
			who.Units = append(who.Units, m.Unit)
		}
		single = append(single, who)
	}
	var joined []Who
	for _, inSameUnits := range partition(single, func(w Who) string { return strings.Join(w.Units, "\x00") }) {
		who := Who{Units: inSameUnits[0].Units}
		for _, w := range inSameUnits {
			who.Addresses = append(who.Addresses, w.Addresses...)
		}
		joined = append(joined, who)
	}
	return joined
}
