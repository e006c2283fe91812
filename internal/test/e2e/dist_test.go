//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

var dist = flag.String("dist", "", "the output of `make dist`, to install and try")

// script runs in a directory of its own, outside the checkout.
func script(t *testing.T, dir, text string) string {
	t.Helper()
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", text)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "DIST="+*dist, "ROOT="+mcptest.ProjectRoot(t), "PLATFORM="+runtime.GOOS+"_"+runtime.GOARCH)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s\n%s", err, text, out)
	}
	return string(out)
}

func needDist(t *testing.T) {
	t.Helper()
	if *dist == "" {
		t.Skip("`make test-dist` runs this")
	}
}

func TestDistProgramsPlanTheDemo(t *testing.T) {
	needDist(t)
	for how, install := range map[string]string{
		"the archive": `(cd "$DIST" && sha256sum --check --quiet checksums.txt) && tar -xzf "$DIST"/mcpenv_*_$PLATFORM.tar.gz && ./mcpenv --version | grep 'version v[0-9]'`,
		"a clone":     `git clone --quiet "file://$ROOT" clone && GOBIN=$PWD go install -C clone -trimpath ./cmd/mcpenv`,
	} {
		t.Run(how, func(t *testing.T) {
			dir := t.TempDir()
			script(t, dir, install)
			plan := script(t, mcptest.Demo(t, nil), filepath.Join(dir, "mcpenv")+" call plan --working-dir live/staging --allow exec --allow env")
			mcptest.Says(t, plan, `"phase":"Succeeded"`, `"succeeded":3`)
		})
	}
}

// It is not parallel: it replaces the chart.
func TestDistChartAndImagePassTheDemo(t *testing.T) {
	needDist(t)
	s, dir := newSite(t, nil), t.TempDir()
	t.Cleanup(func() { s.hack("cluster", "install") })
	script(t, dir, `
tar -xzf "$DIST"/kubectl-mcpenv_*_$PLATFORM.tar.gz
grep -q "$(sha256sum <"$DIST"/kubectl-mcpenv_*_$PLATFORM.tar.gz | cut -c-64)" "$DIST/mcpenv.yaml"
mkdir image && tar -xzf "$DIST"/mcpenv-image_*.tar.gz -C image && "$ROOT/hack/local-cluster" load image
helm uninstall mcpenv --namespace mcpenv-system --wait
helm install mcpenv "$DIST"/mcpenv-*.tgz --namespace mcpenv-system --wait --force-conflicts`)
	mcptest.Says(t, s.inOperator("mcpenv-operator --version"), "version v")

	// The image has no provider and the node no way out, so the repository brings a mirror.
	script(t, s.tree, `mkdir mirror && cp -r "$ROOT/.tools/providers/registry.opentofu.org" mirror`)
	s.push()
	s.declare("staging", "runner: {providerMirror: /workspace/repository/mirror}")
	s.awaitCondition("staging", v1alpha1.ReasonServing)
	demo := script(t, dir, fmt.Sprintf(`PATH=$PWD:$PATH go run -C "$ROOT" ./hack/demo -namespace %s`, s.namespace))
	mcptest.Says(t, demo, "Succeeded: Applied")
}
