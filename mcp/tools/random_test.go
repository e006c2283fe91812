package tools

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpenv/mcpenv/internal/capability"
)

var (
	randomEstates = flag.Uint64("estates", 8, "how many random estates to compare with Terragrunt")
	firstSeed     = flag.Uint64("seed", 1, "the seed of the first random estate")
	keepEstates   = flag.String("keep", "", "copy each random estate that differs into this directory")
)

// TestRandomEstatesAgreeWithTerragrunt compares discover, render_config and run_order with the real program.
func TestRandomEstatesAgreeWithTerragrunt(t *testing.T) {
	askTerragrunt(t, t.TempDir(), new(any), "find", "--json")
	var score tally
	t.Cleanup(func() { t.Logf("%s; in %d of them both fail", &score, score.bothFail.Load()) })
	for seed := *firstSeed; seed < *firstSeed+*randomEstates; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			estate := newRandomEstate(seed)
			estate.files["blocked"] = ""
			root := writeGitRepository(t, estate.files)
			c := comparison{t: t, root: root, score: &score, client: readingServer{Options: capability.Options{Root: root}}.connect(t)}
			for _, name := range slices.Sorted(maps.Keys(estate.files)) {
				if strings.HasPrefix(path.Base(name), "terragrunt.hcl") && estate.files[name] != "" {
					c.render(path.Dir(name))
				}
			}
			c.order(estate.command, c.discover(nil))
			c.discover(estate.filter())
			c.discover(estate.filter())
			if t.Failed() && *keepEstates != "" {
				t.Log("kept:", os.CopyFS(filepath.Join(*keepEstates, fmt.Sprint(seed)), os.DirFS(root)))
			}
		})
	}
}

// tally counts comparisons with Terragrunt.
type tally struct{ agreed, compared, bothFail atomic.Int64 }

func (s *tally) add(agreed bool) {
	s.compared.Add(1)
	if agreed {
		s.agreed.Add(1)
	}
}

func (s *tally) percent() float64 {
	return 100 * float64(s.agreed.Load()) / float64(s.compared.Load())
}

func (s *tally) String() string {
	return fmt.Sprintf("%d of %d cases agree (%.1f%%)", s.agreed.Load(), s.compared.Load(), s.percent())
}

type comparison struct {
	t      *testing.T
	root   string
	client readingClient
	score  *tally
}

// terragrunt is askTerragrunt for a question that may fail.
func (c comparison) terragrunt(dir string, out any, args ...string) error {
	var stderr strings.Builder
	cmd := exec.CommandContext(c.t.Context(), "terragrunt", args...)
	cmd.Dir, cmd.Stderr = filepath.Join(c.root, dir), &stderr
	cmd.Env = []string{"HOME=" + c.t.TempDir(), "PATH=" + os.Getenv("PATH"), "AWS_EC2_METADATA_DISABLED=true", "CHECKPOINT_DISABLE=1", "TG_NO_COLOR=true"}
	stdout, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%w: %s", err, stderr.String()[max(0, stderr.Len()-600):])
	}
	return json.Unmarshal(stdout, out)
}

// terragruntRefusals finds Terragrunt's crashes, and the deep merges that it fails on and
// we carry out: see docs/conformance.md. They count as differences, and do not fail the test.
var terragruntRefusals = regexp.MustCompile(`cannot append two slices with different type|into Go struct field CtyJSONOutput.Value|in goroutine \d+`)

func (c comparison) judge(question string, want, got any, wantErr, gotErr error) {
	c.t.Helper()
	var difference string
	switch {
	case wantErr != nil && gotErr != nil:
		c.score.bothFail.Add(1)
		c.t.Logf("%s fails in both: %s", question, strings.Join(strings.Fields(gotErr.Error()), " "))
	case wantErr != nil && terragruntRefusals.MatchString(wantErr.Error()):
		c.score.add(false)
		return
	case wantErr != nil || gotErr != nil:
		difference = fmt.Sprintf("Terragrunt's error: %v\nour error: %v", wantErr, gotErr)
	default:
		difference = cmp.Diff(want, got)
	}
	if c.score.add(difference == ""); difference != "" {
		c.t.Errorf("%s (-terragrunt +ours):\n%s", question, difference)
	}
}

