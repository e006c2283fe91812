package terradart

import (
	"errors"
	"fmt"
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
			if failure == nil && len(left.Keys) < len(rest.Keys) {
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
	known := false
	for _, ctor := range t.constructorsOf(c) {
		if made != nil && ctor.made != made {
			continue
		}
		for _, branch := range t.branchesOf(ctor.made, member) {
			b := t.bind(ctor)
			err := b.match(branch.encoding, v, path)
			if err == nil {
				var argument code
				if argument, err = b.finish(branch); err == nil {
					return argument, nil
				}
			}
			// Of several choices, the one that knows a key of the block has the better reason.
			if body, _ := v.Body(); failure == nil || !known && branch.mayWrite(body) {
				known = branch.mayWrite(body)
				failure = err
			}
		}
	}
	if failure == nil {
		failure = fmt.Errorf("no way to make the %s for %s is understood", c.Name, path)
	}
	return code{}, failure
}

// finish writes the constructor's call.
func (b *binding) finish(taken branch) (code, error) {
	if taken.given != "" && !b.isGiven(taken.given) || taken.absent != "" && !b.isUnset(taken.absent) {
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
	} else if member.Kind == dart.Field {
		return []branch{{encoding: encoding{form: use, name: name}}}
	}
	if _, ok := m.branches[member]; !ok {
		m.branches[member] = readMethod(dart.Expression(member.Body))
	}
	return m.branches[member]
}
