package boilerplate

import (
	"slices"
	"text/template"
	"text/template/parse"
)

var stepNode, enterNode, leaveNode = checkpoint("_step"), checkpoint("_enter"), checkpoint("_leave")

func checkpoint(function string) parse.Node {
	return template.Must(template.New("").Funcs(new(budget).checkpoints()).Parse("{{" + function + "}}")).Root.Nodes[0]
}

// instrument puts the budget's checkpoints into a template, once, so that loops and recursion that print nothing end too.
func instrument(root *parse.ListNode) {
	if !slices.Contains(root.Nodes, enterNode) {
		countSteps(root)
		root.Nodes = slices.Concat([]parse.Node{enterNode}, root.Nodes, []parse.Node{leaveNode})
	}
}

func countSteps(body *parse.ListNode) {
	for _, node := range body.Nodes {
		var branch parse.BranchNode
		switch n := node.(type) {
		case *parse.IfNode:
			branch = n.BranchNode
		case *parse.RangeNode:
			branch = n.BranchNode
		case *parse.WithNode:
			branch = n.BranchNode
		}
		for _, inner := range []*parse.ListNode{branch.List, branch.ElseList} {
			if inner != nil {
				countSteps(inner)
				inner.Nodes = slices.Insert(inner.Nodes, 0, stepNode)
			}
		}
	}
}
