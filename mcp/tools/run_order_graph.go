package tools

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var graphDrawers = map[string]func([]orderedUnit) string{
	"tree":    drawTree,
	"dot":     drawDot,
	"mermaid": drawMermaid,
}

// drawTree puts each unit under those that block it. What a unit blocks is
// drawn only once, or a graph of diamonds would grow exponentially.
func drawTree(units []orderedUnit) string {
	listed := map[string]bool{}
	for _, u := range units {
		listed[u.Path] = true
	}
	var roots []string
	blocked := map[string][]string{}
	for _, u := range units {
		root := true
		for _, blocker := range u.BlockedBy {
			blocked[blocker] = append(blocked[blocker], u.Path)
			root = root && !listed[blocker]
		}
		if root {
			roots = append(roots, u.Path)
		}
	}
	var text strings.Builder
	var draw func(paths []string, indent string)
	draw = func(paths []string, indent string) {
		for i, path := range paths {
			branch, below := "├── ", "│   "
			if i == len(paths)-1 {
				branch, below = "╰── ", "    "
			}
			label := path
			if strings.ContainsFunc(path, func(r rune) bool { return !strconv.IsPrint(r) }) {
				label = strconv.Quote(path)
			}
			text.WriteString(indent + branch + label + "\n")
			children := blocked[path]
			delete(blocked, path)
			draw(children, indent+below)
		}
	}
	text.WriteString(".\n")
	draw(roots, "")
	return text.String()
}

func drawDot(units []orderedUnit) string {
	var text strings.Builder
	text.WriteString("digraph {\n")
	for _, u := range units {
		fmt.Fprintf(&text, "\t%q ;\n", u.Path)
		for _, blocker := range u.BlockedBy {
			fmt.Fprintf(&text, "\t%q -> %q;\n", u.Path, blocker)
		}
	}
	return text.String() + "}\n"
}

var mermaidSpecial = regexp.MustCompile(`[^\pL\pN_./ -]`)

// drawMermaid draws arrows in the order of running. A path is only ever a quoted label.
func drawMermaid(units []orderedUnit) string {
	var text strings.Builder
	text.WriteString("flowchart TD\n")
	ids := map[string]int{}
	node := func(path string) int {
		if _, ok := ids[path]; !ok {
			ids[path] = len(ids)
			label := mermaidSpecial.ReplaceAllStringFunc(path, func(c string) string { return fmt.Sprintf("#%d;", []rune(c)[0]) })
			fmt.Fprintf(&text, "\tu%d[\"%s\"]\n", ids[path], label)
		}
		return ids[path]
	}
	for _, u := range units {
		id := node(u.Path)
		for _, blocker := range u.BlockedBy {
			fmt.Fprintf(&text, "\tu%d --> u%d\n", node(blocker), id)
		}
	}
	return text.String()
}
