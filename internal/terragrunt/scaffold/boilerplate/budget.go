package boilerplate

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"text/template"
	"time"
)

const (
	maxValueBytes  = 4 << 20
	maxYAMLBytes   = 256 << 10
	maxOutputBytes = 16 << 20
	maxWorkBytes   = 256 << 20
	maxSteps       = 250_000
	maxValueDepth  = 32
	maxCallDepth   = 100
	maxTime        = time.Minute
	// elementBytes is what a value counts for apart from its text.
	elementBytes = 16
	// syntaxBytes is what a byte of a template counts for once parsed.
	syntaxBytes = 32
)

var errValueTooLarge = fmt.Errorf("the limit is %d MiB for one text, list or map in a template", maxValueBytes>>20)

// budget bounds a rendering, which text/template has no means to do.
type budget struct {
	stop                        func() error
	steps, depth, work, written int
}

func (b *budget) step() (string, error) {
	b.steps++
	if b.steps > maxSteps {
		return "", fmt.Errorf("the limit is %d loop turns, branches and calls in a template", maxSteps)
	}
	return "", b.stop()
}

func (b *budget) enter() (string, error) {
	b.depth++
	if b.depth > maxCallDepth {
		return "", fmt.Errorf("the limit is %d templates called or included within one another", maxCallDepth)
	}
	return b.step()
}

func (b *budget) leave() string {
	b.depth--
	return ""
}

func (b *budget) checkpoints() template.FuncMap {
	return template.FuncMap{"_step": b.step, "_enter": b.enter, "_leave": b.leave}
}

type output struct {
	*budget
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.written += len(p)
	if o.written > maxOutputBytes {
		return 0, fmt.Errorf("the limit is %d MiB of output from a template", maxOutputBytes>>20)
	}
	return o.text.Write(p)
}

// inPlace are the functions that change their first argument, or return a part of it to change.
var inPlace = map[string]bool{"set": true, "unset": true, "merge": true, "mergeOverwrite": true, "get": true}

// meter makes the functions pay for their arguments and results. They get copies, so no value comes
// to hold itself, or another one twice: printing that would cost more than was paid.
func (b *budget) meter(functions template.FuncMap) template.FuncMap {
	metered := template.FuncMap{}
	for name, function := range functions {
		f := reflect.ValueOf(function)
		metered[name] = reflect.MakeFunc(f.Type(), func(args []reflect.Value) []reflect.Value {
			results, err := b.call(name, f, args)
			abortOn(err)
			return results
		}).Interface()
	}
	return metered
}

// call calls a function of the template if the budget allows it. The error is the budget's, not the function's.
func (b *budget) call(name string, f reflect.Value, args []reflect.Value) ([]reflect.Value, error) {
	if _, err := b.step(); err != nil {
		return nil, err
	}
	for i, arg := range args {
		copied, err := b.pay(arg)
		if err != nil {
			return nil, err
		}
		isChangedInPlace := i == 0 && inPlace[name]
		if !isChangedInPlace {
			args[i] = copied
		}
	}
	if forecast(name, args) > maxValueBytes {
		return nil, errValueTooLarge
	}
	call := f.Call
	if f.Type().IsVariadic() {
		call = f.CallSlice
	}
	results := call(args)
	_, err := b.pay(results[0])
	return results, err
}

// abortOn fails a function that returns no error: text/template turns the panic into one.
func abortOn(err error) {
	if err != nil {
		panic(err)
	}
}

// pay charges for v, and returns a copy that shares no map or slice with it.
func (b *budget) pay(v reflect.Value) (reflect.Value, error) {
	var c copier
	copied := c.copy(v, 0)
	return copied, cmp.Or(c.err, b.spend(c.bytes))
}

func (b *budget) spend(bytes int) error {
	b.work += bytes
	if b.work > maxWorkBytes {
		return fmt.Errorf("the limit is %d MiB of work for a template, in parsing and in what its functions take and give", maxWorkBytes>>20)
	}
	return nil
}

type copier struct {
	bytes int
	err   error
}

func (c *copier) copy(v reflect.Value, depth int) reflect.Value {
	if v.Kind() == reflect.Interface && !v.IsNil() {
		v = v.Elem()
	}
	c.bytes += elementBytes
	if v.Kind() == reflect.String {
		c.bytes += v.Len()
	}
	switch kind := v.Kind(); {
	case c.bytes > maxValueBytes:
		c.err = errValueTooLarge
	case depth > maxValueDepth:
		c.err = fmt.Errorf("the limit is %d levels of lists and maps in a template", maxValueDepth)
	case kind == reflect.Slice && !v.IsNil():
		copied := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		for i := 0; i < v.Len() && c.err == nil; i++ {
			copied.Index(i).Set(c.copy(v.Index(i), depth+1))
		}
		return copied
	case kind == reflect.Map && !v.IsNil():
		copied := reflect.MakeMap(v.Type())
		for entries := v.MapRange(); entries.Next() && c.err == nil; {
			copied.SetMapIndex(c.copy(entries.Key(), depth+1), c.copy(entries.Value(), depth+1))
		}
		return copied
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			if field.Kind() == reflect.String {
				c.bytes += field.Len()
			}
		}
	}
	return v
}
