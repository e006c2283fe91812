package terradart

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/providers"
	"github.com/mcpenv/mcpenv/internal/terradart/standin"
)

const acmePackages = "testdata/packages"

func TestCatalogOfInventedPackage(t *testing.T) {
	catalog := openCatalog(t, acmePackages)
	want := []providers.Entry{
		{Type: "acme_conveyor", Kind: providers.Resource, Barrel: "assembly", Summary: "Moves parts between robots", ClassName: "AcmeConveyor"},
		{Type: "acme_robot", Kind: providers.Resource, Barrel: "assembly", Summary: "A robot on the assembly floor.", ClassName: "AcmeRobot"},
		{Type: "acme_robot", Kind: providers.DataSource, Barrel: "data", Summary: "Finds a robot by its serial number.", ClassName: "DataAcmeRobot"},
	}
	if diff := cmp.Diff(want, catalog.Entries()); diff != "" {
		t.Fatal(diff)
	}
	if diff := cmp.Diff(providers.Description{
		Signature:       "AcmeRobot({localName, name, speed, defaultGrip, spareGrips, labels, passcode, arms, dependsOn, provider})",
		NestedTypes:     []string{"RobotGrip", "RobotArm"},
		SensitiveFields: []string{"passcode", "arm.service_key"},
		DocComment:      "A robot on the assembly floor. It may have several arms.\n\n```dart\nAcmeRobot(localName: 'welder', name: TfArg.literal('Welder'));\n```",
	}, must(catalog.Describe(want[1]))); diff != "" {
		t.Error(diff)
	}
	if _, err := catalog.Describe(providers.Entry{Type: "acme_crane"}); err == nil {
		t.Error("an unknown type has a description")
	}
	for _, quickstart := range providers.Quickstarts() {
		if _, err := catalog.Express(quickstart); err == nil || !strings.Contains(err.Error(), "add terradart_google") {
			t.Errorf("%s without its package gave %v", quickstart.Scenario, err)
		}
	}
}

func TestOpen(t *testing.T) {
	config := func(core, acme string) map[string]string {
		return map[string]string{"root/app/.dart_tool/package_config.json": fmt.Sprintf(
			"\ufeff"+`{"packages": [{"name": "meta", "rootUri": "/nowhere"}, {"name": "terradart_core", "rootUri": %q, "packageUri": "lib/"},
			{"name": "terradart_acme", "rootUri": %q, "packageUri": "lib/"}]}`, core, acme)}
	}
	const robot = "root/terradart_acme/lib/src/factory/acme_robot.dart"
	for name, c := range map[string]struct {
		// copies are where the invented packages are put, and links lead from a path to another.
		copies       []string
		files, links map[string]string
		remove, dir  string
		// want and wantWithin are in the errors of Open without and with Within, or are empty for none.
		want, wantWithin string
	}{
		"a directory of packages":        {copies: []string{"root"}, dir: "root"},
		"a checkout with fixtures":       {copies: []string{"root/packages", "root/tool/test/fixtures"}, dir: "root"},
		"a package with the core beside": {copies: []string{"root"}, dir: "root/terradart_acme"},
		"a project":                      {copies: []string{"root/pub cache"}, files: config("../../pub%20cache/terradart_core", "../../pub%20cache/terradart_acme/"), dir: "root/app"},
		"a link that stays within":       {copies: []string{"root/.store"}, links: map[string]string{"root/a": "root/.store/terradart_acme", "root/b": "root/.store/terradart_core"}, dir: "root"},
		"a project's packages outside":   {copies: []string{"out"}, files: config("../../../out/terradart_core", "../../../out/terradart_acme"), dir: "root/app", wantWithin: "leads outside"},
		"a linked package outside":       {copies: []string{"root", "out"}, remove: "root/terradart_core", links: map[string]string{"root/terradart_core": "out/terradart_core"}, dir: "root", wantWithin: "leads outside"},
		"a linked file outside":          {copies: []string{"root", "out"}, remove: robot, links: map[string]string{robot: "out" + robot[4:]}, dir: "root", wantWithin: "leads outside"},
		"a directory outside":            {copies: []string{"root", "out"}, dir: "out", wantWithin: "leads outside"},
		"a project not yet fetched":      {files: config("../../gone", "../../gone"), dir: "root/app", want: "run `dart pub get`"},
		"no core":                        {copies: []string{"root"}, remove: "root/terradart_core", dir: "root", want: "terradart_acme needs terradart_core"},
		"two versions":                   {copies: []string{"root/a", "root/b"}, dir: "root", want: "terradart_acme is at both"},
		"packages too far down":          {copies: []string{"root/a/b/c/d"}, dir: "root", want: ErrNotFound.Error()},
		"no such directory":              {copies: []string{"root"}, dir: "root/none", want: ErrNotFound.Error()},
		"a version that is none":         {copies: []string{"root"}, files: map[string]string{"root/terradart_core/pubspec.yaml": "name: terradart_core\nversion: \"1\\nx: y\""}, dir: "root", want: "has the version"},
		"a huge file":                    {copies: []string{"root"}, files: map[string]string{robot: strings.Repeat(" ", maxFileBytes+1)}, dir: "root", want: "larger than 16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			base := t.TempDir()
			var errs []error
			for _, dir := range c.copies {
				errs = append(errs, os.CopyFS(filepath.Join(base, dir), os.DirFS(acmePackages)))
			}
			if writeFiles(t, base, c.files); c.remove != "" {
				errs = append(errs, os.RemoveAll(filepath.Join(base, c.remove)))
			}
			for from, to := range c.links {
				errs = append(errs, os.Symlink(filepath.Join(base, to), filepath.Join(base, from)))
			}
			if err := errors.Join(errs...); err != nil {
				t.Fatal(err)
			}
			check := func(want string, catalog *Catalog, err error) {
				t.Helper()
				if want == "" && (err != nil || len(catalog.Entries()) != 3) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) ||
					errors.Is(err, ErrNotFound) != (want == ErrNotFound.Error()) {
					t.Errorf("got %v, want %q", err, want)
				}
			}
			catalog, err := Open(filepath.Join(base, c.dir), Options{})
			check(c.want, catalog, err)
			catalog, err = Open(filepath.Join(base, c.dir), Options{Within: filepath.Join(base, "root")})
			check(c.want+c.wantWithin, catalog, err)
		})
	}
}

