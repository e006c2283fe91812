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

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/run"
)

const unknownValue = "(known after apply)"

// masker is what a diff needs of a gate.
type masker interface {
	Mask(text string) string
	Find(text string) []capability.Secret
}

// noSecrets is the masker of a diff that hides only what the plan itself marks.
type noSecrets struct{}

func (noSecrets) Mask(text string) string         { return text }
func (noSecrets) Find(string) []capability.Secret { return nil }

// diffOf lists a plan's changes. Values that the plan marks sensitive are left out, and known secrets are masked in the others.
func diffOf(plan *tfjson.Plan, secrets masker) *run.Diff {
	declared := declarations(plan)
	diff := &run.Diff{}
	for _, rc := range plan.ResourceChanges {
		c := changeOf(rc.Address, withOutputMarked(rc), secrets)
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
		// The rest of an address is names from the code, which are no secrets.
		c.MaskedBy = originsIn(secrets, instanceKey.FindAllString(c.Address+c.MovedFrom, -1)...)
		c.Address = instanceKey.ReplaceAllStringFunc(c.Address, secrets.Mask)
		c.MovedFrom = instanceKey.ReplaceAllStringFunc(c.MovedFrom, secrets.Mask)
	}
	for _, name := range slices.Sorted(maps.Keys(plan.OutputChanges)) {
		if change := plan.OutputChanges[name]; !change.Actions.NoOp() {
			diff.Outputs = append(diff.Outputs, changeOf(name, change, secrets))
		}
	}
	return diff
}

// withOutputMarked gives the output of a terraform_data the marks of its input, which it repeats without them.
func withOutputMarked(rc *tfjson.ResourceChange) *tfjson.Change {
	marks, _ := rc.Change.BeforeSensitive.(map[string]any)
	if rc.Type != "terraform_data" || !marked(marks["input"]) {
		return rc.Change
	}
	change := *rc.Change
	marks = maps.Clone(marks)
	marks["output"], change.BeforeSensitive = marks["input"], marks
	return &change
}

// maxOrigins bounds how many origins are named for one value.
const maxOrigins = 3

// originsIn tells a reviewer where the secrets in the texts came from.
func originsIn(secrets masker, texts ...string) string {
	var origins []string
	for _, text := range texts {
		for _, secret := range secrets.Find(text) {
			origins = append(origins, originOf(secret))
		}
	}
	slices.Sort(origins)
	if origins = slices.Compact(origins); len(origins) > maxOrigins {
		origins = append(origins[:maxOrigins], "others")
	}
	return strings.Join(origins, "; ")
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

func changeOf(address string, change *tfjson.Change, secrets masker) run.Change {
	c := run.Change{Address: address, Importing: change.Importing != nil}
	for _, action := range change.Actions {
		c.Actions = append(c.Actions, string(action))
	}
	d := attributeDiffer{secrets: secrets}
	for _, steps := range change.ReplacePaths {
		path := ""
		list, _ := steps.([]any)
		for _, key := range list {
			path = childPath(path, key)
		}
		d.replacePaths = append(d.replacePaths, path)
	}
	d.compare("", positionOf(change))
	c.Attributes = d.found
	return c
}

type attributeDiffer struct {
	secrets      masker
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
	maskedBy := originsIn(d.secrets, path)
	// A value is hidden on both sides if either side is marked: the old value
	// of something that has just been marked is a secret too.
	if marked(p.beforeSensitive) || marked(p.afterSensitive) {
		before, after = hide(before), hide(after)
	} else if maskedBy = originsIn(d.secrets, path, textOf(p.before), textOf(p.after)); maskedBy != "" {
		before, after = d.shown(p.before), d.shown(p.after)
		if after == run.Sensitive {
			// What a secret replaces is an earlier secret, however short.
			before = hide(before)
		}
	}
	if p.unknown == true {
		after = unknownValue
	}
	d.found = append(d.found, run.Attribute{
		Path: d.secrets.Mask(path), Before: before, After: after, MaskedBy: maskedBy,
		ForcesReplacement: slices.ContainsFunc(d.replacePaths, func(forcing string) bool {
			return path == forcing || strings.HasPrefix(path, forcing+".") || strings.HasPrefix(path, forcing+"[")
		}),
	})
}

// shown encodes a value with its secrets masked.
func (d *attributeDiffer) shown(value any) string {
	text, isText := value.(string)
	if !isText {
		return d.secrets.Mask(encode(value))
	}
	if text = d.secrets.Mask(text); text == run.Sensitive {
		return text
	}
	return encode(text)
}

// textOf joins the keys and scalars of decoded JSON, free of JSON's escapes.
func textOf(tree any) string {
	return fmt.Sprint(tree)
}

func hide(value string) string {
	if value == "" {
		return ""
	}
	return run.Sensitive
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
