// Package process starts programs, with a chosen environment and in a sandbox.
// It checks no grant: a capability.Gate does that first.
package process

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	// MaxOutputBytes bounds what Output takes from a program.
	MaxOutputBytes = 16 << 20
	// maxStderrBytes bounds what an error quotes of a program's stderr.
	maxStderrBytes = 4 << 10
	// PipeDelay is how long a child that outlives a program may hold its pipes open.
	PipeDelay = time.Second
)

// Command prepares program, a name on this process's PATH or a file, to run in env.
func Command(ctx context.Context, env Environment, program string, args ...string) (*exec.Cmd, error) {
	// The caller may set Dir, which must not change which file runs.
	path, err := exec.LookPath(program)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, fmt.Errorf("find program %q: %w", program, err)
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = env.Environ()
	return cmd, nil
}

// Output runs cmd and returns what it printed. Errors call the program by name.
func Output(cmd *exec.Cmd, name string) (string, error) {
	stdout := &CappedBuffer{Limit: MaxOutputBytes}
	stderr := &CappedBuffer{Limit: maxStderrBytes}
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	cmd.WaitDelay = PipeDelay
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("run %s: %w: %s", name, err, strings.TrimSpace(stderr.String()))
	}
	if stdout.overflowed {
		return "", fmt.Errorf("%s printed more than the limit of %d MiB", name, MaxOutputBytes>>20)
	}
	return stdout.String(), nil
}

// CappedBuffer keeps the first Limit bytes that are written to it, and drops the rest.
type CappedBuffer struct {
	Limit      int
	kept       bytes.Buffer
	overflowed bool
}

func (b *CappedBuffer) Write(p []byte) (int, error) {
	room := b.Limit - b.kept.Len()
	if len(p) > room {
		b.overflowed = true
	}
	b.kept.Write(p[:min(len(p), room)])
	return len(p), nil
}

func (b *CappedBuffer) String() string { return b.kept.String() }
