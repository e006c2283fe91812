package providers

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
)

// These are where deeper blocks, and the deeper parts of an attribute's type, are left out. Some nest to many megabytes.
const (
	maxSkeletonBytes = 40_000
	maxTypeBytes     = 10_000
)

// skeleton writes a block as HCL, with what the schema says of each part in comments.
type skeleton struct {
	text   strings.Builder
	nested []string
	// depth is how many levels of blocks are written out, and cut whether there were more.
	depth int
	cut   bool
}

// describeBlock goes as deep as fits. prefix is the block's own dotted path.
func describeBlock(header, prefix string, block *tfjson.SchemaBlock) Description {
	var best *skeleton
	for depth := 0; best == nil || best.cut; depth++ {
		s := &skeleton{depth: depth, nested: []string{}}
		s.line(0, header+" {")
		s.body(1, prefix, block)
		s.line(0, "}")
		if best != nil && s.text.Len() > maxSkeletonBytes {
			break
		}
		best = s
	}
	sensitive := sensitivePaths([]string{}, prefix, block.Attributes, block.NestedBlocks)
	slices.Sort(sensitive)
	return Description{Signature: best.text.String(), NestedTypes: best.nested, SensitiveFields: sensitive}
}

func (s *skeleton) line(level int, text string) {
	s.text.WriteString(strings.Repeat("  ", level) + text + "\n")
}

func (s *skeleton) comment(level int, text string) {
	text = oneLine(text)
	if text != "" {
		s.line(level, "# "+text)
	}
}

// oneLine keeps a provider's text inside its comment.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

func (s *skeleton) body(level int, prefix string, block *tfjson.SchemaBlock) {
	s.attributes(level, prefix, block.Attributes)
	for _, name := range slices.Sorted(maps.Keys(block.NestedBlocks)) {
		nested := block.NestedBlocks[name]
		if nested == nil || nested.Block == nil {
			continue
		}
		s.nested = append(s.nested, prefix+name)
		s.comment(level, nested.Block.Description)
		notes := cardinality(nested) + flag(nested.Block.Deprecated, "deprecated")
		if level > s.depth {
			s.cut = true
			s.line(level, fmt.Sprintf("%s {} # %s; for its arguments, ask with block %q", blockHeader(name, nested), notes, prefix+name))
			continue
		}
		s.line(level, blockHeader(name, nested)+" { # "+notes)
		s.body(level+1, prefix+name+".", nested.Block)
		s.line(level, "}")
	}
}

// attributes writes the required ones, then the optional ones, then those that can only be read.
func (s *skeleton) attributes(level int, prefix string, attributes map[string]*tfjson.SchemaAttribute) {
	byUse := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if a := attributes[name]; a != nil {
			use := useOf(a, prefix+name)
			byUse[use] = append(byUse[use], name)
		}
	}
	for _, use := range []string{required, optional, readOnly} {
		for _, name := range byUse[use] {
			s.attribute(level, prefix, name, use, attributes[name])
		}
	}
}

const (
	required = "required"
	optional = "optional"
	readOnly = "read-only"
)

func useOf(a *tfjson.SchemaAttribute, path string) string {
	switch {
	case a.Required:
		return required
	// The plugin SDK gives every type an id that claims to be optional.
	case !a.Optional || path == "id" && a.Computed:
		return readOnly
	}
	return optional
}

func (s *skeleton) attribute(level int, prefix, name, use string, a *tfjson.SchemaAttribute) {
	notes := typeOf(a) + ", " + use + flag(a.Computed && use == optional, "computed") +
		flag(a.Sensitive, "sensitive") + flag(a.WriteOnly, "write-only") + flag(a.Deprecated, "deprecated")
	if use == readOnly {
		s.comment(level, fmt.Sprintf("%s (%s) %s", name, notes, a.Description))
		return
	}
	s.comment(level, a.Description)
	nested := a.AttributeNestedType
	if nested == nil {
		s.line(level, fmt.Sprintf("%s = %s # %s", name, placeholder(a), notes))
		return
	}
	opening, closing := "{", "}"
	switch nested.NestingMode {
	case tfjson.SchemaNestingModeList, tfjson.SchemaNestingModeSet:
		opening, closing = "[{", "}]"
	case tfjson.SchemaNestingModeMap:
		opening, closing = "{ key = {", "} }"
	default:
	}
	s.nested = append(s.nested, prefix+name)
	s.line(level, fmt.Sprintf("%s = %s # %s", name, opening, notes))
	s.attributes(level+1, prefix+name+".", nested.Attributes)
	s.line(level, closing)
}

