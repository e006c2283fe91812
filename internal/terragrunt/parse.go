package terragrunt

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"

	"github.com/mcpenv/mcpenv/internal/terragrunt/meter"
)

// file is the syntax of one file. It holds no values, since those of an
// included file differ from unit to unit, and it never changes once parsed.
type file struct {
	path string
	// src is kept only of a stack, whose autoinclude blocks are copied as text.
	src []byte
	// body is nil if the file has a syntax error.
	body hcl.Body
	// diags holds the syntax errors, or else what the top level should not hold.
	diags  hcl.Diagnostics
	attrs  hcl.Attributes
	blocks map[*blockKind][]*blockSyntax
	// locals are in an order in which each follows those it refers to.
	locals     []local
	localDiags hcl.Diagnostics
	uses       uses
}

type blockSyntax struct {
	label  string
	origin hcl.Range
	body   hcl.Body
	attrs  hcl.Attributes
	// diags holds what breaks the block's schema. It is reported only if the block is evaluated.
	diags hcl.Diagnostics
}

func errorAt(at hcl.Range, summary, detail string, args ...any) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: summary, Detail: fmt.Sprintf(detail, args...), Subject: &at}}
}

// startOf is where an error points that concerns a whole file.
func startOf(path string) hcl.Range {
	return hcl.Range{Filename: path, Start: hcl.InitialPos, End: hcl.InitialPos}
}

// Parse reads HCL, or JSON if the path says so, within the limits of a configuration
// file. The result's Bytes are without a byte order mark.
func Parse(path string, src []byte) (*hcl.File, hcl.Diagnostics) {
	src = withoutBOM(src)
	if diags := checkSymbols(src, path); diags != nil {
		return nil, diags
	}
	parse := parseNative
	if filepath.Ext(path) == ".json" {
		parse = parseJSON
	}
	parsed, diags := parse(src, path)
	if diags.HasErrors() {
		return nil, diags
	}
	return parsed, nil
}

func parseNative(src []byte, path string) (*hcl.File, hcl.Diagnostics) {
	if diags := checkNativeNesting(src, path); diags != nil {
		return nil, diags
	}
	parsed, diags := hclsyntax.ParseConfig(src, path, hcl.InitialPos)
	return parsed, explainSpacing(src, path, diags)
}

func parseJSON(src []byte, path string) (*hcl.File, hcl.Diagnostics) {
	if diags := checkJSONNesting(src, path); diags != nil {
		return nil, diags
	}
	return hcljson.Parse(src, path)
}

func parseBody(path string, src []byte) (hcl.Body, hcl.Diagnostics) {
	parsed, diags := Parse(path, src)
	if diags != nil {
		return nil, diags
	}
	if native, ok := parsed.Body.(*hclsyntax.Body); ok {
		meter.InstrumentBody(native)
	}
	return parsed.Body, nil
}

var paddedHeredoc = regexp.MustCompile(`^<<-?[\w-]+[ \t]+\r?\n`)

// explainSpacing names the causes that cannot be seen in an editor.
func explainSpacing(src []byte, path string, diags hcl.Diagnostics) hcl.Diagnostics {
	// HCL would take all that follows the first comment for part of it.
	if lines := bytes.TrimSpace(src); bytes.Contains(lines, []byte("\r")) && !bytes.Contains(lines, []byte("\n")) {
		return errorAt(startOf(path), "Invalid line ends", "The lines end in CR alone. Save the file with LF or CRLF.")
	}
	if len(diags) > 0 && diags[0].Subject != nil && paddedHeredoc.Match(src[diags[0].Subject.Start.Byte:]) {
		return errorAt(*diags[0].Subject, "Space after a heredoc's marker", "The line must end right after the marker. Remove the spaces.")
	}
	return diags
}

func parseFile(path string, src []byte, kind *blockKind) *file {
	body, diags := parseBody(path, src)
	if body == nil {
		return &file{path: path, diags: diags}
	}
	return newFile(path, src, body, kind)
}

func newFile(path string, src []byte, body hcl.Body, kind *blockKind) *file {
	f := &file{path: path, body: body, blocks: map[*blockKind][]*blockSyntax{}}
	schema := kind.bodySchema()
	if kind == fileBody {
		allowBareInclude(f.body, schema)
	} else {
		f.src = withoutBOM(src)
	}
	f.attrs, f.diags = f.addContent(f.body, kind, schema)
	if b := f.blocks[localsBlock]; len(b) > 0 {
		f.locals, f.localDiags = orderLocals(b[0].attrs)
		f.localDiags = append(f.localDiags, b[0].diags...)
	}
	f.uses = findUses(f)
	return f
}

