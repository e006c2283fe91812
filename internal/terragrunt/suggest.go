package terragrunt

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// didYouMean returns a sentence that names the candidate nearest to name, or "" if none is near.
func didYouMean(name string, candidates []string) string {
	best, least := "", min(3, len(name))
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		if len(candidate)-len(name) >= least || len(name)-len(candidate) >= least {
			continue
		}
		if distance := levenshtein.Distance(name, candidate, nil); distance > 0 && distance < least {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" Did you mean %q?", best)
}

// DidYouMean is didYouMean for other packages, so that all suggestions read alike.
func DidYouMean(name string, candidates []string) string {
	return didYouMean(name, candidates)
}

// nearestNames returns up to count candidates, the nearest to name first.
func nearestNames(name string, candidates []string, count int) []string {
	// The distance takes time in proportion to both lengths.
	const comparedBytes = 100
	head := func(text string) string { return text[:min(len(text), comparedBytes)] }
	distances := map[string]int{}
	for _, candidate := range candidates {
		distances[candidate] = levenshtein.Distance(head(name), head(candidate), nil)
	}
	nearest := sortedKeys(distances)
	slices.SortStableFunc(nearest, func(a, b string) int { return distances[a] - distances[b] })
	return nearest[:min(count, len(nearest))]
}

// nearPath suggests a name beside the missing path.
func (e *Evaluator) nearPath(path string) string {
	dir := filepath.Dir(path)
	if e.opts.Gate.CheckRead(dir) != nil {
		return ""
	}
	names, _ := e.view.readDir(dir) // a missing directory has none to suggest
	return didYouMean(filepath.Base(path), names)
}

// maxSuggestions keeps a loop that fails in every round from searching in every round.
const maxSuggestions = 20

// suggest adds what HCL leaves out: near names for attributes, and for functions of an outer context.
func suggest(diags hcl.Diagnostics) {
	for _, d := range diags[:min(len(diags), maxSuggestions)] {
		if strings.Contains(d.Detail, "Did you mean") {
			continue
		}
		if unknown, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallUnknownDiagExtra](d); ok {
			var names []string
			for ctx := d.EvalContext; ctx != nil; ctx = ctx.Parent() {
				names = slices.AppendSeq(names, maps.Keys(ctx.Functions))
			}
			d.Detail += didYouMean(unknown.CalledFunctionName(), names)
		} else if reference, ok := d.Expression.(*hclsyntax.ScopeTraversalExpr); ok && d.Subject != nil {
			d.Detail += suggestAttribute(reference.Traversal, d)
		}
	}
}

func suggestAttribute(traversal hcl.Traversal, d *hcl.Diagnostic) string {
	failed := slices.IndexFunc(traversal, func(step hcl.Traverser) bool { return step.SourceRange() == *d.Subject })
	if failed < 1 {
		return ""
	}
	name, named := stepName(traversal, failed)
	object, diags := traversal[:failed].TraverseAbs(d.EvalContext)
	if !named || diags.HasErrors() || !isMapping(object) {
		return ""
	}
	return didYouMean(name, sortedKeys(object.AsValueMap()))
}
