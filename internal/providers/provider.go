package providers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// minServiceTypes is how many resource types a provider has before it is split by service.
const minServiceTypes = 30

// Provider is the catalog of one provider's schema.
type Provider struct {
	// Name is its source and version.
	Name    string
	entries []Entry
	// schemas stay encoded until one is asked for: decoded, a large provider's take hundreds of megabytes.
	schemas map[Kind]map[string]json.RawMessage
}

// ParseProvider reads a provider's part of `providers schema -json`.
func ParseProvider(source, version string, document []byte) (*Provider, error) {
	var parts struct {
		Resources   map[string]json.RawMessage `json:"resource_schemas"`
		DataSources map[string]json.RawMessage `json:"data_source_schemas"`
	}
	if err := json.Unmarshal(document, &parts); err != nil {
		return nil, fmt.Errorf("decode the schema: %w", err)
	}
	p := &Provider{
		Name:    strings.TrimSpace(source + " " + version),
		schemas: map[Kind]map[string]json.RawMessage{Resource: parts.Resources, DataSource: parts.DataSources},
	}
	for kind, schemas := range p.schemas {
		for name, encoded := range schemas {
			var head struct {
				Block struct {
					Description string
					Deprecated  bool
				}
			}
			if err := json.Unmarshal(encoded, &head); err != nil {
				return nil, fmt.Errorf("decode the schema of %s: %w", name, err)
			}
			e := Entry{Type: name, Kind: kind, Barrel: service(name), Summary: firstSentence(head.Block.Description)}
			if kind == DataSource {
				e.Barrel = DataBarrel
			} else if len(parts.Resources) < minServiceTypes {
				e.Barrel = path.Base(source)
			}
			if head.Block.Deprecated {
				e.Summary = strings.TrimSpace("Deprecated. " + e.Summary)
			}
			p.entries = append(p.entries, e)
		}
	}
	return p, nil
}

// service is the product, and the word after it where that says nothing, as in google_cloud_run_service.
func service(typeName string) string {
	name := product(typeName)
	if words := strings.Split(typeName, "_"); len(words) > 2 && (name == "cloud" || name == DataBarrel) {
		return name + "_" + words[2]
	}
	return name
}

func firstSentence(text string) string {
	sentence, _, more := strings.Cut(oneLine(text), ". ")
	if more {
		sentence += "."
	}
	return sentence
}

// Providers is the Catalog of several providers. Of two that have the same type, the first counts.
type Providers struct {
	providers []*Provider
	entries   []Entry
}

// Join returns the catalog of the providers.
func Join(providers []*Provider) *Providers {
	c := &Providers{providers: providers}
	for _, p := range providers {
		c.entries = append(c.entries, p.entries...)
	}
	slices.SortStableFunc(c.entries, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(b.Kind, a.Kind)) })
	c.entries = slices.CompactFunc(c.entries, func(a, b Entry) bool { return a.Type == b.Type && a.Kind == b.Kind })
	return c
}

// Entries implements Catalog.
func (c *Providers) Entries() []Entry { return c.entries }

// Express implements Catalog.
func (*Providers) Express(q Quickstart) (string, error) { return q.Module, nil }

// Describe implements Catalog.
func (c *Providers) Describe(e Entry) (Description, error) { return c.DescribeBlock(e, "") }

// DescribeBlock describes only the nested block at the dotted path, or all for "".
func (c *Providers) DescribeBlock(e Entry, blockPath string) (Description, error) {
	first := slices.IndexFunc(c.providers, func(p *Provider) bool { return p.schemas[e.Kind][e.Type] != nil })
	p := c.providers[first]
	var decoded tfjson.Schema
	if err := json.Unmarshal(p.schemas[e.Kind][e.Type], &decoded); err != nil {
		return Description{}, fmt.Errorf("decode the schema of %s: %w", e.Type, err)
	}
	block := cmp.Or(decoded.Block, &tfjson.SchemaBlock{})
	keyword := "resource"
	if e.Kind == DataSource {
		keyword = "data"
	}
	header := fmt.Sprintf(`%s %q "example"`, keyword, e.Type)
	prefix := ""
	for name := range strings.FieldsFuncSeq(blockPath, func(r rune) bool { return r == '.' }) {
		nested := block.NestedBlocks[name]
		if nested == nil || nested.Block == nil {
			others := slices.Sorted(maps.Keys(block.NestedBlocks))
			return Description{}, fmt.Errorf("%s has no block %q; those in that place are %q", e.Type, prefix+name, others)
		}
		block = nested.Block
		header = blockHeader(name, nested)
		prefix += name + "."
	}
	d := describeBlock(header, prefix, block)
	d.DocComment = strings.TrimSpace(block.Description + "\n\nFrom the provider " + p.Name + ".")
	if block.Deprecated {
		d.DocComment = "Deprecated. " + d.DocComment
	}
	return d, nil
}
