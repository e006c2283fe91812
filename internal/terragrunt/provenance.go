package terragrunt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/capability"
)

const (
	maxSources   = 50
	maxOverrides = 20
	// maxFollowed bounds the expressions that are looked at for one input.
	maxFollowed = 20_000
)

// Provenance says where the value of an input comes from.
type Provenance struct {
	Value cty.Value
	// Sources starts at the input, and has each place before those that it refers to.
	Sources   []Place
	Overrides []Override
	// Incomplete means that a limit ended the search.
	Incomplete bool
}

// Place is a definition, a call or a file that a value passes through.
type Place struct {
	// Name is what is defined or called there, such as local.region.
	Name string
	// File is absolute. For a stack's copy of a file it is the original.
	File string
	// Line is 0 for a whole file.
	Line int
	// Text is the first line of the definition, and Redacted the same without the literals that a secret may be made from.
	Text, Redacted string
	Note           string
	// Unit is the directory of the dependency, if the value is one of its outputs.
	Unit string
}

// Override is a value of the same key that lost to a later one.
type Override struct {
	Place
	// RedactedValue is Value with all masked, if it lost to a secret. What a secret overrides is most likely one too.
	Value, RedactedValue cty.Value
	// By is what laid the later value over it: "include", "deep include" or "merge()".
	By string
	// Merged means that it was joined with the later value, and not replaced.
	Merged bool
}

// Provenance follows an input back through the files. The Config must have been loaded for render.
func (c *Config) Provenance(input string) (*Provenance, error) {
	value, ok := c.Inputs[input]
	switch {
	case len(c.Inputs) == 0:
		return nil, fmt.Errorf("the unit has no input %q, nor any other", input)
	case !ok:
		nearest := nearestNames(input, sortedKeys(c.Inputs), 5)
		return nil, fmt.Errorf("the unit has no input %q; the nearest are: %s", input, strings.Join(nearest, ", "))
	}
	t := newTracer(c.doc.from)
	t.followInput(input, t.holdsSecret(value))
	return &Provenance{Value: value, Sources: t.sources, Overrides: t.overrides, Incomplete: t.incomplete}, nil
}

// query is what is asked of an expression.
type query struct {
	// path leads to the part of its value that matters.
	path []string
	// direct means that this part is the input's value, and not only something that went into it.
	direct bool
	// secret means that it went into a value which holds a secret.
	secret bool
}

// under asks the same of a value that holds this one under keys.
func (q query) under(keys ...string) query {
	q.path = slices.Concat(keys, q.path)
	return q
}

// rest asks the same of the value under the first key.
func (q query) rest() query {
	q.path = q.path[min(1, len(q.path)):]
	return q
}

// operand asks for all of a value that goes into this one.
func (q query) operand() query {
	return query{secret: q.secret}
}

// tracer follows a value back from its use to where it is written. It evaluates parts of
// expressions again, so that ordinary evaluations need record nothing.
type tracer struct {
	*search
	sources []Place
	// written is the first place that defines the value itself, and not a collection that holds it.
	written *Place
	// placeOnly ends the search at that place.
	placeOnly bool
	// marked means that the value itself has passed through sensitive(). It may be too short for the gate to know.
	marked bool
	seen   map[visit]bool
}

// search is what a tracer shares with those that it starts for overridden values.
type search struct {
	unit       *configuration
	overrides  []Override
	followed   int
	incomplete bool
	// reads and texts are keyed by the path of a file.
	reads map[string]*configuration
	texts map[string][]byte
}

type visit struct {
	at   hcl.Range
	path string
}

func newTracer(unit *configuration) *tracer {
	return &tracer{
		search: &search{unit: unit, reads: map[string]*configuration{}, texts: map[string][]byte{}},
		seen:   map[visit]bool{},
	}
}

// placeOf returns where the value is written to which follow leads, or else the last place on the way.
func (s *search) placeOf(follow func(*tracer)) (Place, bool) {
	t := &tracer{search: s, placeOnly: true, seen: map[visit]bool{}}
	follow(t)
	switch {
	case t.written != nil:
		return *t.written, true
	case len(t.sources) > 0:
		return t.sources[len(t.sources)-1], true
	}
	return Place{}, false
}

// add notes a place, once. q is what is asked of the value there.
func (t *tracer) add(place Place, q query) {
	if q.direct && len(q.path) == 0 && t.written == nil {
		t.written = &place
	}
	switch {
	case slices.Contains(t.sources, place):
	case len(t.sources) < maxSources:
		t.sources = append(t.sources, place)
	default:
		t.incomplete = true
	}
}

