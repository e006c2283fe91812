package workdir

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/mcpenv/mcpenv/internal/fspath"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// Terragrunt and mcpenv take turns in one tree, so each must be able to remove what the other wrote there.

const (
	// ownManifest names the files that we put in a tree.
	ownManifest = ".mcpenv-files.json"
	// sourceManifest names those that Terragrunt copied from the source, and moduleManifest those from the unit.
	sourceManifest = ".terragrunt-source-manifest"
	moduleManifest = ".terragrunt-module-manifest"
	// sourceVersion is Terragrunt's note of what it put in a tree.
	// Left there, it would have Terragrunt run our ref as its own.
	sourceVersion = ".terragrunt-source-version"
)

// writeManifests lists our files, so that whichever program comes next removes them.
func writeManifests(root *os.Root, tree string, names []string) error {
	own, err := json.Marshal(names)
	if err != nil {
		return err
	}
	if err := root.WriteFile(ownManifest, own, 0o600); err != nil {
		return err
	}
	files := make([]string, len(names))
	for i, name := range names {
		files[i] = filepath.Join(tree, name)
	}
	return root.WriteFile(sourceManifest, terragrunt.EncodeManifest(files), 0o600)
}

// removeStale removes all code from a tree, and whatever else either program copied there. It never removes a state.
func removeStale(root *os.Root, tree string) error {
	stale, err := staleFiles(root, tree)
	for _, name := range stale {
		if !isState(name) {
			err = errors.Join(err, remove(root, name))
		}
	}
	return err
}

func staleFiles(root *os.Root, tree string) ([]string, error) {
	stale := readOwnManifest(root)
	err := walkFiles(root.FS(), func(name string, _ fs.DirEntry) error {
		base := path.Base(name)
		isManifest := base == sourceManifest || base == moduleManifest
		if isManifest {
			stale = append(stale, readTerragruntManifest(root, tree, name)...)
		}
		if isManifest || base == sourceVersion || IsCode(name) {
			stale = append(stale, name)
		}
		return nil
	})
	return stale, err
}

// readOwnManifest lists nothing if the manifest is absent or torn. That only leaves data files behind.
func readOwnManifest(root *os.Root) []string {
	var names []string
	content, _ := root.ReadFile(ownManifest)
	_ = json.Unmarshal(content, &names)
	return names
}

// readTerragruntManifest lists the regular files in the tree that a manifest names.
func readTerragruntManifest(root *os.Root, tree, manifest string) []string {
	content, _ := root.ReadFile(manifest) // What cannot be read lists nothing.
	var names []string
	for _, entry := range terragrunt.DecodeManifest(content) {
		name, err := filepath.Rel(tree, entry.Path)
		if err == nil && filepath.IsLocal(name) && fspath.IsRegular(entry.Path) {
			names = append(names, name)
		}
	}
	return names
}
