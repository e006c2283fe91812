package runner

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// Terragrunt and mcpenv take turns in one tree, so each must be able to remove what the other wrote there.

const (
	// writtenList names the files that we put in a tree.
	writtenList = ".mcpenv-files.json"
	// sourceManifest names those that Terragrunt copied from the source, and moduleManifest those from the unit.
	sourceManifest = ".terragrunt-source-manifest"
	moduleManifest = ".terragrunt-module-manifest"
	// sourceVersion is Terragrunt's note of what it put in a tree. Left there, it would have Terragrunt run our ref as its own.
	sourceVersion = ".terragrunt-source-version"
)

var codeFile = regexp.MustCompile(`\.(tf|tofu|tfvars)(\.json)?$|(^|/)\.terraform\.lock\.hcl$`)

// writeManifest has Terragrunt remove our files before it copies its own.
func writeManifest(root *os.Root, tree string, names []string) error {
	files := make([]string, len(names))
	for i, name := range names {
		files[i] = filepath.Join(tree, name)
	}
	return root.WriteFile(sourceManifest, terragrunt.EncodeManifest(files), 0o600)
}

// removeStale removes all code from a tree, and whatever else either program copied there.
func removeStale(root *os.Root, tree string) error {
	var stale []string
	if list, err := root.ReadFile(writtenList); err == nil {
		_ = json.Unmarshal(list, &stale) // a torn list only leaves data files behind
	}
	err := walkFiles(root.FS(), func(name string, _ fs.DirEntry) error {
		switch base := path.Base(name); {
		case base == sourceManifest || base == moduleManifest:
			stale = append(append(stale, listedIn(root, tree, name)...), name)
		case base == sourceVersion || codeFile.MatchString(name):
			stale = append(stale, name)
		}
		return nil
	})
	for _, name := range slices.DeleteFunc(stale, isState) {
		err = errors.Join(err, remove(root, name))
	}
	return err
}

func listedIn(root *os.Root, tree, manifest string) []string {
	content, _ := root.ReadFile(manifest) // What cannot be read lists nothing.
	var names []string
	for _, entry := range terragrunt.DecodeManifest(content) {
		name, err := filepath.Rel(tree, entry.Path)
		if err == nil && filepath.IsLocal(name) && isRegular(entry.Path) {
			names = append(names, name)
		}
	}
	return names
}
