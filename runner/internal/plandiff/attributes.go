package plandiff

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/run"
)

// changedAttributes lists the places where the values before and after a change differ.
func changedAttributes(change *tfjson.Change, secrets Masker) []run.Attribute {
	d := attributeDiffer{secrets: secrets}
	for _, steps := range change.ReplacePaths {
		path := ""
		keys, _ := steps.([]any)
		for _, key := range keys {
			path = childPath(path, key)
		}
		d.replacePaths = append(d.replacePaths, path)
	}
	d.compare("", PositionOf(change))
	return d.found
}

type attributeDiffer struct {
	secrets      Masker
	replacePaths []string
	found        []run.Attribute
}

func (d *attributeDiffer) compare(path string, p Position) {
	keys := p.Keys()
	if len(keys) == 0 || p.comparesWhole() {
		d.compareWhole(path, p)
		return
	}
	for _, key := range keys {
		d.compare(childPath(path, key), p.Child(key))
	}
}

func (d *attributeDiffer) compareWhole(path string, p Position) {
	attribute := run.Attribute{Before: encode(p.Before), After: encode(p.After)}
	if attribute.Before == attribute.After && !p.isUnknown() {
		return
	}
	d.hideSecrets(&attribute, path, p)
	if p.isUnknown() {
		attribute.After = run.Unknown
	}
	attribute.Path = d.secrets.Mask(path)
	attribute.ForcesReplacement = d.forcesReplacement(path)
	d.found = append(d.found, attribute)
}

func (d *attributeDiffer) hideSecrets(attribute *run.Attribute, path string, p Position) {
	// A value is hidden on both sides if either side is marked: the old value
	// of something that has just been marked is a secret too.
	if Marked(p.BeforeSensitive) || Marked(p.AfterSensitive) {
		attribute.MaskedBy = originsIn(d.secrets, path)
		attribute.Before = hide(attribute.Before)
		attribute.After = hide(attribute.After)
		return
	}
	attribute.MaskedBy = originsIn(d.secrets, path, Text(p.Before), Text(p.After))
	if attribute.MaskedBy == "" {
		return
	}
	attribute.Before = d.encodeMasked(p.Before)
	attribute.After = d.encodeMasked(p.After)
	if attribute.After == run.Sensitive {
		// What a secret replaces is an earlier secret, however short.
		attribute.Before = hide(attribute.Before)
	}
}

func (d *attributeDiffer) encodeMasked(value any) string {
	text, isText := value.(string)
	if !isText {
		return d.secrets.Mask(encode(value))
	}
	masked := d.secrets.Mask(text)
	if masked == run.Sensitive {
		return masked
	}
	return encode(masked)
}

func (d *attributeDiffer) forcesReplacement(path string) bool {
	return slices.ContainsFunc(d.replacePaths, func(forcing string) bool {
		return path == forcing || strings.HasPrefix(path, forcing+".") || strings.HasPrefix(path, forcing+"[")
	})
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
