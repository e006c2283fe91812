package ui

import (
	"fmt"
	"slices"

	"github.com/mcpenv/mcpenv/internal/plugin/review"
	model "github.com/mcpenv/mcpenv/internal/run/review"
)

// The picture's measures are in pixels.
const (
	nodeWidth   = 140
	nodeHeight  = 48
	columnPitch = nodeWidth + 30
	rowPitch    = nodeHeight + 12
	margin      = 4
	// maxRows is where the units of one depth go on in another column.
	maxRows = 8
	// aloneColumns is how many units without edges stand in a row.
	aloneColumns = 5
	// maxNodes is how many units are drawn. Those without changes are the first to be left out.
	maxNodes = 120
	// maxLabel is how many characters fit a node.
	maxLabel = 15
	// roundColours is how many the style sheet has.
	roundColours = 5
)

// graph is the units of a run, each to the right of those that it waits for.
type graph struct {
	Width, Height int
	Nodes         []*node
	// Edges are SVG paths.
	Edges []string
	// Hidden counts the units that are not drawn.
	Hidden int
}

type node struct {
	model.Unit
	X, Y int
	// Round is the one that applies the unit, as far as that is known. IsShown means that it is the round on the page.
	Round   int
	IsShown bool

	depth int
	// ancestors holds the names of all units that it waits for, directly or not.
	ancestors map[string]bool
}

// Label keeps the end of a long name, which tells it from its neighbours.
func (n *node) Label() string {
	name := []rune(model.Printable(n.Name))
	if len(name) <= maxLabel {
		return string(name)
	}
	return "…" + string(name[len(name)-maxLabel+1:])
}

// Colour numbers the colour of the node's round.
func (n *node) Colour() int { return (n.Round - 1) % roundColours }

func graphOf(rounds []*review.Round, shown int) *graph {
	nodes := nodesOf(rounds)
	all := len(nodes)
	if all > maxNodes {
		nodes = slices.DeleteFunc(nodes, func(n *node) bool { return n.Tone == model.Quiet && n.RoundsAhead == 0 })
	}
	g := &graph{Nodes: nodes[:min(len(nodes), maxNodes)]}
	g.Hidden = all - len(g.Nodes)
	byName := map[string]*node{}
	for _, n := range g.Nodes {
		n.IsShown = n.Round == shown
		n.follow(byName)
		byName[n.Name] = n
	}
	g.place()
	for _, n := range g.Nodes {
		g.connect(n, byName)
	}
	return g
}

// nodesOf takes the edges from the first round, which has all units, and the rest from each unit's latest.
func nodesOf(rounds []*review.Round) (nodes []*node) {
	byName := map[string]*node{}
	for _, round := range rounds {
		for _, unit := range round.Plan.Units {
			n := byName[unit.Name]
			if n == nil {
				n = &node{Unit: unit}
				byName[unit.Name] = n
				nodes = append(nodes, n)
			}
			unit.After = n.After
			n.Unit = unit
			n.Round = int(round.Round) + unit.RoundsAhead
		}
	}
	return nodes
}

// follow puts the node behind those of the earlier ones that it waits for.
func (n *node) follow(earlier map[string]*node) {
	n.ancestors = map[string]bool{}
	for _, name := range n.After {
		before := earlier[name]
		if before == nil {
			continue
		}
		n.depth = max(n.depth, before.depth+1)
		n.ancestors[name] = true
		for ancestor := range before.ancestors {
			n.ancestors[ancestor] = true
		}
	}
}

func (g *graph) place() {
	isAwaited := map[string]bool{}
	for _, n := range g.Nodes {
		for _, name := range n.After {
			isAwaited[name] = true
		}
	}
	isAlone := func(n *node) bool { return n.depth == 0 && !isAwaited[n.Name] }
	byDepth := slices.DeleteFunc(slices.Clone(g.Nodes), isAlone)
	slices.SortStableFunc(byDepth, func(a, b *node) int { return a.depth - b.depth })
	column, row := 0, 0
	for i, n := range byDepth {
		if i > 0 && (n.depth > byDepth[i-1].depth || row == maxRows) {
			column++
			row = 0
		}
		g.put(n, column, row)
		row++
	}
	// The units without edges fill rows below the others.
	firstRow := (g.Height + rowPitch - 1) / rowPitch
	alone := slices.DeleteFunc(slices.Clone(g.Nodes), func(n *node) bool { return !isAlone(n) })
	for i, n := range alone {
		g.put(n, i%aloneColumns, firstRow+i/aloneColumns)
	}
}

func (g *graph) put(n *node, column, row int) {
	n.X = margin + column*columnPitch
	n.Y = margin + row*rowPitch
	g.Width = max(g.Width, n.X+nodeWidth+margin)
	g.Height = max(g.Height, n.Y+nodeHeight+margin)
}

// connect leaves out an edge that others imply.
func (g *graph) connect(n *node, byName map[string]*node) {
	for _, name := range n.After {
		isImplied := slices.ContainsFunc(n.After, func(other string) bool { return byName[other] != nil && byName[other].ancestors[name] })
		if !n.ancestors[name] || isImplied {
			continue
		}
		fromX, fromY := byName[name].X+nodeWidth, byName[name].Y+nodeHeight/2
		toX, toY := n.X, n.Y+nodeHeight/2
		middle := (fromX + toX) / 2
		g.Edges = append(g.Edges, fmt.Sprintf("M%d %d C%d %d %d %d %d %d", fromX, fromY, middle, fromY, middle, toY, toX, toY))
	}
}
