package internal

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/mcpenv/mcpenv/"

// layers are the packages from the top down. A package imports only from the layers below its own.
var layers = [][]string{
	{"cmd", "hack"},
	{"internal/plugin/review", "internal/plugin/granter", "internal/plugin/doctor", "internal/pod/job", "controllers"},
	{"mcp"},
	{"runner", "internal/terragrunt/scaffold", "internal/operator/broker", "internal/pod", "internal/terminal", "internal/test/mcptest"},
	{"internal/operator/audit", "internal/operator/drain", "internal/kube/statelock", "internal/providers"},
	{"internal/terragrunt/estate", "internal/kube/workload", "internal/kube/grant", "internal/kube/approval", "internal/kube/session"},
	{"internal/terragrunt", "internal/protocol"},
	{"internal/run", "internal/terragrunt/download", "internal/docsrelay"},
	{"internal/git/repository", "internal/capability", "runner/internal/unitlog", "internal/version", "api"},
	{"internal/git/patch"},
}

// place returns the longest entry of layers that holds the package, and its layer.
func place(pkg string) (entry string, layer int) {
	for i, entries := range layers {
		for _, e := range entries {
			if strings.HasPrefix(pkg+"/", module+e+"/") && len(e) > len(entry) {
				entry, layer = e, i
			}
		}
	}
	return entry, layer
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsRunDownward(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...") {
		pkg, imports, _ := strings.Cut(line, " ")
		entry, layer := place(pkg)
		for imported := range strings.FieldsSeq(imports) {
			if !strings.HasPrefix(imported, module) {
				continue
			}
			if other, otherLayer := place(imported); entry == "" || other == "" {
				t.Errorf("%s imports %s; give both a layer", pkg, imported)
			} else if other != entry && otherLayer <= layer {
				t.Errorf("%s imports %s, which is not below it", pkg, imported)
			}
		}
	}
}

func TestProgramsLinkOnlyWhatTheirTrustAllows(t *testing.T) {
	kubernetes := []string{"k8s.io/", "sigs.k8s.io/controller-runtime", module + "api/"}
	evaluator := []string{module + "internal/terragrunt", module + "internal/git/repository", module + "runner", "github.com/hashicorp/hcl"}
	for pkg, forbidden := range map[string][]string{
		"cmd/mcpenv":          kubernetes,
		"cmd/mcpenv-operator": evaluator,
		"cmd/kubectl-mcpenv":  evaluator,
		"runner":              {module + "internal/protocol"},
	} {
		for _, linked := range goList(t, "-deps", module+pkg) {
			if slices.ContainsFunc(forbidden, func(prefix string) bool { return strings.HasPrefix(linked, prefix) }) {
				t.Errorf("%s links %s", pkg, linked)
			}
		}
	}
}