func typeOf(a *tfjson.SchemaAttribute) string {
	switch nested := a.AttributeNestedType; {
	case nested == nil && a.AttributeType == cty.NilType:
		return "any"
	case nested == nil:
		return typeText(a.AttributeType)
	case nested.NestingMode == tfjson.SchemaNestingModeSingle:
		return "object"
	default:
		return string(nested.NestingMode) + "(object)"
	}
}

// typeText goes as deep as fits.
func typeText(t cty.Type) string {
	if whole := typeexpr.TypeString(t); len(whole) <= maxTypeBytes {
		return whole
	}
	depth := 0
	for len(typeexpr.TypeString(shallow(t, depth+1))) <= maxTypeBytes {
		depth++
	}
	return typeexpr.TypeString(shallow(t, depth))
}

// shallow puts any in the place of the objects that lie within depth others.
func shallow(t cty.Type, depth int) cty.Type {
	switch {
	case t.IsListType():
		return cty.List(shallow(t.ElementType(), depth))
	case t.IsSetType():
		return cty.Set(shallow(t.ElementType(), depth))
	case t.IsMapType():
		return cty.Map(shallow(t.ElementType(), depth))
	case !t.IsObjectType():
		return t
	case depth == 0:
		return cty.DynamicPseudoType
	}
	attributes := map[string]cty.Type{}
	for name, attribute := range t.AttributeTypes() {
		attributes[name] = shallow(attribute, depth-1)
	}
	return cty.Object(attributes)
}

// placeholder is null where that is allowed, since null means "left out".
func placeholder(a *tfjson.SchemaAttribute) string {
	switch t := a.AttributeType; {
	case !a.Required:
		return "null"
	case t == cty.Number:
		return "0"
	case t == cty.Bool:
		return "false"
	case t.IsListType() || t.IsSetType() || t.IsTupleType():
		return "[]"
	case t.IsMapType() || t.IsObjectType():
		return "{}"
	}
	return `""`
}

func blockHeader(name string, nested *tfjson.SchemaBlockType) string {
	if nested.NestingMode == tfjson.SchemaNestingModeMap {
		return name + ` "key"`
	}
	return name
}

func cardinality(nested *tfjson.SchemaBlockType) string {
	use := optional
	if nested.MinItems > 0 {
		use = required
	}
	switch {
	case nested.MaxItems == 1 || nested.NestingMode == tfjson.SchemaNestingModeSingle || nested.NestingMode == tfjson.SchemaNestingModeGroup:
		return "block, " + use
	case nested.MaxItems > 1:
		return fmt.Sprintf("block, %s, at most %d", use, nested.MaxItems)
	}
	return "block, " + use + ", repeatable"
}

func flag(set bool, name string) string {
	if set {
		return ", " + name
	}
	return ""
}

func sensitivePaths(paths []string, prefix string, attributes map[string]*tfjson.SchemaAttribute, blocks map[string]*tfjson.SchemaBlockType) []string {
	for name, a := range attributes {
		switch {
		case a == nil:
			continue
		case a.Sensitive:
			paths = append(paths, prefix+name)
		case a.AttributeNestedType != nil:
			paths = sensitivePaths(paths, prefix+name+".", a.AttributeNestedType.Attributes, nil)
		}
	}
	for name, nested := range blocks {
		if nested != nil && nested.Block != nil {
			paths = sensitivePaths(paths, prefix+name+".", nested.Block.Attributes, nested.Block.NestedBlocks)
		}
	}
	return paths
}
