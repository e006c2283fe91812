package required

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
	"github.com/mcpenv/mcpenv/internal/run"
)

const builtIn = "terraform.io/builtin/terraform"

var (
	// sourceAddress has no room for a step out of a directory, so a source can be part of a path.
	sourceAddress   = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]*(:\d+)?/)?[a-z0-9][a-z0-9-]*/[a-z0-9][a-z0-9-]*$`)
	defaultRegistry = regexp.MustCompile(`^registry\.(opentofu\.org|terraform\.io)/`)
)

// requirements are what the files of one directory say of providers.
type requirements struct {
	// named holds the providers by local name. One that is only used has no source.
	named map[string]run.Provider
	// locked holds the entries of the lock file, by source.
	locked map[string]run.Provider
	// calls holds the calls of other modules that have a literal source, by name.
	calls map[string]module.Call
}

func newRequirements() *requirements {
	return &requirements{
		named:  map[string]run.Provider{},
		locked: map[string]run.Provider{},
		calls:  map[string]module.Call{},
	}
}

func requirementsOf(files module.Files) *requirements {
	r := newRequirements()
	for _, p := range files.Providers() {
		r.named[p.Name] = run.Provider{Source: normalize(p.Source), Constraint: p.Constraint}
	}
	for _, call := range files.Calls() {
		if call.Source != "" {
			r.calls[call.Name] = call
		}
	}
	return r
}

// localCalls returns the relative paths of the local modules that it calls.
func (r *requirements) localCalls() []string {
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(r.calls)) {
		if call := r.calls[name]; call.IsLocal() {
			paths = append(paths, call.Source)
		}
	}
	return paths
}

// overlay takes in later files of the same directory, which may be ones that a run puts there.
func (r *requirements) overlay(other *requirements) {
	for name, later := range other.named {
		earlier := r.named[name]
		r.named[name] = run.Provider{
			Source:     cmp.Or(later.Source, earlier.Source),
			Constraint: cmp.Or(later.Constraint, earlier.Constraint),
		}
	}
	maps.Copy(r.locked, other.locked)
	maps.Copy(r.calls, other.calls)
}

// constrain adds the module's providers to constraints, which are by source.
func (r *requirements) constrain(constraints map[string][]string) {
	for name, p := range r.named {
		source := cmp.Or(p.Source, "hashicorp/"+name)
		if source == "hashicorp/terraform" {
			source = builtIn
		}
		if sourceAddress.MatchString(source) {
			constraints[source] = append(constraints[source], p.Constraint)
		}
	}
}

func joinConstraints(constraints []string) string {
	slices.Sort(constraints)
	return strings.TrimPrefix(strings.Join(slices.Compact(constraints), ", "), ", ")
}

// normalize gives all the spellings of a provider's source one form: namespace/type, after any other registry's host.
func normalize(source string) string {
	source = defaultRegistry.ReplaceAllString(strings.ToLower(source), "")
	if source != "" && !strings.Contains(source, "/") {
		return "hashicorp/" + source
	}
	return source
}
