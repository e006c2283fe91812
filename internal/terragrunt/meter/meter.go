// Package meter bounds the time and memory of HCL expressions while they run.
//
// HCL cannot be interrupted, and Go cannot end a goroutine. So Instrument puts
// checkpoints into the syntax tree, and once a limit is passed each of them
// yields an unknown value at once, which unwinds every loop and call.
package meter

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// Limits are what one evaluation may spend.
type Limits struct {
	Time time.Duration
	// Bytes bounds an estimate of all the values made, kept or not.
	Bytes int
}

// Meter counts what one evaluation spends. One goroutine uses it.
type Meter struct {
	// OnCall, if set, is told of each function that is called.
	OnCall func(name string)

	ctx      context.Context //nolint:containedctx // HCL gives expressions no other way to get it
	limits   Limits
	deadline time.Time
	bytes    int
	err      error
}

// New starts the clock.
func New(ctx context.Context, limits Limits) *Meter {
	return &Meter{ctx: ctx, limits: limits, deadline: time.Now().Add(limits.Time)}
}

// variable holds the meter in an EvalContext. No expression can spell it.
const variable = "(the meter of this evaluation)"

var capsule = cty.Capsule("meter", reflect.TypeFor[Meter]())

// Attach returns a child of parent in which instrumented expressions count against m.
func (m *Meter) Attach(parent *hcl.EvalContext) *hcl.EvalContext {
	ctx := parent.NewChild()
	ctx.Variables = map[string]cty.Value{variable: cty.CapsuleVal(capsule, m)}
	return ctx
}

// meterOf returns the meter attached to ctx, or nil.
func meterOf(ctx *hcl.EvalContext) *Meter {
	for ; ctx != nil; ctx = ctx.Parent() {
		if v, ok := ctx.Variables[variable]; ok {
			m, _ := v.EncapsulatedValue().(*Meter)
			return m
		}
	}
	return nil
}

// Err returns the limit that was passed, as hcl.Diagnostics, or the context's
// error. Values computed after either are meaningless.
func (m *Meter) Err() error {
	return m.err
}

// Expired reports whether the next checkpoint will end the evaluation for its time.
func (m *Meter) Expired() bool {
	return m.ctx.Err() != nil || time.Until(m.deadline) < 0
}

// Pause stops the clock until resume is called, for a wait on something outside.
func (m *Meter) Pause() (resume func()) {
	left := time.Until(m.deadline)
	return func() { m.deadline = time.Now().Add(left) }
}

// Evaluate returns the value of expr, which is unknown if m.Err is then set.
func (m *Meter) Evaluate(expr hcl.Expression, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if !m.spend(0, expr) {
		return cty.DynamicVal, nil
	}
	v, diags := expr.Value(ctx)
	if _, ok := m.measure(v, expr); !ok {
		return cty.DynamicVal, nil
	}
	return v, diags
}

// ranged is what a limit is blamed on.
type ranged interface{ Range() hcl.Range }

// spend adds bytes to the estimate, checks the limits, and reports whether the evaluation may go on.
func (m *Meter) spend(bytes int, at ranged) bool {
	m.bytes += bytes
	if m.err != nil {
		return false
	}
	switch {
	case m.ctx.Err() != nil:
		m.err = m.ctx.Err()
	case m.bytes > m.limits.Bytes:
		m.refuse(at, "Evaluation too large", fmt.Errorf("the limit is %d MiB of values to evaluate one unit", m.limits.Bytes>>20))
	case time.Until(m.deadline) < 0:
		m.refuse(at, "Evaluation too slow", fmt.Errorf("the limit is %v to evaluate one unit", m.limits.Time))
	}
	return m.err == nil
}

// measure checks a value that something is about to walk, and reports whether the evaluation may go on.
func (m *Meter) measure(v cty.Value, at ranged) (size, bool) {
	var s size
	if m.err != nil {
		return s, false
	}
	if err := s.add(v, 0); !m.admit(err, at) {
		return s, false
	}
	return s, m.spend(0, at)
}

// admit ends the evaluation if err is set, and reports whether it may go on.
func (m *Meter) admit(err error, at ranged) bool {
	if err != nil {
		m.refuse(at, "Value too large", err)
	}
	return m.err == nil
}

func (m *Meter) refuse(at ranged, summary string, cause error) {
	if m.err == nil {
		m.err = hcl.Diagnostics{{
			Severity: hcl.DiagError,
			Summary:  summary,
			Subject:  new(at.Range()),
			Detail:   fmt.Sprintf("Evaluation stopped here: %v. Make the expression work on less.", cause),
		}}
	}
}
