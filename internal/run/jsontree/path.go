package jsontree

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var plainName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)

// ChildPath spells the place below path that has the name or index, as HCL would.
func ChildPath(path string, key any) string {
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

// IsWithin reports whether path is whole, or a place below it.
func IsWithin(path, whole string) bool {
	rest, found := strings.CutPrefix(path, whole)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

var index = regexp.MustCompile(`\[\d+\]`)

// AnyIndex spells a path so that it is the same wherever its list elements stand.
func AnyIndex(path string) string { return index.ReplaceAllString(path, "[*]") }

// Names lists the keys that any of the maps has, sorted.
func Names[V any](mappings ...map[string]V) []string {
	var names []string
	for _, mapping := range mappings {
		names = slices.AppendSeq(names, maps.Keys(mapping))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
