package terradart

import (
	"errors"
	"slices"

	"github.com/mcpenv/mcpenv/internal/terradart/dart"
	"github.com/mcpenv/mcpenv/internal/terradart/tfmodule"
)

var errNoChoice = errors.New("no choice fits")

// chooseByKey fills x.blockKey: x.encode() with the subclass whose key body has.
func (b *binding) chooseByKey(e entry, choice *class, body tfmodule.Value, path string) (code, tfmodule.Value, error) {
	for _, ctor := range b.constructorsOf(choice) {
		key := ctor.made.stringGetter(e.keyFrom.member)
		if v := body.Get(key); key != "" && v.Kind != tfmodule.Null {
			narrowed := b.bind(b.ctor)
			narrowed.only = ctor.made
			err := narrowed.match(e.value, v, within(path, key))
			return narrowed.given[b.ctor.fields[e.value.variable()]], body.Without(key), err
		}
	}
	return code{}, body, errNoChoice
}

// chooseBySpread fills ...x.encode() with the subclass that takes most of body.
func (b *binding) chooseBySpread(e entry, choice *class, body tfmodule.Value, path string) (best code, rest tfmodule.Value, err error) {
	rest, err = body, errNoChoice
	for _, ctor := range b.constructorsOf(choice) {
		for _, branch := range b.branchesOf(ctor.made, e.value.member) {
			if e.value.form != use || !branch.mayWrite(body) {
				continue
			}
			inner := b.bind(ctor)
			left, failure := inner.matchEntries(branch.entries, body, path)
			var argument code
			if failure == nil {
				argument, failure = inner.finish(branch)
			}
			takesMore := failure == nil && len(left.Keys) < len(rest.Keys)
			if takesMore {
				best, rest, err = argument, left, nil
			} else if failure != nil && errors.Is(err, errNoChoice) {
				err = failure
			}
		}
	}
	return best, rest, err
}

// mayWrite reports whether e is a map that could write one of the keys of body.
func (e encoding) mayWrite(body tfmodule.Value) bool {
	return slices.ContainsFunc(e.entries, func(e entry) bool { return e.key == "" || slices.Contains(body.Keys, e.key) })
}

// stringGetter returns the constant that a getter or field gives, or "".
func (c *class) stringGetter(name string) (value string) {
	if member := c.find(name); member != nil {
		value, _ = returned(dart.Expression(member.Body)).StringValue()
	}
	return value
}

// helper writes the object of class c, or only of the subclass made, whose member gives v.
func (t *translation) helper(c *class, member string, v tfmodule.Value, path string, made *class) (code, error) {
	var failure error
	failureKnowsKey := false
	for _, ctor := range t.constructorsOf(c) {
		if made != nil && ctor.made != made {
			continue
		}
		for _, branch := range t.branchesOf(ctor.made, member) {
			argument, err := t.bind(ctor).construct(branch, v, path)
			if err == nil {
				return argument, nil
			}
			// Of several choices, the first that knows a key of the block has the best reason.
			body, _ := v.Body()
			knowsKey := branch.mayWrite(body)
			if failure == nil || knowsKey && !failureKnowsKey {
				failure = err
				failureKnowsKey = knowsKey
			}
		}
	}
	if failure == nil {
		failure = noWayToMake(c, path)
	}
	return code{}, failure
}

// construct writes the call of the constructor with which the branch gives the whole of v.
func (b *binding) construct(taken branch, v tfmodule.Value, path string) (code, error) {
	if err := b.match(taken.encoding, v, path); err != nil {
		return code{}, err
	}
	return b.finish(taken)
}

// finish writes the constructor's call.
func (b *binding) finish(taken branch) (code, error) {
	lacksArgument := taken.given != "" && !b.isGiven(taken.given)
	hasStrayArgument := taken.absent != "" && !b.isUnset(taken.absent)
	if lacksArgument || hasStrayArgument {
		return code{}, b.notUnderstood("")
	}
	ordered, err := b.given.fill(b.ctor.params, b.ctor.owner.Name)
	return b.ctor.owner.call(b.ctor.name, ordered...), err
}

func (m *migrator) constructorsOf(c *class) []constructor {
	if _, ok := m.constructors[c]; !ok {
		m.constructors[c] = c.constructors()
	}
	return m.constructors[c]
}

// branchesOf reads a method or getter of c. A field encodes as itself.
func (m *migrator) branchesOf(c *class, name string) []branch {
	member := c.find(name)
	if member == nil {
		return nil
	}
	if member.Kind == dart.Field {
		return []branch{{encoding: encoding{form: use, name: name}}}
	}
	if _, ok := m.branches[member]; !ok {
		m.branches[member] = readMethod(dart.Expression(member.Body))
	}
	return m.branches[member]
}
