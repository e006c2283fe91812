package run

import (
	"fmt"
	"regexp"
	"slices"
)

// Shard is a part of a plan that several pods share. Index counts from 0.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// ResultArtifact names what a shard found. Like its PlansArtifact, it is only for the pod that joins the shards.
func (s Shard) ResultArtifact() string { return fmt.Sprintf("shard-%d.json", s.Index) }

// PlansArtifact names a shard's saved plans.
func (s Shard) PlansArtifact() string { return fmt.Sprintf("shard-%d.zip", s.Index) }

// Artifacts names all that a shard leaves for the pod that joins the shards.
func (s Shard) Artifacts() []string { return []string{s.ResultArtifact(), s.PlansArtifact()} }

// Makes reports whether planning the shard makes artifacts of this name.
func (s Shard) Makes(name string) bool {
	ofPlannedUnit := unitArtifact.MatchString(name) && !IsRescued(name)
	return ofPlannedUnit || slices.Contains(s.Artifacts(), name)
}

var shardArtifact = regexp.MustCompile(`^shard-\d+\.(json|zip)$`)

// IsShardArtifact reports whether the name is one of a shard's Artifacts.
func IsShardArtifact(name string) bool { return shardArtifact.MatchString(name) }
