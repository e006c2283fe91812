// Package tfmodule reads one file of a Terraform module, in either syntax, into blocks
// that can be resolved to values or written back unchanged.
//
// Package internal/hcl/module reads only the arguments that it knows, and passes over mistakes. A migration
// must keep every argument, comment and order, and refuse what it cannot, so it needs this reader of its own.
package tfmodule

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// The kinds of block that are told apart. Any other has its block type as its kind.
const (
	Resource = "resource"
	Data     = "data"
	Variable = "variable"
	Output   = "output"
	Call     = "module"
	Provider = "provider"
	Moved    = "moved"
	// Local is one attribute of a locals block. The next three are parts of a terraform block.
	Local            = "local"
	Backend          = "terraform.backend"
	RequiredVersion  = "terraform.required_version"
	RequiredProvider = "terraform.required_providers"
)

// Module is a file's blocks, in their order.
type Module struct {
	Blocks []*Block
	JSON   bool

	byAddress map[string]*Block
	unnamed   map[string]int
	problems  hcl.Diagnostics
}

// Block is the smallest part of a module that can stand in another file.
type Block struct {
	Kind   string
	Labels []string
	// Address is unique in the module, such as data.T.N, variable.N or provider.google.eu.
	Address string
	// Comment holds the lines of the comment just above it.
	Comment []string
	// Reads are the addresses that it mentions.
	Reads []string
	// UsesPaths is set if it names files, which may be relative to the module.
	UsesPaths bool

	// A block that is an attribute has one item, called "value".
	body []item
	// text is its source, and within names the blocks around that.
	text   string
	within []string
}

// item is an attribute, or else a nested block.
type item struct {
	name     string
	expr     hclsyntax.Expression
	body     []item
	labelled bool
}

// Name is the last label.
func (b *Block) Name() string { return b.Labels[len(b.Labels)-1] }

// Block returns the block at an address, or nil.
func (m *Module) Block(address string) *Block { return m.byAddress[address] }

// Parse reads source. Each problem has the form main.tf:LINE:COL: text.
func Parse(source string, isJSON bool) (module *Module, problems []string) {
	m := &Module{JSON: isJSON, byAddress: map[string]*Block{}, unnamed: map[string]int{}}
	name, read := "main.tf", m.readNative
	if isJSON {
		name, read = "main.tf.json", m.readJSON
	}
	if utf8.ValidString(source) {
		read(strings.TrimPrefix(source, "\ufeff"), name)
	} else {
		m.problem(hcl.Range{Start: hcl.InitialPos}, "The text is not UTF-8; save it as UTF-8")
	}
	for _, problem := range m.problems[:min(len(m.problems), maxProblems)] {
		at, text := hcl.InitialPos, problem.Summary
		if problem.Subject != nil {
			at = problem.Subject.Start
		}
		if problem.Detail != "" {
			text += "; " + problem.Detail
		}
		problems = append(problems, fmt.Sprintf("%s:%d:%d: %s", name, at.Line, at.Column, text))
	}
	if problems != nil {
		return nil, problems
	}
	return m, nil
}

func (m *Module) problem(at hcl.Range, format string, args ...any) {
	m.problems = append(m.problems, &hcl.Diagnostic{Severity: hcl.DiagError, Summary: fmt.Sprintf(format, args...), Subject: &at})
}

func (m *Module) add(b *Block, at hcl.Range) {
	for _, label := range b.Labels {
		if !hclsyntax.ValidIdentifier(label) {
			m.problem(at, "Invalid name %q; a name starts with a letter or underscore and holds letters, digits, underscores and dashes", label)
			return
		}
	}
	b.Address = strings.TrimPrefix(strings.Join(append([]string{b.Kind}, b.Labels...), "."), Resource+".")
	switch {
	case b.Kind == Backend:
		b.Address = Backend
	case b.Kind == Provider:
		if alias, _ := b.Attribute("alias"); alias.Kind == String {
			b.Address += "." + alias.Text
		}
	case len(b.Labels) == 0:
		// These may repeat, and are told apart by number.
		m.unnamed[b.Kind]++
		if m.unnamed[b.Kind] > 1 || len(b.within) == 0 {
			b.Address += "." + strconv.Itoa(m.unnamed[b.Kind])
		}
	}
	if m.byAddress[b.Address] != nil {
		m.problem(at, "Duplicate %s; a module declares it once", b.Address)
		return
	}
	b.noteReads(b.body)
	m.Blocks = append(m.Blocks, b)
	m.byAddress[b.Address] = b
}

func (b *Block) noteReads(body []item) {
	for _, it := range body {
		if it.expr == nil {
			b.noteReads(it.body)
			continue
		}
		for _, traversal := range it.expr.Variables() {
			if address, _ := splitAddress(traversal); address != "" {
				b.Reads = append(b.Reads, address)
			}
			b.UsesPaths = b.UsesPaths || traversal.RootName() == "path"
		}
		_ = hclsyntax.VisitAll(it.expr, func(node hclsyntax.Node) hcl.Diagnostics {
			if call, ok := node.(*hclsyntax.FunctionCallExpr); ok {
				b.UsesPaths = b.UsesPaths || strings.HasPrefix(call.Name, "file") || call.Name == "templatefile"
			}
			return nil
		})
	}
}

// splitAddress returns the address of the block that a traversal starts at, and the steps after it.
func splitAddress(traversal hcl.Traversal) (address string, rest hcl.Traversal) {
	address, steps := traversal.RootName(), 2
	switch address {
	case "count", "each", "path", "self", "terraform", "tofu":
		return "", nil
	case "var":
		address = Variable
	case Data, "ephemeral":
		steps = 3
	}
	if len(traversal) < steps {
		return "", nil
	}
	for _, step := range traversal[1:steps] {
		attribute, ok := step.(hcl.TraverseAttr)
		if !ok {
			return "", nil
		}
		address += "." + attribute.Name
	}
	return address, traversal[steps:]
}
