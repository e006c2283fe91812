package providers

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Usage is what a plan or a state has in it.
type Usage struct {
	// counts are by module, and then by type.
	counts      map[string]map[usedType]int
	unparseable []string
}

type usedType struct{ name, kind string }

// The kinds as coverage spells them.
const (
	usedResource = "resource"
	usedData     = "data"
)

func (used usedType) findIn(catalog Catalog) (Entry, bool) {
	if used.kind == usedData {
		return find(catalog, used.name, DataSource)
	}
	return find(catalog, used.name, Resource)
}

// ParseUsage reads the output of `show -json`, for a plan or a state.
func ParseUsage(text string) (*Usage, error) {
	var parsed any
	if err := json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &parsed); err != nil {
		return nil, fmt.Errorf("input is not valid JSON: %w", err)
	}
	document, _ := parsed.(map[string]any)
	values, ok := document["values"].(map[string]any)
	if !ok {
		values, ok = document["planned_values"].(map[string]any)
	}
	// Of a state that was never written, `show -json` prints only the version.
	_, hasVersion := document["format_version"]
	isEmptyState := hasVersion && len(document) == 1
	if !ok && !isEmptyState {
		return nil, errors.New(`input has neither "values" nor "planned_values"; give the output of "show -json" for a state or a saved plan, not the state file itself`)
	}
	u := &Usage{counts: map[string]map[usedType]int{}, unparseable: []string{}}
	u.addModule("root", values["root_module"])
	return u, nil
}

func (u *Usage) addModule(address string, node any) {
	module, _ := node.(map[string]any)
	resources, _ := module["resources"].([]any)
	for i, entry := range resources {
		resource, _ := entry.(map[string]any)
		typeName, _ := resource["type"].(string)
		if typeName == "" {
			label := addressOf(resource, fmt.Sprintf("resource %d", i+1))
			u.unparseable = append(u.unparseable, fmt.Sprintf("%s: %s has no type", address, label))
			continue
		}
		used := usedType{name: typeName, kind: usedResource}
		if resource["mode"] == usedData {
			used.kind = usedData
		}
		if u.counts[address] == nil {
			u.counts[address] = map[usedType]int{}
		}
		u.counts[address][used]++
	}
	children, _ := module["child_modules"].([]any)
	for _, child := range children {
		object, _ := child.(map[string]any)
		u.addModule(addressOf(object, address), child)
	}
}

func addressOf(object map[string]any, fallback string) string {
	address, _ := object["address"].(string)
	return cmp.Or(address, fallback)
}

// Coverage says how much of a Usage a catalog has.
type Coverage struct {
	Summary      CoverageSummary           `json:"summary"`
	Supported    []SupportedType           `json:"supported"`
	NotInCatalog []MissingType             `json:"notInCatalog"`
	PerModule    map[string]ModuleCoverage `json:"perModule"`
	Unparseable  []string                  `json:"unparseable"`
}

// CoverageSummary counts types, and instances of them.
type CoverageSummary struct {
	DistinctTypes           int     `json:"distinctTypes"`
	SupportedTypes          int     `json:"supportedTypes"`
	TotalOccurrences        int     `json:"totalOccurrences"`
	SupportedOccurrences    int     `json:"supportedOccurrences"`
	CoverageByTypePct       float64 `json:"coverageByTypePct"`
	CoverageByOccurrencePct float64 `json:"coverageByOccurrencePct"`
}

// SupportedType is in the catalog.
type SupportedType struct {
	Type      string `json:"type"`
	Kind      string `json:"kind"`
	Count     int    `json:"count"`
	ClassName string `json:"className"`
	Barrel    string `json:"barrel"`
}

// MissingType is not.
type MissingType struct {
	Type    string `json:"type"`
	Kind    string `json:"kind"`
	Count   int    `json:"count"`
	Product string `json:"product"`
}

// ModuleCoverage counts one module's instances.
type ModuleCoverage struct {
	Supported    int `json:"supported"`
	NotInCatalog int `json:"notInCatalog"`
}

// CoveredBy compares the usage with a catalog. Types are listed with the largest count first.
func (u *Usage) CoveredBy(catalog Catalog) *Coverage {
	c := &Coverage{
		Supported:    []SupportedType{},
		NotInCatalog: []MissingType{},
		PerModule:    map[string]ModuleCoverage{},
		Unparseable:  u.unparseable,
	}
	totals := map[usedType]int{}
	for address, counts := range u.counts {
		var module ModuleCoverage
		for used, count := range counts {
			totals[used] += count
			if _, ok := used.findIn(catalog); ok {
				module.Supported += count
			} else {
				module.NotInCatalog += count
			}
		}
		c.PerModule[address] = module
		c.Summary.SupportedOccurrences += module.Supported
		c.Summary.TotalOccurrences += module.Supported + module.NotInCatalog
	}
	commonestFirst := func(a, b usedType) int {
		return cmp.Or(totals[b]-totals[a], strings.Compare(a.name, b.name), strings.Compare(b.kind, a.kind))
	}
	for _, used := range slices.SortedFunc(maps.Keys(totals), commonestFirst) {
		if e, ok := used.findIn(catalog); ok {
			c.Supported = append(c.Supported, SupportedType{used.name, used.kind, totals[used], e.ClassName, e.Barrel})
		} else {
			c.NotInCatalog = append(c.NotInCatalog, MissingType{used.name, used.kind, totals[used], product(used.name)})
		}
	}
	s := &c.Summary
	s.DistinctTypes = len(totals)
	s.SupportedTypes = len(c.Supported)
	s.CoverageByTypePct = percent(s.SupportedTypes, s.DistinctTypes)
	s.CoverageByOccurrencePct = percent(s.SupportedOccurrences, s.TotalOccurrences)
	return c
}

// percent has one decimal, and is 100 only if nothing is missing.
func percent(part, whole int) float64 {
	if part == whole {
		return 100
	}
	return min(99.9, math.Round(1000*float64(part)/float64(whole))/10)
}
