package tools

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// TestCorpusFmt compares the bytes that fmt and Terragrunt write. Most of the
// corpus is formatted already, so it is also compared once it is made untidy.
func TestCorpusFmt(t *testing.T) {
	if _, err := os.Stat(corpusDir); err != nil {
		t.Skipf("the conformance corpus is not at %s", corpusDir)
	}
	corpus := regularFiles(t, filepath.Join(corpusDir, "estates"))
	maps.DeleteFunc(corpus, func(name, _ string) bool { return filepath.Ext(name) != ".hcl" })
	indentation, equals := regexp.MustCompile(`(?m)^[ \t]*`), regexp.MustCompile(` += +`)
	for name, variant := range map[string]struct {
		spoil        func(string) string
		leastPercent int
	}{
		"as it is":     {func(s string) string { return s }, 0},
		"squeezed":     {func(s string) string { return equals.ReplaceAllString(indentation.ReplaceAllString(s, ""), "=") }, 50},
		"tabs":         {func(s string) string { return indentation.ReplaceAllString(s, "\t$0 ") }, 50},
		"BOM and CRLF": {func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n ") }, 50},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := mcptest.Files{}
			for name, content := range corpus {
				files[name] = variant.spoil(content)
			}
			got, differing := formatBoth(t, files)
			t.Logf("fmt, %s: %d of %d files agree; %d were rewritten, %d do not parse", name, got.FileCount-len(differing), got.FileCount, got.ChangedCount, len(got.ParseErrors))
			if got.FileCount == 0 || got.ChangedCount*100 < got.FileCount*variant.leastPercent {
				t.Errorf("under %d%% were rewritten, so agreeing shows little", variant.leastPercent)
			}
		})
	}
}
