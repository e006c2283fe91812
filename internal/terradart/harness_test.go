package terradart

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/terradart/standin"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

const (
	factsFile = "../../../shared/corpus/terradart/catalog-facts.json"
	toolsDir  = "../../.tools"
)

var (
	thorough = flag.Bool("thorough", false, "also compare plans with the google provider, and try every argument of every wrapper")
	seed     = flag.Uint64("seed", 1, "the seed of the property tests")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func googleFacts(t testing.TB) standin.Provider {
	t.Helper()
	google, err := standin.Google(factsFile)
	if os.IsNotExist(err) {
		t.Skipf("the TerraDart corpus is not at %s", factsFile)
	} else if err != nil {
		t.Fatal(err)
	}
	return google
}

// standIns writes the packages of a form and returns their directory.
func standIns(t testing.TB, form standin.Form, providers ...standin.Provider) string {
	t.Helper()
	dir := t.TempDir()
	if err := standin.Write(dir, form, providers...); err != nil {
		t.Fatal(err)
	}
	return dir
}

func openCatalog(t testing.TB, dir string) *Catalog {
	t.Helper()
	catalog, err := Open(dir, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if skipped := catalog.Skipped(); skipped != nil {
		t.Fatalf("skipped %q", skipped)
	}
	return catalog
}

func migrate(t testing.TB, catalog *Catalog, module Module) *Migration {
	t.Helper()
	migration, err := catalog.Migrate(module)
	if err != nil {
		t.Fatalf("%s: %v", module.Name, err)
	}
	return migration
}

// run starts one of the pinned tools, with a home of its own and no way to the network.
func run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	mcptest.Need(t, program)
	tools, home := must(filepath.Abs(toolsDir)), t.TempDir()
	command := exec.CommandContext(t.Context(), filepath.Join(tools, "bin", program), args...)
	command.Dir = dir
	command.Env = []string{
		"HOME=" + home, "CI=true", "DASH__SUPPRESS_ANALYTICS=true", "CHECKPOINT_DISABLE=1", "AWS_EC2_METADATA_DISABLED=true",
		"TF_CLI_CONFIG_FILE=" + filepath.Join(tools, "large-providers.tofurc"), "TF_CLI_ARGS=-no-color",
		"GOOGLE_PROJECT=test-project", "GOOGLE_OAUTH_ACCESS_TOKEN=none", "HTTPS_PROXY=" + refuser.URL, "HTTP_PROXY=" + refuser.URL,
	}
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil {
		t.Fatalf("%s %s: %v (`make tools` installs it)\n%s%s", program, strings.Join(args, " "), err, &stdout, &stderr)
	}
	return stdout.String()
}

// synthesize lays each migration out as a package under dir, analyzes them all, and runs each
// bin/infra.dart. One Dart project holds them, since starting Dart costs more than the work.
func synthesize(t testing.TB, dir, packages string, migrations []*Migration) {
	t.Helper()
	type entry struct {
		Name            string `json:"name"`
		RootURI         string `json:"rootUri"`
		PackageURI      string `json:"packageUri"`
		LanguageVersion string `json:"languageVersion"`
	}
	language := strings.TrimSuffix(strings.TrimPrefix(openCatalog(t, packages).core.Environment.SDK, "^"), ".0")
	var entries []entry
	for _, p := range must(os.ReadDir(packages)) {
		entries = append(entries, entry{p.Name(), "file://" + filepath.Join(packages, p.Name()), "lib/", language})
	}
	imports, calls := "import 'dart:io';\n", ""
	for i, m := range migrations {
		root := filepath.Join(dir, m.PackageName)
		writeFiles(t, root, map[string]string{m.StackFile: m.DartSource, "bin/infra.dart": m.InfraSource})
		writeFiles(t, filepath.Join(root, "tf-out"), m.Sidecar)
		entries = append(entries, entry{m.PackageName, "file://" + root, "lib/", language})
		imports += fmt.Sprintf("import '%s/bin/infra.dart' as m%d;\n", m.PackageName, i)
		calls += fmt.Sprintf("Directory.current = '%s'; await m%d.main();\n", root, i)
	}
	writeFiles(t, dir, map[string]string{
		".dart_tool/package_config.json": string(must(json.Marshal(map[string]any{"configVersion": 2, "packages": entries}))),
		"all.dart":                       imports + "Future<void> main() async {\n" + calls + "}\n",
	})
	run(t, dir, "dart", "analyze", "--fatal-infos")
	run(t, dir, "dart", "--enable-asserts", "all.dart")
}
