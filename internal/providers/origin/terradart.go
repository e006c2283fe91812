// Package origin finds and caches the two kinds of catalog: the TerraDart
// packages that a user has, and the schemas of the providers that an estate requires.
package origin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terradart"
	"github.com/mcpenv/mcpenv/internal/terragrunt/download"
)

// Origin says where the TerraDart packages are.
type Origin struct {
	// Source is a directory, a module source, or pub:PACKAGE@VERSION. If it is empty, a Dart project is looked for.
	Source string
	// PubURL replaces the public repository of Dart packages.
	PubURL string
	// Within, if set, is a directory that no local package may lie outside.
	Within string
}

const (
	packageConfig = ".dart_tool/package_config.json"
	corePackage   = "terradart_core"
	// maxProjectDepth is how far under the server root a Dart project is looked for.
	maxProjectDepth = 3
)

var pubSource = regexp.MustCompile(`^(?:pub:)?(terradart_\w+(?:,terradart_\w+)*)[@:](\d+\.\d+\.\d+[\w.+-]*)$`)

// TerraDart keeps the packages that were last indexed. The zero value is ready for use.
type TerraDart struct {
	turn    turn
	key     string
	catalog *terradart.Catalog
}

// Open returns the catalog of the packages. It wraps terradart.ErrNotFound if the origin names none and none is found.
func (t *TerraDart) Open(ctx context.Context, gate *capability.Gate, root string, o Origin) (*terradart.Catalog, error) {
	if err := t.turn.take(ctx); err != nil {
		return nil, err
	}
	defer t.turn.release()
	if o.Source == "" {
		for _, project := range dartProjects(root, maxProjectDepth) {
			catalog, err := t.openLocal(project, terradart.Options{Within: o.Within, ProjectOnly: true})
			if !errors.Is(err, terradart.ErrNotFound) {
				return catalog, err
			}
		}
		return nil, terradart.ErrNotFound
	}
	catalog, err := t.openNamed(ctx, gate, root, o)
	if errors.Is(err, terradart.ErrNotFound) {
		// Packages that were named and are missing are a mistake, and no reason to answer in another dialect.
		err = errors.New(err.Error())
	}
	return catalog, err
}

func (t *TerraDart) openNamed(ctx context.Context, gate *capability.Gate, root string, o Origin) (*terradart.Catalog, error) {
	if match := pubSource.FindStringSubmatch(o.Source); match != nil {
		names, version := strings.Split(match[1], ","), match[2]
		return t.fetched(gate, capability.HTTP, o, func() (*terradart.Catalog, error) {
			return openPublished(ctx, gate, cmp.Or(o.PubURL, download.DefaultPubURL), names, version)
		})
	}
	if strings.HasPrefix(o.Source, "pub:") {
		return nil, fmt.Errorf("%q is no TerraDart package with an exact version; write it as pub:terradart_google@0.28.0", o.Source)
	}
	address, err := download.Parse(root, o.Source)
	switch {
	case err != nil:
		return nil, err
	case address.Local():
		return t.openLocal(filepath.Join(address.Root, address.Subdir), terradart.Options{Within: o.Within})
	case strings.HasSuffix(address.Root, ".git") && !strings.Contains(address.Root, "::"):
		address.Root = "git::" + address.Root
	}
	needs := capability.HTTP
	if strings.HasPrefix(address.Root, "git:") {
		needs = capability.Exec
	}
	return t.fetched(gate, needs, o, func() (*terradart.Catalog, error) {
		top, err := download.Fetch(ctx, gate, address)
		if err != nil {
			return nil, err
		}
		dir, err := download.Subdir(top, address.Subdir)
		if err != nil {
			return nil, err
		}
		return terradart.Open(dir, terradart.Options{Within: top})
	})
}

// fetched downloads once, and checks the grant on every call.
func (t *TerraDart) fetched(gate *capability.Gate, needs capability.Capability, o Origin, open func() (*terradart.Catalog, error)) (*terradart.Catalog, error) {
	if err := gate.Require(needs, "downloading the TerraDart packages"); err != nil {
		return nil, err
	}
	return t.cached(o.Source, open)
}

func (t *TerraDart) cached(key string, open func() (*terradart.Catalog, error)) (*terradart.Catalog, error) {
	if key != t.key {
		catalog, err := open()
		if err != nil {
			return nil, err
		}
		t.key, t.catalog = key, catalog
	}
	return t.catalog, nil
}

// openLocal indexes again once pub or git has changed a file that has the packages' versions.
func (t *TerraDart) openLocal(dir string, o terradart.Options) (*terradart.Catalog, error) {
	var key strings.Builder
	key.WriteString(dir)
	for _, pattern := range []string{packageConfig, "pubspec.yaml", "*/pubspec.yaml", "packages/*/pubspec.yaml"} {
		names, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are well formed
		for _, name := range names {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
				fmt.Fprintln(&key, name, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return t.cached(key.String(), func() (*terradart.Catalog, error) { return terradart.Open(dir, o) })
}

func openPublished(ctx context.Context, gate *capability.Gate, repository string, names []string, version string) (*terradart.Catalog, error) {
	dir, err := gate.TempDir()
	if err != nil {
		return nil, err
	}
	names = append(names, corePackage)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		files, err := download.FetchDartPackage(ctx, gate, repository, name, version)
		if err != nil {
			return nil, err
		}
		if err := os.CopyFS(filepath.Join(dir, name), os.DirFS(files)); err != nil {
			return nil, err
		}
	}
	return terradart.Open(dir, terradart.Options{Within: dir})
}

// dartProjects lists those in and under dir, the shallowest first.
func dartProjects(dir string, depth int) (projects []string) {
	for level := []string{dir}; depth >= 0; depth-- {
		var next []string
		for _, dir := range level {
			entries, _ := os.ReadDir(dir) // one that cannot be read holds no project
			for _, entry := range entries {
				switch name := entry.Name(); {
				case name == filepath.Dir(packageConfig):
					projects = append(projects, dir)
				case entry.IsDir() && !strings.HasPrefix(name, ".") && name != "node_modules":
					next = append(next, filepath.Join(dir, name))
				}
			}
		}
		level = next
	}
	return projects
}
