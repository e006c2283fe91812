package tofu

import (
	"context"
	"errors"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/internal/unitlog"
)

const (
	lockRefused = "Error acquiring the state lock"
	noState     = "No state file was found"
)

var lockInfo = regexp.MustCompile(`(?s)\nLock Info:\n +ID: +(\S+)\n.*?\n +Who: *([^\n]*)\n.*?\n +Created: *([^\n]*)`)

// LockIn returns the lock that made a command fail, or nil.
func LockIn(err error) *run.Lock {
	failure, ok := errors.AsType[*unitlog.ProgramError](err)
	if !ok {
		return nil
	}
	match := lockInfo.FindStringSubmatch(failure.Printed())
	if match == nil {
		return nil
	}
	since, _ := time.Parse("2006-01-02 15:04:05.999999999 -0700 MST", match[3]) // The lock stands without it.
	return &run.Lock{ID: match[1], Who: match[2], Since: since}
}

// says reports whether a command failed, and printed the words.
func says(err error, words string) bool {
	failure, ok := errors.AsType[*unitlog.ProgramError](err)
	return ok && strings.Contains(failure.Printed(), words)
}

// Killed reports whether a command died of SIGKILL, and so could neither save nor unlock.
func Killed(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
}

// FindLock returns the lock on the state, or nil. No command prints a lock, but one that
// fails to take it does, also where it fails for want of the right to write.
func (c CLI) FindLock(ctx context.Context) (*run.Lock, error) {
	c = c.reading("var", "var-file", "state")
	err := c.run(ctx, nil, "state", "rm", "-no-color", "-dry-run", "-lock=true", "-lock-timeout=0s", "terraform_data.mcpenv_lock_probe")
	if lock := LockIn(err); lock != nil {
		return lock, nil
	}
	if says(err, lockRefused) || says(err, noState) {
		return nil, nil
	}
	return nil, err
}

// ForceUnlock releases a lock. Not every backend checks the ID.
func (c CLI) ForceUnlock(ctx context.Context, id string) error {
	return c.reading("var", "var-file").run(ctx, nil, "force-unlock", "-no-color", "-force", id)
}
