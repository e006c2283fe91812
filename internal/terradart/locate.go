package terradart

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	coreName = "terradart_core"
	// maxSearchDepth is how far below a directory packages are sought.
	maxSearchDepth = 4
)

// These end up in generated files, so nothing else is admitted.
var (
	packageName = regexp.MustCompile(`^terradart_[a-z0-9_]+$`)
	semver      = regexp.MustCompile(`^(\d+\.\d+)\.\d+(-[\w.-]+)?(\+[\w.-]+)?$`)
)

// location is a TerraDart package on disk.
type location struct {
	Name        string
	Version     string
	Environment struct{ SDK string }
	lib         string
}

// locate finds the core and the packages of wrappers that dir stands for.
func (d *disk) locate(dir string) ([]location, error) {
	if found, err := d.configured(dir); err != nil || len(found) > 0 || d.projectOnly {
		return found, err
	}
	self, err := d.packageAt(dir, filepath.Join(dir, "lib"))
	switch {
	case err != nil:
		return nil, err
	case self == nil:
		return d.search(dir)
	case self.Name == coreName:
		return []location{*self}, nil
	}
	// The second name is that of pub's cache.
	for _, name := range []string{coreName, coreName + "-" + self.Version} {
		beside := filepath.Join(filepath.Dir(dir), name)
		core, err := d.packageAt(beside, filepath.Join(beside, "lib"))
		if err != nil {
			return nil, err
		}
		if core != nil {
			return []location{*self, *core}, nil
		}
	}
	return []location{*self}, nil
}

// configured reads the packages that `dart pub get` resolved for a project.
func (d *disk) configured(dir string) (found []location, err error) {
	path := filepath.Join(dir, ".dart_tool", "package_config.json")
	content, err := d.read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var config struct {
		Packages []struct{ Name, RootURI, PackageURI string }
	}
	if err := json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &config); err != nil {
		return nil, fmt.Errorf("read %s: %w; run `dart pub get` again", path, err)
	}
	for _, entry := range config.Packages {
		if !packageName.MatchString(entry.Name) {
			continue
		}
		uri, err := (&url.URL{Scheme: "file", Path: path}).Parse(entry.RootURI)
		if err != nil || uri.Scheme != "file" {
			return nil, fmt.Errorf("%s gives %s the root %q, which is no file; run `dart pub get` again", path, entry.Name, entry.RootURI)
		}
		root := filepath.Clean(uri.Path)
		if _, err := d.resolve(root); err != nil {
			return nil, fmt.Errorf("find %s, which %s names: %w", entry.Name, path, withPubHint(err))
		}
		at, err := d.packageAt(root, filepath.Join(root, entry.PackageURI))
		if err != nil {
			return nil, err
		}
		if at != nil {
			found = append(found, *at)
		}
	}
	return found, nil
}

func withPubHint(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; run `dart pub get` on this machine", err)
	}
	return err
}

// search returns the packages nearest to dir. Those further down are examples and fixtures.
func (d *disk) search(dir string) (found []location, err error) {
	level := []string{dir}
	wrapsProvider := func(l location) bool { return l.Name != coreName }
	for depth := 0; depth < maxSearchDepth && !slices.ContainsFunc(found, wrapsProvider); depth++ {
		var below []string
		for _, parent := range level {
			entries, err := d.list(parent)
			if err != nil && (depth == 0 || !errors.Is(err, fs.ErrPermission)) {
				return nil, err
			}
			for _, entry := range entries {
				path := filepath.Join(parent, entry.Name())
				if info, err := os.Stat(path); err != nil || !info.IsDir() || strings.HasPrefix(entry.Name(), ".") {
					continue
				}
				at, err := d.packageAt(path, filepath.Join(path, "lib"))
				if err != nil {
					return nil, err
				}
				if at != nil {
					found = append(found, *at)
				} else if entry.IsDir() {
					below = append(below, path)
				}
			}
		}
		level = below
	}
	return found, nil
}

// packageAt returns nil unless dir is the core or holds a provider. TerraDart's tools have names like theirs.
func (d *disk) packageAt(dir, lib string) (*location, error) {
	if _, err := d.resolve(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	isInLib := func(name string) bool {
		_, err := os.Lstat(filepath.Join(lib, name))
		return err == nil
	}
	if !isInLib(coreName+".dart") && !isInLib(providerMeta) && !isInLib("provider.dart") {
		return nil, nil
	}
	path := filepath.Join(dir, "pubspec.yaml")
	content, err := d.read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	at := location{lib: lib}
	if err := yaml.Unmarshal(content, &at); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	if !packageName.MatchString(at.Name) {
		return nil, nil
	}
	if !semver.MatchString(at.Version) {
		return nil, fmt.Errorf("%s has the version %q; one such as 0.28.0 is needed", path, at.Version)
	}
	return &at, nil
}
