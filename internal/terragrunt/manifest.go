package terragrunt

import (
	"bytes"
	"encoding/gob"
)

// ManifestEntry is a file that Terragrunt has copied, by its absolute path. A directory has a manifest of its own.
// Terragrunt reads our manifests and we read its, so that either can remove what the other's source has lost.
type ManifestEntry struct {
	Path  string
	IsDir bool
}

// DecodeManifest returns the entries up to the first that is torn.
func DecodeManifest(content []byte) []ManifestEntry {
	var entries []ManifestEntry
	decoder := gob.NewDecoder(bytes.NewReader(content))
	for {
		var entry ManifestEntry
		if decoder.Decode(&entry) != nil {
			return entries
		}
		entries = append(entries, entry)
	}
}

// EncodeManifest returns a manifest of the files.
func EncodeManifest(files []string) []byte {
	var manifest bytes.Buffer
	encoder := gob.NewEncoder(&manifest)
	for _, file := range files {
		_ = encoder.Encode(ManifestEntry{Path: file}) // The type encodes, and a buffer takes it.
	}
	return manifest.Bytes()
}
