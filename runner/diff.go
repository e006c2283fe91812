package runner

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/run"
)

const unknownValue = "(known after apply)"

// diffOf lists a plan's changes. Values that the plan marks sensitive are left
// out, and so are those that hold a secret which mask knows.
func diffOf(plan *tfjson.Plan, mask func(string) string) *run.Diff {
	declared := declarations(plan)
	diff := &run.Diff{}
	for _, rc := range plan.ResourceChanges {
		c := changeOf(rc.Address, rc.Change, mask)
		c.Type = rc.Type
		if resource := declared[instanceKey.ReplaceAllString(rc.Address, "")]; resource != nil {
			c.Provisioners = len(resource.Provisioners)
		}
		if rc.PreviousAddress != rc.Address {
			c.MovedFrom = rc.PreviousAddress
		}
		if rc.DeposedKey != "" {
			c.Address += " (deposed " + rc.DeposedKey + ")"
		}
		if !rc.Change.Actions.NoOp() || c.MovedFrom != "" || c.Importing {
			diff.Resources = append(diff.Resources, c)
		}
	}
	slices.SortStableFunc(diff.Resources, func(a, b run.Change) int {
		switch {
		case a.Destructive() == b.Destructive():
			return strings.Compare(a.Address, b.Address)
		case a.Destructive():
			return -1
		}
		return 1
	})
	// Only now, so that the order is the same for those who know other secrets.
	for i := range diff.Resources {
		c := &diff.Resources[i]
		c.Address, c.MovedFrom = mask(c.Address), mask(c.MovedFrom)
	}
	for _, name := range slices.Sorted(maps.Keys(plan.OutputChanges)) {
		if change := plan.OutputChanges[name]; !change.Actions.NoOp() {
			diff.Outputs = append(diff.Outputs, changeOf(name, change, mask))
		}
	}
	return diff
}

var instanceKey = regexp.MustCompile(`\[(\d+|"(\\.|[^"\\])*")\]`)

// declarations returns the plan's resource and data blocks, by address without instance keys.
func declarations(plan *tfjson.Plan) map[string]*tfjson.ConfigResource {
	found := map[string]*tfjson.ConfigResource{}
	var visit func(prefix string, module *tfjson.ConfigModule)
	visit = func(prefix string, module *tfjson.ConfigModule) {
		if module == nil {
			return
		}
		for _, r := range module.Resources {
			found[prefix+r.Address] = r
		}
		for name, call := range module.ModuleCalls {
			visit(prefix+"module."+name+".", call.Module)
		}
	}
	if plan.Config != nil {
		visit("", plan.Config.RootModule)
	}
	return found
}

func changeOf(address string, change *tfjson.Change, mask func(string) string) run.Change {
	c := run.Change{Address: address, Importing: change.Importing != nil}
	for _, action := range change.Actions {
		c.Actions = append(c.Actions, string(action))
	}
	d := attributeDiffer{mask: mask}
	for _, steps := range change.ReplacePaths {
		path := ""
		list, _ := steps.([]any)
		for _, key := range list {
			path = childPath(path, key)
		}
		d.replacePaths = append(d.replacePaths, path)
	}
	d.compare("", position{change.Before, change.After, change.AfterUnknown, change.BeforeSensitive, change.AfterSensitive})
	c.Attributes = d.found
	return c
}

// position is the same place in the five trees that describe a change. In the
// last three, true marks the place and everything below it.
type position struct {
	before, after, unknown, beforeSensitive, afterSensitive any
}

func (p position) child(key any) position {
	return position{at(p.before, key), at(p.after, key), at(p.unknown, key), at(p.beforeSensitive, key), at(p.afterSensitive, key)}
}

// keys lists the places below p, or nothing if p is compared as a whole.
func (p position) keys() []any {
	names, length := map[string]bool{}, 0
	for _, tree := range []any{p.before, p.after, p.unknown} {
		switch tree := tree.(type) {
		case map[string]any:
			for name := range tree {
				names[name] = true
			}
		case []any:
			length = max(length, len(tree))
		}
	}
	var keys []any
	for _, name := range slices.Sorted(maps.Keys(names)) {
		keys = append(keys, name)
	}
	for i := range length {
		keys = append(keys, i)
	}
	return keys
}

type attributeDiffer struct {
	mask         func(string) string
	replacePaths []string
	found        []run.Attribute
}

func (d *attributeDiffer) compare(path string, p position) {
	whole := p.unknown == true || p.beforeSensitive == true || p.afterSensitive == true || isScalar(p.before) || isScalar(p.after)
	if keys := p.keys(); !whole && len(keys) > 0 {
		for _, key := range keys {
			d.compare(childPath(path, key), p.child(key))
		}
		return
	}
	before, after := encode(p.before), encode(p.after)
	if before == after && p.unknown != true {
		return
	}
	// A value is hidden on both sides if either side is marked: the old value
	// of something that has just been marked is a secret too.
	if marked(p.beforeSensitive) || marked(p.afterSensitive) || d.holdsSecret(p.before) || d.holdsSecret(p.after) {
		before, after = hide(before), hide(after)
	}
	if p.unknown == true {
		after = unknownValue
	}
	d.found = append(d.found, run.Attribute{
		Path: d.mask(path), Before: before, After: after,
		ForcesReplacement: slices.ContainsFunc(d.replacePaths, func(forcing string) bool {
			return path == forcing || strings.HasPrefix(path, forcing+".") || strings.HasPrefix(path, forcing+"[")
		}),
	})
}

func (d *attributeDiffer) holdsSecret(tree any) bool {
	text := textOf(tree)
	return d.mask(text) != text
}

// textOf joins the keys and scalars of decoded JSON, free of JSON's escapes.
func textOf(tree any) string {
	return fmt.Sprint(tree)
}

func marked(marks any) bool { return slices.Contains(leaves(marks), true) }

// leaves lists the scalars of decoded JSON.
func leaves(tree any) (found []any) {
	switch tree := tree.(type) {
	case nil:
	case map[string]any:
		found = leaves(slices.Collect(maps.Values(tree)))
	case []any:
		for _, child := range tree {
			found = append(found, leaves(child)...)
		}
	default:
		found = []any{tree}
	}
	return found
}

func hide(value string) string {
	if value == "" {
		return ""
	}
	return run.Sensitive
}

func isScalar(v any) bool {
	switch v.(type) {
	case nil, map[string]any, []any:
		return false
	}
	return true
}

func at(tree, key any) any {
	switch tree := tree.(type) {
	case map[string]any:
		if name, ok := key.(string); ok {
			return tree[name]
		}
	case []any:
		if i, ok := key.(int); ok && i < len(tree) {
			return tree[i]
		}
	}
	return nil
}

var plainName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)

func childPath(path string, key any) string {
	name, ok := key.(string)
	switch {
	case !ok:
		return fmt.Sprintf("%s[%v]", path, key)
	case !plainName.MatchString(name):
		return path + "[" + strconv.Quote(name) + "]"
	case path == "":
		return name
	}
	return path + "." + name
}

func encode(v any) string {
	if v == nil {
		return ""
	}
	var b bytes.Buffer
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	_ = e.Encode(v) // it was decoded from JSON
	return strings.TrimSuffix(b.String(), "\n")
}
