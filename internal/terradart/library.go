package terradart

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terradart/dart"
)

const providerMeta = "src/_provider_meta.dart"

var barrelFile = regexp.MustCompile(`^[a-z][a-z0-9_]*\.dart$`)

// pkg is a Dart package, as far as its barrels lead.
type pkg struct {
	location
	core *pkg
	// exported is in the order of the barrels. byName also has what they leave out.
	exported []*class
	byName   map[string]*class
	// source and constraint are those of the provider that it wraps.
	source, constraint string
}

// library is a Dart file with its parts.
type library struct {
	pkg       *pkg
	classes   []*class
	byName    map[string]*class
	constants map[string]string
	// visible is what an import of it gives.
	visible []*class
}

type class struct {
	*dart.Class
	library *library
	// barrel is empty if a Stack cannot name the class.
	barrel string
}

// packageReader follows a package's exports.
type packageReader struct {
	*disk
	pkg       *pkg
	libraries map[string]*library
	skipped   []string
}

func (d *disk) readPackage(at location) (_ *pkg, skipped []string, err error) {
	p := &pkg{location: at, byName: map[string]*class{}}
	r := &packageReader{disk: d, pkg: p, libraries: map[string]*library{}}
	entries, err := d.list(at.lib)
	if err != nil {
		return nil, nil, err
	}
	var barrels []string
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), ".dart")
		if barrelFile.MatchString(entry.Name()) && name != p.Name && p.Name != coreName {
			barrels = append(barrels, name)
		}
	}
	// The umbrella is last, and names only what no barrel does.
	for _, barrel := range append(barrels, p.Name) {
		lib, err := r.library(barrel + ".dart")
		if err != nil {
			return nil, nil, err
		}
		for _, c := range lib.visible {
			if c.barrel == "" {
				c.barrel = barrel
				p.exported = append(p.exported, c)
				p.byName[c.Name] = c
			}
		}
	}
	meta, err := r.library(providerMeta)
	if err != nil {
		return nil, nil, err
	}
	p.source, _ = dart.Expression(meta.constants["kProviderSource"]).StringValue()
	p.constraint, _ = dart.Expression(meta.constants["kProviderVersionConstraint"]).StringValue()
	return p, r.skipped, nil
}

// parse gives an empty file for one that is missing or is no Dart: the rest of the package still serves.
func (r *packageReader) parse(name string) (*dart.File, error) {
	content, err := r.read(filepath.Join(r.pkg.lib, name))
	isOptional := name == providerMeta || name == r.pkg.Name+".dart"
	switch {
	case errors.Is(err, fs.ErrNotExist) && isOptional:
		return &dart.File{}, nil
	case errors.Is(err, fs.ErrNotExist):
		return r.skip(name, fs.ErrNotExist), nil
	case err != nil:
		return nil, err
	}
	file, err := dart.Parse(string(content))
	if err != nil {
		return r.skip(name, err), nil
	}
	return file, nil
}

// skip notes why a file was not read, and returns an empty one in its place.
func (r *packageReader) skip(name string, cause error) *dart.File {
	r.skipped = append(r.skipped, fmt.Sprintf("%s/%s: %v", r.pkg.Name, name, cause))
	return &dart.File{}
}

func (r *packageReader) library(name string) (*library, error) {
	if lib := r.libraries[name]; lib != nil {
		return lib, nil
	}
	lib := &library{pkg: r.pkg, byName: map[string]*class{}, constants: map[string]string{}}
	r.libraries[name] = lib
	file, err := r.parse(name)
	if err != nil {
		return nil, err
	}
	lib.add(file)
	for _, uri := range file.Parts {
		if target := r.target(name, uri); target != "" {
			part, err := r.parse(target)
			if err != nil {
				return nil, err
			}
			lib.add(part)
		}
	}
	seen := map[*class]bool{}
	for _, export := range file.Exports {
		target := r.target(name, export.URI)
		if target == "" {
			continue
		}
		other, err := r.library(target)
		if err != nil {
			return nil, err
		}
		for _, c := range other.visible {
			if !seen[c] && export.Admits(c.Name) {
				lib.visible = append(lib.visible, c)
				seen[c] = true
			}
		}
	}
	return lib, nil
}

// target returns the file under lib/ that a URI in the file from names, or "" if it is not to be read.
func (r *packageReader) target(from, uri string) string {
	name, own := strings.CutPrefix(uri, "package:"+r.pkg.Name+"/")
	if !own {
		name = path.Join(path.Dir(from), uri)
	}
	// The generated catalog is large, and says less than the wrappers do.
	if strings.Contains(name, ":") || !filepath.IsLocal(name) || name == "." || path.Base(name) == "_catalog.g.dart" {
		return ""
	}
	return path.Clean(name)
}

func (l *library) add(file *dart.File) {
	maps.Copy(l.constants, file.Constants)
	for _, declared := range file.Classes {
		c := &class{Class: declared, library: l}
		l.classes = append(l.classes, c)
		l.byName[c.Name] = c
		if strings.HasPrefix(c.Name, "_") {
			continue
		}
		l.visible = append(l.visible, c)
		if l.pkg.byName[c.Name] == nil {
			l.pkg.byName[c.Name] = c
		}
	}
}

// lookup finds the class that a name in this library means, or nil.
func (l *library) lookup(name string) *class {
	for _, scope := range []map[string]*class{l.byName, l.pkg.byName, l.pkg.core.byName} {
		if c := scope[name]; c != nil {
			return c
		}
	}
	return nil
}

// lineage lists c and its supertypes, nearest first.
func (c *class) lineage() []*class {
	const most = 32
	all := []*class{c}
	for i := 0; i < len(all) && len(all) < most; i++ {
		for _, name := range all[i].Supertypes {
			if super := all[i].library.lookup(name); super != nil && !slices.Contains(all, super) {
				all = append(all, super)
			}
		}
	}
	return all
}

// is reports whether a c can be given where the named type is asked for. c may be nil.
func (c *class) is(name string) bool {
	return c != nil && (isAnything(name) || slices.ContainsFunc(c.lineage(), func(super *class) bool { return super.Name == name }))
}

func isAnything(typeName string) bool { return typeName == "dynamic" || typeName == "Object" }

// own returns a constructor or a static member. c may be nil.
func (c *class) own(name string) *dart.Member {
	if c == nil {
		return nil
	}
	return c.Member(name, true)
}

// find returns a member of its objects, which may be inherited. c may be nil.
func (c *class) find(name string) *dart.Member {
	if c == nil {
		return nil
	}
	for _, owner := range c.lineage() {
		if member := owner.Member(name, false); member != nil {
			return member
		}
	}
	return nil
}
