package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/capability"
)

const corpusDir = "../../../shared/corpus/terragrunt"

// minAgreement is the share of the corpus, in percent, that must agree whatever is listed below.
const minAgreement = 99

// corpusDifferences lists the cases where we answer otherwise on purpose, as
// "estate kind dir". docs/conformance.md gives each one's reason.
var corpusDifferences = []string{
	"tg-get-output--cycle find .",
	"tg-hclvalidate error second/d",
	"tg-include-multiple find .",
	"tg-locals render local-in-include/qa/my-app",
	"tg-modules error hcl-module-b/module-b-child",
	"tg-modules find .",
	"tg-output-from-dependency render app",
	"transcend-examples find .",
}

func TestCorpusDifferencesAreDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/conformance.md")
	if err != nil {
		t.Fatal(err)
	}
	// A row is a difference, its reason, and its cases.
	var documented []string
	for _, row := range regexp.MustCompile(`(?m)^\| \S.+ \| \S.+ \| (.+) \|$`).FindAllStringSubmatch(string(page), -1) {
		documented = append(documented, regexp.MustCompile(`[\w-]+ (find|render|error) [\w./-]+`).FindAllString(row[1], -1)...)
	}
	slices.Sort(documented)
	if diff := cmp.Diff(corpusDifferences, documented); diff != "" {
		t.Errorf("(-test +docs/conformance.md):\n%s", diff)
	}
	const cases = 983
	if figure := fmt.Sprintf("%d of %d", cases-len(corpusDifferences), cases); !strings.Contains(string(page), figure) {
		t.Errorf("docs/conformance.md does not say that %s cases agree", figure)
	}
}

type corpusCase struct {
	Estate, Kind, Dir string
	Expected          json.RawMessage
}

// TestCorpus replays public estates against the answers of real Terragrunt.
func TestCorpus(t *testing.T) {
	lines, err := os.ReadFile(filepath.Join(corpusDir, "cases.jsonl"))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("the conformance corpus is not at %s", corpusDir)
	} else if err != nil {
		t.Fatal(err)
	}
	estates := map[string][]corpusCase{}
	for line := range strings.Lines(string(lines)) {
		var c corpusCase
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		estates[c.Estate] = append(estates[c.Estate], c)
	}
	var score tally
	t.Cleanup(func() {
		t.Log(&score)
		// A run of some estates only, by -run, is not held to the share.
		if score.compared.Load() == int64(bytes.Count(lines, []byte("\n"))) && score.percent() < minAgreement {
			t.Errorf("fewer than %d%% agree", minAgreement)
		}
	})
	for name, cases := range estates {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := copyCorpusEstate(t, name)
			client := readingServer{Options: capability.Options{Root: root}}.connect(t)
			for _, c := range cases {
				id := strings.Join([]string{c.Estate, c.Kind, c.Dir}, " ")
				difference := c.replay(client, root)
				score.add(difference == "")
				switch listed := slices.Contains(corpusDifferences, id); {
				case difference == "" && listed:
					t.Errorf("%s agrees: take it off the list of differences", id)
				case difference != "" && !listed:
					t.Errorf("%s (-terragrunt +ours):\n%s", id, difference)
				}
			}
		})
	}
}

func copyCorpusEstate(t *testing.T, name string) string {
	t.Helper()
	root := filepath.Join(writeWorkTree(t, nil), name)
	if err := errors.Join(os.CopyFS(root, os.DirFS(filepath.Join(corpusDir, "estates", name))), os.Mkdir(filepath.Join(root, ".git"), 0o755)); err != nil {
		t.Fatal(err)
	}
	return root
}

// replay returns how our answer differs from Terragrunt's, or "".
func (c corpusCase) replay(client readingClient, root string) string {
	var want, got any
	if err := json.Unmarshal([]byte(strings.ReplaceAll(string(c.Expected), "${ROOT}", root)), &want); err != nil {
		return err.Error()
	}
	var err error
	if c.Kind == "find" {
		got, err = discoverAsFind(client)
	} else {
		var out struct{ Config any }
		err = client.call("render_config", map[string]any{"working_dir": c.Dir, "format": "full"}, &out)
		got = out.Config
	}
	switch {
	case c.Kind == "error" && err == nil:
		return fmt.Sprintf("no error; Terragrunt's: %v", want)
	case c.Kind == "error":
		return ""
	case err != nil:
		return err.Error()
	}
	return cmp.Diff(want, got)
}

// discoverAsFind gives discover's answer in the shape of `terragrunt find --json --dependencies`.
func discoverAsFind(client readingClient) (any, error) {
	var out struct{ Units, Stacks []map[string]any }
	if err := client.call("discover", map[string]any{"dependencies": true, "hidden": true, "limit": 100000}, &out); err != nil {
		return nil, err
	}
	entries := []any{}
	for kind, found := range map[string][]map[string]any{"unit": out.Units, "stack": out.Stacks} {
		for _, entry := range found {
			entry["type"] = kind
			delete(entry, "excluded")
			entries = append(entries, entry)
		}
	}
	path := func(entry any) string { return entry.(map[string]any)["path"].(string) }
	slices.SortFunc(entries, func(a, b any) int { return strings.Compare(path(a), path(b)) })
	return entries, nil
}
