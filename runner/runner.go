// Package runner plans and applies a graph of units. It is the one engine
// behind local runs and Jobs, and knows nothing of Kubernetes.
//
// Plan evaluates configurations and saves all that the apply needs in one
// archive. Apply evaluates nothing: it restores that archive and applies it.
package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/once"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt/estate"
	"github.com/mcpenv/mcpenv/runner/internal/unitlog"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// maxLogBytes is how much of the end of a unit's log is kept.
const maxLogBytes = 8 << 20

// Runner runs units under one server root.
type Runner struct {
	// Root is the absolute, symlink-free server root. Plan and Apply must see
	// it at the same path, because a saved plan can hold absolute paths.
	Root string
	Gate *capability.Gate
	// Program is tofu, terraform, or a path to either.
	Program string
	// Features and PlainModules are those of terragrunt.Options.
	Features     map[string]string
	PlainModules bool
	// EphemeralDisk refuses units whose state would be a local file.
	EphemeralDisk bool
	// DownloadDir, if set, is absolute and replaces every unit's download_dir.
	DownloadDir string
	// ProviderCache is a directory in which the units share providers. It may be empty.
	ProviderCache string
	// SchemaCache is a directory that keeps the schemas of locked providers. It may be empty.
	SchemaCache string
	// CheckExternal, if set, can refuse reading the outputs of a unit outside Root.
	CheckExternal func(unitDir string) error
	// MaxArchiveBytes bounds a round's saved plans, unless it is zero.
	MaxArchiveBytes int64
	// OnProgress, if set, is called as units start and finish, one call at a time. It must not block.
	OnProgress func(run.Progress)
	// OnUnit, if set beside it, is called likewise, but concurrently.
	OnUnit func(UnitNews)
	// OnWrite, if set, is told of each file that a run writes in the repository, outside a working directory.
	OnWrite func(path string)
	// Rescue, if set, keeps the artifact of a state that could not be pushed, when an EphemeralDisk has no room for it.
	Rescue func(artifact string, state []byte) error
	// Log may be nil.
	Log *slog.Logger
}

// step is one call of Plan or Apply.
type step struct {
	*Runner
	// scratch holds raw logs and plans, and goes when the step ends.
	scratch string
	// out receives the step's artifacts.
	out string
	// dir is the Dir of its report.
	dir string

	// changing means that the run is an apply or a destroy, in which a refused program fails its unit.
	changing bool
	// applying means that this is its apply stage.
	applying bool
	// detached keeps workdirs out of the units' directories, where a run may be at work.
	detached bool

	// tally is nil unless progress is being reported.
	tally    *tally
	releases once.Map[string, tofu.Release]
	varFiles once.Map[string, struct{}]
	// retried holds the directories of the units that needed another attempt.
	retried sync.Map
}

func (r *Runner) logger() *slog.Logger {
	return cmp.Or(r.Log, slog.New(slog.DiscardHandler))
}

func (r *Runner) newStep(out string) (*step, error) {
	scratch, err := os.MkdirTemp("", "mcpenv-step-")
	return &step{Runner: r, scratch: scratch, out: out}, err
}

func (s *step) close() { _ = os.RemoveAll(s.scratch) }

// perform runs a step and writes its report among its artifacts. The error is
// only about that writing; all other failures are in the report.
func (r *Runner) perform(out string, work func(*step) ([]run.Unit, error)) (*run.Report, error) {
	s, err := r.newStep(out)
	if err != nil {
		return nil, err
	}
	defer s.close()
	defer r.Gate.Close()
	if err := os.MkdirAll(out, 0o700); err != nil {
		return nil, err
	}

	units, err := work(s)
	report := &run.Report{Format: run.Format, Dir: s.dir, Units: units, Degraded: r.Gate.Degraded()}
	if err != nil {
		report.Error = r.Gate.Mask(err.Error())
	}
	return report, WriteReport(out, report)
}

// WriteReport writes a step's report into its directory of artifacts.
func WriteReport(dir string, report *run.Report) error {
	data, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, run.ReportArtifact), data, 0o600)
}

// scratchFile returns a path that is unique to the key and the suffix.
func (s *step) scratchFile(key, suffix string) string {
	return filepath.Join(s.scratch, fmt.Sprintf("%x%s", sha256.Sum256([]byte(key)), suffix))
}

func (s *step) logOf(unitDir string) unitlog.Log {
	return unitlog.Log{Path: s.scratchFile(unitDir, ".log"), Mask: s.maskOutput}
}

// maskOutput makes what programs have printed fit to be shown.
func (s *step) maskOutput(text string) string {
	return tofu.WithoutSensitiveCommands(s.Gate.Mask(tofu.WithoutStates(text)))
}

// nameOf is the path of a workdir's unit, from the server root.
func (s *step) nameOf(w *workdir) string { return estate.Relative(s.Root, w.UnitDir) }

// workTree is the directory whose files are the repository's.
func (s *step) workTree() string { return cmp.Or(capability.WorkTree(s.Root), s.Root) }

// attempt runs work for one unit and records how it went.
func (s *step) attempt(ctx context.Context, unit *run.Unit, unitDir string, work func() error) {
	started := time.Now()
	unit.Result, unit.Reason = run.ResultSucceeded, ""
	err := work()
	if ignored, ok := errors.AsType[*ignoredError](err); ok && ignored.dir == unitDir {
		err, unit.Reason, unit.Cause, unit.Deferred = nil, run.ReasonErrorIgnored, s.Gate.Mask(err.Error()), ""
		unit.Warnings = append(unit.Warnings, s.Gate.Mask(fmt.Sprintf("ignore %q: %s", ignored.rule.Name, cmp.Or(ignored.rule.Message, "the unit failed"))))
	} else if _, retried := s.retried.Load(unitDir); retried {
		unit.Reason = run.ReasonRetrySucceeded
	}
	if lost := s.keepLog(unit, unitDir); lost != nil {
		unit.HasLog, unit.Warnings = false, append(unit.Warnings, "its log is lost: "+lost.Error())
	}
	if err != nil {
		if tofu.Killed(err) {
			err = fmt.Errorf("it was killed, most likely for want of memory; %s: %w", s.memoryAdvice(), err)
		}
		unit.Result, unit.Reason, unit.Cause, unit.Deferred = run.ResultFailed, run.ReasonRunError, s.Gate.Mask(err.Error()), ""
		if !s.Gate.Has(capability.Env) {
			s.Gate.Degrade("OpenTofu runs with an empty environment; if a failed unit needs credentials from it, %s", s.Gate.Remedy(capability.Env))
		}
	}
	unit.DurationMS += time.Since(started).Milliseconds()
	s.logger().InfoContext(ctx, "unit done", "unit", unit.Path, "result", unit.Result, "deferred", unit.Deferred != "")
}

func (s *step) memoryAdvice() string {
	if s.EphemeralDisk {
		return "raise the memory in spec.runner.resources, or lower parallelism"
	}
	return "free some, or lower parallelism"
}

// keepLog turns the end of a unit's raw log into a masked artifact.
func (s *step) keepLog(unit *run.Unit, unitDir string) error {
	text, truncated, err := s.logOf(unitDir).Tail(maxLogBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("read the log: %w", err)
	}
	unit.HasLog, unit.LogTruncated = text != "", truncated
	return os.WriteFile(filepath.Join(s.out, run.LogArtifact(unit.Path)), []byte(text), 0o600)
}
