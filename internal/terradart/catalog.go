// Package terradart indexes the TerraDart packages that a user has, and translates Terraform
// modules into Stacks for them. It ships no table of the API, which changes with each release:
// all it knows of a version comes from the declarations in the packages.
package terradart

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
	"github.com/mcpenv/mcpenv/internal/providers"
)

// ErrNotFound says that a directory stands for no TerraDart package.
var ErrNotFound = errors.New("no TerraDart package")

// Catalog is an index of TerraDart packages. It is safe for concurrent use, and reads no file after Open.
type Catalog struct {
	core     *pkg
	packages []*pkg
	entries  []providers.Entry
	// wrappers has several of a type where packages overlap, as google and google-beta do. The usual one is first.
	wrappers map[wrapperKey][]*class
	skipped  []string
}

var _ providers.Catalog = (*Catalog)(nil)

type wrapperKey struct {
	typ  string
	kind providers.Kind
}

// Options narrow what Open reads.
type Options struct {
	// Within is for content that nobody vouches for: nothing outside that directory is read.
	Within string
	// ProjectOnly is for a directory that nobody named: it is not searched for packages that pub did not resolve.
	ProjectOnly bool
}

// Open indexes a directory of packages, one package with terradart_core beside it,
// or the packages of a Dart project.
func Open(dir string, o Options) (*Catalog, error) {
	d := &disk{projectOnly: o.ProjectOnly}
	if o.Within != "" {
		var err error
		if d.root, err = realPath(o.Within); err != nil {
			return nil, err
		}
	}
	return open(d, dir)
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func open(d *disk, dir string) (*Catalog, error) {
	resolved, err := realPath(dir)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotFound, err)
	}
	locations, err := d.locate(resolved)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(locations, func(a, b location) int { return cmp.Compare(a.Name, b.Name) })
	c := &Catalog{wrappers: map[wrapperKey][]*class{}}
	for i, at := range locations {
		if i > 0 && at.Name == locations[i-1].Name {
			return nil, fmt.Errorf("%s is at both %s and %s; name one package, or a Dart project",
				at.Name, filepath.Dir(locations[i-1].lib), filepath.Dir(at.lib))
		}
		p, skipped, err := d.readPackage(at)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", at.Name, err)
		}
		c.skipped = append(c.skipped, skipped...)
		if p.Name == coreName {
			c.core = p
		} else {
			c.packages = append(c.packages, p)
		}
	}
	switch {
	case len(c.packages) == 0:
		return nil, fmt.Errorf("%w in %s; name a directory that holds terradart_core and a package such as terradart_google, "+
			"or a Dart project after `dart pub get`", ErrNotFound, dir)
	case c.core == nil:
		return nil, fmt.Errorf("%s needs %s; put that package beside %s", c.packages[0].Name, coreName, filepath.Dir(c.packages[0].lib))
	}
	c.index()
	return c, nil
}

func (c *Catalog) index() {
	c.core.core = c.core
	for _, p := range c.packages {
		p.core = c.core
		for _, wrapper := range p.exported {
			key := wrapperKey{kind: providers.Resource}
			if wrapper.is("Data") {
				key.kind = providers.DataSource
			} else if !wrapper.is("Resource") {
				continue
			}
			key.typ = wrapper.terraformType()
			switch {
			case key.typ == "":
				continue
			case module.ImpliedProvider(key.typ) == p.provider():
				c.wrappers[key] = slices.Insert(c.wrappers[key], 0, wrapper)
			default:
				c.wrappers[key] = append(c.wrappers[key], wrapper)
			}
		}
	}
	for key, wrappers := range c.wrappers {
		entry := providers.Entry{Type: key.typ, Kind: key.kind, Barrel: wrappers[0].barrel, Summary: summary(wrappers[0].Doc), ClassName: wrappers[0].Name}
		if key.kind == providers.DataSource {
			entry.Barrel = providers.DataBarrel
		}
		c.entries = append(c.entries, entry)
	}
	slices.SortFunc(c.entries, func(a, b providers.Entry) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(b.Kind, a.Kind))
	})
}

// provider is the local name of the provider that the package wraps.
func (p *pkg) provider() string {
	if p.source != "" {
		return path.Base(p.source)
	}
	return strings.ReplaceAll(strings.TrimPrefix(p.Name, "terradart_"), "_", "-")
}

// summary returns the first sentence of a doc comment.
func summary(doc string) string {
	paragraph, _, _ := strings.Cut(strings.TrimSpace(doc), "\n\n")
	paragraph = strings.Join(strings.Fields(paragraph), " ")
	if sentence, _, more := strings.Cut(paragraph, ". "); more {
		return sentence + "."
	}
	return paragraph
}

// Version is that of terradart_core, which all TerraDart packages share.
func (c *Catalog) Version() string { return c.core.Version }

// Skipped names each exported file that is missing or could not be read as Dart, with the cause.
func (c *Catalog) Skipped() []string { return c.skipped }

// Entries implements providers.Catalog.
func (c *Catalog) Entries() []providers.Entry { return c.entries }

// Describe implements providers.Catalog.
func (c *Catalog) Describe(entry providers.Entry) (providers.Description, error) {
	wrappers := c.wrappers[wrapperKey{entry.Type, entry.Kind}]
	if wrappers == nil {
		return providers.Description{}, fmt.Errorf("TerraDart %s has no %s %q", c.Version(), entry.Kind, entry.Type)
	}
	wrapper := wrappers[0]
	description := providers.Description{Signature: signature(wrapper), NestedTypes: []string{}, SensitiveFields: []string{}, DocComment: wrapper.Doc}
	sensitive, _ := wrapper.sensitivePaths()
	description.SensitiveFields = append(description.SensitiveFields, sensitive...)
	for _, nested := range wrapper.library.classes {
		if nested != wrapper && !strings.HasPrefix(nested.Name, "_") {
			description.NestedTypes = append(description.NestedTypes, nested.Name)
		}
	}
	return description, nil
}

func signature(wrapper *class) string {
	var positional, named []string
	for _, param := range wrapper.own("").Params {
		if param.Named {
			named = append(named, param.Name)
		} else {
			positional = append(positional, param.Name)
		}
	}
	if named != nil {
		positional = append(positional, "{"+strings.Join(named, ", ")+"}")
	}
	return wrapper.Name + "(" + strings.Join(positional, ", ") + ")"
}

// Express implements providers.Catalog. Blocks that this version cannot say follow the Stack, as a comment.
func (c *Catalog) Express(quickstart providers.Quickstart) (string, error) {
	migration, err := c.Migrate(Module{Source: quickstart.Module, Name: quickstart.Scenario})
	if err != nil {
		return "", err
	}
	if !migration.Migrated {
		return "", fmt.Errorf("the TerraDart packages in use wrap none of the resources of %s; add terradart_google, or ask for the hcl dialect", quickstart.Scenario)
	}
	text := migration.DartSource
	for _, name := range sortedKeys(migration.Sidecar) {
		text += "\n" + dartComment("", "Save what follows as tf-out/"+name+".\n\n"+strings.TrimSpace(migration.Sidecar[name]))
	}
	return text, nil
}