// editedAcme copies the invented packages and replaces a text in one file.
func editedAcme(t *testing.T, file, old, replacement string) string {
	t.Helper()
	dir := t.TempDir()
	content := string(must(os.ReadFile(filepath.Join(acmePackages, file))))
	if err := os.CopyFS(dir, os.DirFS(acmePackages)); err != nil || !strings.Contains(content, old) {
		t.Fatalf("replace %q in %s: %v", old, file, err)
	}
	writeFiles(t, dir, map[string]string{file: strings.Replace(content, old, replacement, 1)})
	return dir
}

func TestBrokenFilesAreSkippedAndNamed(t *testing.T) {
	dir := editedAcme(t, "terradart_acme/lib/data.dart", "export", "export 'data.dart'; export 'gone.dart'; export 'src/bad.dart'; export '../../../x.dart'; export")
	writeFiles(t, dir, map[string]string{"terradart_acme/lib/src/bad.dart": "class A {"})
	catalog := must(Open(dir, Options{}))
	want := []string{"terradart_acme/gone.dart: file does not exist", "terradart_acme/src/bad.dart: line 1: this bracket is never closed"}
	if diff := cmp.Diff(want, catalog.Skipped()); diff != "" || len(catalog.Entries()) != 3 {
		t.Errorf("%d entries\n%s", len(catalog.Entries()), diff)
	}
	if err := syscall.Mkfifo(filepath.Join(dir, "terradart_acme/lib/gone.dart"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir, Options{}); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("a pipe gave %v", err)
	}
}

func TestReadsAreCounted(t *testing.T) {
	for want, used := range map[string]disk{"more than 20000 files": {files: maxFiles - 3}, "larger than 256 MiB": {bytes: maxTotalBytes - 100}} {
		if _, err := open(&used, acmePackages); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// BenchmarkCatalog repeats the corpus's wrappers under new names until there are 1,800.
func BenchmarkCatalog(b *testing.B) {
	google := googleFacts(b)
	for i := 0; len(google.Entries) < 1800; i++ {
		entry := google.Entries[i]
		entry.Type, entry.Class, entry.File = entry.Type+"_x", entry.Class+"X", strings.Replace(entry.File, ".dart", "_x.dart", 1)
		google.Entries = append(google.Entries, entry)
	}
	dir := standIns(b, standin.V28, google)
	run(b, dir, "dart", "format", ".")
	var read disk
	catalog := must(open(&read, dir))
	if len(catalog.Entries()) != 1800 {
		b.Fatalf("%d entries", len(catalog.Entries()))
	}
	b.Run("index", func(b *testing.B) {
		b.SetBytes(int64(read.bytes))
		for b.Loop() {
			openCatalog(b, dir)
		}
	})
	b.Run("describe", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			must(catalog.Describe(catalog.Entries()[i%1800]))
		}
	})
	b.Run("quickstart", func(b *testing.B) {
		quickstart := providers.Quickstarts()[3]
		for b.Loop() {
			must(catalog.Express(quickstart))
		}
	})
	b.Run("migrate 5000 resources", func(b *testing.B) {
		var source strings.Builder
		for i := range 5000 {
			fmt.Fprintf(&source, "resource \"google_pubsub_topic\" \"t%d\" {\n  name = \"${google_pubsub_topic.t%d.id}-x\"\n}\n", i, i+1)
		}
		for b.Loop() {
			migrate(b, catalog, Module{Source: source.String()})
		}
	})
}