// override notes a value that lost, before those that it had overridden itself.
// q is what was asked of the winner, and at serves if follow finds no place.
func (t *tracer) override(lost Override, q query, at hcl.Range, follow func(*tracer, query)) {
	if len(t.overrides) >= maxOverrides {
		t.incomplete = true
		return
	}
	i := len(t.overrides)
	t.overrides = append(t.overrides, Override{})
	lostToSecret := q.secret || t.marked
	q.secret = lostToSecret || t.holdsSecret(lost.Value)
	place, found := t.placeOf(func(inner *tracer) { follow(inner, q) })
	if !found {
		place = t.quote("", at, true)
	}
	lost.Place = place
	if t.unit.withheld {
		lost.Value = masked(lost.Value)
	}
	lost.Value = cty.UnknownAsNull(lost.Value)
	lost.RedactedValue = lost.Value
	if lostToSecret {
		lost.RedactedValue = withoutScalars(lost.Value)
	}
	t.overrides[i] = lost
}

func withoutScalars(v cty.Value) cty.Value {
	v, _ = cty.Transform(plain(v), func(_ cty.Path, inner cty.Value) (cty.Value, error) {
		if inner.Type().IsPrimitiveType() && !inner.IsNull() {
			return cty.StringVal(capability.Masked), nil
		}
		return inner, nil
	})
	return v
}

// define notes a definition, which starts at name, and follows its expression.
func (t *tracer) define(f frame, label string, name hcl.Range, expr hcl.Expression, value cty.Value, q query) {
	at := hcl.RangeBetween(name, expr.Range())
	// A file that several paths lead to would otherwise be followed once for each.
	key := visit{at: at, path: fmt.Sprintf("%q %t %t", q.path, q.direct, q.secret)}
	if t.seen[key] {
		return
	}
	t.seen[key] = true
	t.add(t.quote(label, at, q.secret || t.holdsSecret(value)), q)
	if part, ok := valueAt(value, q.path); ok {
		q.secret = q.secret || t.holdsSecret(part)
	}
	t.follow(f, expr, q)
}

// holdsSecret reports whether a masked rendering would hide a part of v.
func (s *search) holdsSecret(v cty.Value) bool {
	if !v.IsWhollyKnown() && s.unit.withheld {
		return true
	}
	found := false
	eachString(v, func(text string) {
		found = found || strings.Contains(s.unit.opts.Gate.Mask(text), capability.Masked)
	})
	return found
}

// mergedScopes returns the files whose inputs are merged, each before those that it overrides.
func (c *configuration) mergedScopes() []*scope {
	scopes := slices.DeleteFunc(c.scopes(), func(s *scope) bool { return s.include != nil && s.include.strategy == "no_merge" })
	slices.Reverse(scopes)
	return scopes
}

// followInput starts the search at one of the unit's inputs.
func (t *tracer) followInput(name string, secret bool) {
	// cty panics on some values, such as 0/0, and the search may evaluate a part that the unit never did.
	defer func() {
		if recover() != nil {
			t.incomplete = true
		}
	}()
	t.followInputs(t.unit.mergedScopes(), query{path: []string{name}, direct: true, secret: secret})
}

// followInputs follows the first of the files that sets what q asks for, and notes the others as overridden.
func (t *tracer) followInputs(scopes []*scope, q query) {
	var winner *scope
	var won cty.Value
	for _, s := range scopes {
		attr := s.file.attrs["inputs"]
		value, sets := s.doc.inputs.at(q.path)
		if attr == nil || !sets {
			continue
		}
		follow := func(t *tracer, q query) {
			before := len(t.sources)
			t.follow(s.frame(), attr.Expr, q)
			// The key is not written out, as in a for expression, so the attribute is the nearest place.
			if t.written == nil && q.direct {
				t.written = new(t.quote("inputs", attr.Range, q.secret))
				t.sources = slices.Insert(t.sources, before, *t.written)
			}
		}
		if winner == nil || len(q.path) == 0 {
			winner, won = s, value
			follow(t, q)
			continue
		}
		lost := Override{Value: value, By: "include"}
		if s.include != nil && s.include.strategy == "deep" && winner != s.auto {
			lost.By = "deep include"
			lost.Merged = isMapping(won) && isMapping(value) || isSequence(won) && isSequence(value)
		}
		if lost.Merged {
			follow(t, query{path: q.path, secret: q.secret})
		}
		if q.direct {
			t.override(lost, q, attr.Range, follow)
		}
	}
}

// at returns the part of the settings that path leads to.
func (s settings) at(path []string) (cty.Value, bool) {
	if len(path) == 0 {
		return cty.ObjectVal(s.values()), true
	}
	entry, ok := s[path[0]]
	if !ok {
		return cty.NilVal, false
	}
	return valueAt(entry.value, path[1:])
}