// allowBareInclude lets an include without a label pass the schema.
func allowBareInclude(body hcl.Body, schema *hcl.BodySchema) {
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, b := range native.Blocks {
			if b.Type == includeBlock.name && len(b.Labels) == 0 {
				b.Labels, b.LabelRanges = []string{""}, []hcl.Range{b.TypeRange}
			}
		}
		return
	}
	// In JSON, only failing to find an object under each label tells the two apart.
	i := slices.IndexFunc(schema.Blocks, func(h hcl.BlockHeaderSchema) bool { return h.Type == includeBlock.name })
	if _, _, diags := body.PartialContent(&hcl.BodySchema{Blocks: schema.Blocks[i : i+1]}); diags.HasErrors() {
		schema.Blocks[i].LabelNames = nil
	}
}

// addContent files the blocks of body, and those nested in them, under their kinds.
func (f *file) addContent(body hcl.Body, kind *blockKind, schema *hcl.BodySchema) (hcl.Attributes, hcl.Diagnostics) {
	content, diags := body.Content(schema)
	for _, b := range content.Blocks {
		child := kind.child(b.Type)
		if child.experiment != "" {
			diags = append(diags, errorAt(b.DefRange, "Unsupported block", "It belongs to the %s experiment, which is %v.", child.experiment, ErrNotSupported)...)
		}
		if child.experiment != "" || child == autoincludeBlock {
			continue
		}
		syntax := &blockSyntax{label: strings.Join(b.Labels, ""), origin: b.DefRange, body: b.Body}
		if earlier := f.blocks[child]; !child.labelled && len(earlier) > 0 {
			diags = append(diags, errorAt(b.DefRange, "Duplicate "+b.Type+" block",
				"Only one is allowed. Move its content to the one at line %d.", earlier[0].origin.Start.Line)...)
			continue
		}
		if child == localsBlock {
			syntax.attrs, syntax.diags = b.Body.JustAttributes()
			instrumentJSON(syntax.attrs)
		} else {
			syntax.attrs, syntax.diags = f.addContent(b.Body, child, child.bodySchema())
		}
		f.blocks[child] = append(f.blocks[child], syntax)
	}
	instrumentJSON(content.Attributes)
	return content.Attributes, diags
}

// instrumentJSON does for attributes from a JSON file what parseBody does for the others.
func instrumentJSON(attrs hcl.Attributes) {
	for _, attr := range attrs {
		if _, native := attr.Expr.(hclsyntax.Expression); !native {
			attr.Expr = meter.Instrument(meter.FromJSON(attr.Expr))
		}
	}
}

// attributes returns the top level of a file that holds nothing else, such as a values file.
func (f *file) attributes() (hcl.Attributes, hcl.Diagnostics) {
	if f.body == nil {
		return nil, f.diags
	}
	return f.body.JustAttributes()
}

// local is one attribute of a locals block, with the other locals that it refers to.
type local struct {
	*hcl.Attribute
	needs []string
	// misspelt means that it names a local that does not exist.
	misspelt bool
}

func orderLocals(attrs hcl.Attributes) ([]local, hcl.Diagnostics) {
	var (
		ordered []local
		diags   hcl.Diagnostics
		chain   []string
		done    = map[string]bool{}
		visit   func(name string)
	)
	visit = func(name string) {
		l := local{Attribute: attrs[name]}
		if finished, seen := done[name]; seen {
			if !finished && diags == nil {
				cycle := append(slices.Clone(chain[slices.Index(chain, name):]), name)
				diags = errorAt(l.NameRange, "Cycle in locals", "These refer to one another: %s.", strings.Join(cycle, " -> "))
			}
			return
		}
		done[name], chain = false, append(chain, name)
		for _, traversal := range l.Expr.Variables() {
			switch needed, ok := stepName(traversal, 1); {
			case traversal.RootName() != "local":
			case !ok:
				diags = append(diags, errorAt(traversal.SourceRange(), "Invalid use of local", "Within locals, name one local, as in local.name.")...)
			case attrs[needed] != nil:
				visit(needed)
				l.needs = append(l.needs, needed)
			default:
				l.misspelt = true
			}
		}
		done[name], chain = true, chain[:len(chain)-1]
		ordered = append(ordered, l)
	}
	for _, name := range sortedKeys(attrs) {
		visit(name)
	}
	return ordered, diags
}
