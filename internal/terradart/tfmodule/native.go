package tfmodule

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/mcpenv/mcpenv/internal/hcl/module"
)

func (m *Module) readNative(source, name string) {
	tokens, _ := hclsyntax.LexConfig([]byte(source), name, hcl.InitialPos) // the parser reports these
	if at, err := checkLimits(tokens); err != nil {
		m.problem(at, "Too large; %v", err)
		return
	}
	file, problems := hclsyntax.ParseConfig([]byte(source), name, hcl.InitialPos)
	m.problems = problems
	if problems.HasErrors() {
		return
	}
	for _, node := range inOrder(file.Body.(*hclsyntax.Body)) {
		block, ok := node.(*hclsyntax.Block)
		if !ok {
			m.problem(node.Range(), "Unexpected argument; a module holds only blocks")
			continue
		}
		if want, known := module.LabelCount(block.Type); known && want != len(block.Labels) {
			m.problem(block.DefRange(), "Wrong labels; a %s block has %d", block.Type, want)
			continue
		}
		m.addNative(source, block, nil)
	}
}

func (m *Module) addNative(source string, node hclsyntax.Node, within []string) {
	at := node.Range()
	start, comment := commentAbove(source, at.Start.Byte)
	b := &Block{Comment: comment, text: source[start:at.End.Byte], within: within}
	var name string
	switch node := node.(type) {
	case *hclsyntax.Attribute:
		name, b.body = node.Name, []item{{name: "value", expr: node.Expr}}
	case *hclsyntax.Block:
		if path := append(slices.Clip(within), node.Type); isContainer(path) {
			for _, member := range inOrder(node.Body) {
				m.addNative(source, member, path)
			}
			return
		}
		name, b.Labels, b.body = node.Type, node.Labels, nativeItems(node.Body)
	}
	_, isBlock := node.(*hclsyntax.Block)
	mayBeBlock := b.classify(within, name)
	if isBlock && !mayBeBlock {
		m.problem(at, "Unexpected %s block; %s holds only arguments", name, within[len(within)-1])
		return
	}
	m.add(b, at)
}

// isContainer reports whether each member of the block at path is a Block of its own.
func isContainer(path []string) bool {
	joined := strings.Join(path, ".")
	return joined == "locals" || joined == "terraform" || joined == RequiredProvider
}

// classify sets the kind of the member called name, and reports whether that may be a block.
func (b *Block) classify(within []string, name string) bool {
	switch strings.Join(within, ".") {
	case "locals":
		b.Kind, b.Labels = Local, []string{name}
		return false
	case RequiredProvider:
		b.Kind, b.Labels = RequiredProvider, []string{name}
		return false
	case "terraform":
		b.Kind = "terraform." + name
	default:
		b.Kind = name
		if name == Local {
			// A block of this type must not pass for an attribute of a locals block.
			b.Kind = "unknown." + name
		}
	}
	return true
}

func nativeItems(body *hclsyntax.Body) (items []item) {
	for _, node := range inOrder(body) {
		switch node := node.(type) {
		case *hclsyntax.Attribute:
			items = append(items, item{name: node.Name, expr: node.Expr})
		case *hclsyntax.Block:
			items = append(items, item{name: node.Type, body: nativeItems(node.Body), labelled: len(node.Labels) > 0})
		}
	}
	return items
}

func inOrder(body *hclsyntax.Body) (nodes []hclsyntax.Node) {
	for _, attribute := range body.Attributes {
		nodes = append(nodes, attribute)
	}
	for _, block := range body.Blocks {
		nodes = append(nodes, block)
	}
	slices.SortFunc(nodes, func(a, b hclsyntax.Node) int { return cmp.Compare(a.Range().Start.Byte, b.Range().Start.Byte) })
	return nodes
}

// commentAbove finds the line comments that touch the declaration at offset, and where they start.
func commentAbove(source string, offset int) (start int, lines []string) {
	start = offset
	for {
		before, startsLine := strings.CutSuffix(strings.TrimRight(source[:start], " \t"), "\n")
		line := strings.TrimLeft(before[strings.LastIndexByte(before, '\n')+1:], " \t")
		isComment := strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//")
		if !startsLine || !isComment {
			slices.Reverse(lines)
			return start, lines
		}
		start = len(before) - len(line)
		lines = append(lines, strings.TrimSpace(strings.TrimLeft(line, "#/")))
	}
}