func (c comparison) render(unit string) {
	// With no program and nowhere to download to, Terragrunt falls back on the mocks.
	var want map[string]any
	wantErr := c.terragrunt(unit, &want, "render", "--format", "json", "--tf-path", "no-tofu", "--download-dir", filepath.Join(c.root, "blocked", "x"))
	var got struct{ Config map[string]any }
	gotErr := c.client.call("render_config", map[string]any{"working_dir": unit, "format": "full"}, &got)
	c.judge("render "+unit, withSortedRules(want), withSortedRules(got.Config), wantErr, gotErr)
}

// withSortedRules sorts the blocks of errors: after a deep merge, Terragrunt's order is not that of the files.
func withSortedRules(config map[string]any) map[string]any {
	kinds, _ := config["errors"].(map[string]any)
	for _, rules := range kinds {
		rules, _ := rules.([]any)
		slices.SortFunc(rules, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	return config
}

// graph gives each unit's neighbours, sorted.
type graph map[string][]string

// graphOf leaves out the units in JSON, which Terragrunt 1.0.6 does not find.
func (c comparison) graphOf(units []discoveredUnit) graph {
	g := graph{}
	for _, u := range units {
		if _, err := os.Stat(filepath.Join(c.root, u.Path, "terragrunt.hcl")); err == nil {
			g[u.Path] = slices.Compact(slices.Sorted(slices.Values(u.Dependencies)))
		}
	}
	return g
}

// discover returns Terragrunt's dependencies.
func (c comparison) discover(filter []string) graph {
	args := []string{"find", "--json"}
	if filter == nil {
		args = append(args, "--dependencies")
	}
	for _, query := range filter {
		args = append(args, "--filter", query)
	}
	var want []discoveredUnit
	wantErr := c.terragrunt(".", &want, args...)
	var got discoverOutput
	gotErr := c.client.call("discover", map[string]any{"filter": append([]string{}, filter...), "dependencies": filter == nil, "hidden": true}, &got)
	c.judge(fmt.Sprintf("discover %q", filter), c.graphOf(want), c.graphOf(got.Units), wantErr, gotErr)
	return c.graphOf(want)
}

// order compares which units run, and which of them each one waits for, directly or not.
func (c comparison) order(command string, dependencies graph) {
	queue, wantErr := c.queue(command)
	var out runOrderOutput
	gotErr := c.client.call("run_order", map[string]any{"command": command}, &out)
	var ours []discoveredUnit
	for _, u := range out.Units {
		ours = append(ours, discoveredUnit{Path: u.Path, Dependencies: u.BlockedBy})
	}
	if command == "destroy" {
		dependencies = dependencies.reversed()
	}
	c.judge("run_order "+command, dependencies.closedOver(c.graphOf(queue)), c.graphOf(ours).closedOver(c.graphOf(ours)), wantErr, gotErr)
}

// queue returns the units that a real run takes on. Each fails at once, with nowhere to download to.
func (c comparison) queue(command string) ([]discoveredUnit, error) {
	reportFile := filepath.Join(c.t.TempDir(), "report.json")
	runErr := c.terragrunt(".", new(any), "run", "--all", "--non-interactive", "--tf-path", "tofu",
		"--download-dir", filepath.Join(c.root, "blocked", "x"), "--report-file", reportFile, "--", command)
	var report []struct{ Name, Result string }
	if text, err := os.ReadFile(reportFile); err != nil || json.Unmarshal(text, &report) != nil || len(report) == 0 {
		return nil, runErr
	}
	var units []discoveredUnit
	for _, entry := range report {
		if entry.Result != "excluded" {
			units = append(units, discoveredUnit{Path: entry.Name})
		}
	}
	return units, nil
}

func (g graph) reversed() graph {
	reversed := graph{}
	for unit, neighbours := range g {
		for _, neighbour := range neighbours {
			reversed[neighbour] = append(reversed[neighbour], unit)
		}
	}
	return reversed
}

// closedOver gives, for each of the units, those among them that g leads to.
func (g graph) closedOver(units graph) graph {
	closed := graph{}
	for unit := range units {
		reached := map[string]bool{}
		for next := slices.Clone(g[unit]); len(next) > 0; next = next[1:] {
			if !reached[next[0]] {
				reached[next[0]], next = true, append(next, g[next[0]]...)
			}
		}
		maps.DeleteFunc(reached, func(other string, _ bool) bool { _, ok := units[other]; return !ok })
		closed[unit] = slices.Sorted(maps.Keys(reached))
	}
	return closed
}
