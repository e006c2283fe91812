package download

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// The limits of one download. The bytes include the archive, or git's objects.
const (
	maxFiles = 100_000
	maxBytes = 1 << 30
	timeout  = 10 * time.Minute
)

var errTooLarge = fmt.Errorf("the limit is %d files and %d MiB in a source; publish the module by itself", maxFiles, maxBytes>>20)

// onceWithinLimits is the gate's Once, for a fill that must keep to the limits.
func onceWithinLimits(ctx context.Context, gate *capability.Gate, key string,
	fill func(ctx context.Context, dir string) (string, error),
) (dir, result string, err error) {
	return gate.Once(key, func(dir string) (string, error) {
		return withinLimits(ctx, dir, func(ctx context.Context) (string, error) { return fill(ctx, dir) })
	})
}

// withinLimits runs fill, and stops it when it takes too long or dir grows too large.
// Neither git nor the cloud getters take a limit, so the directory is watched.
func withinLimits(ctx context.Context, dir string, fill func(context.Context) (string, error)) (string, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it did not finish within the limit of %v", timeout))
	defer cancel()
	go func() {
		ticks := time.Tick(time.Second)
		for ctx.Err() == nil {
			if err := measure(dir); err != nil {
				stop(err)
			}
			<-ticks
		}
	}()
	location, err := fill(ctx)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if tooLarge := measure(dir); tooLarge != nil {
		return "", tooLarge
	}
	return location, err
}

// measure returns errTooLarge or nil. Files that come and go meanwhile are no error.
func measure(dir string) error {
	var files, bytes int64
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil {
			files++
			bytes += info.Size()
			if entry.IsDir() && info.Mode().Perm()&0o700 != 0o700 {
				// An archive can close a directory, which could then be neither measured nor removed.
				_ = os.Chmod(path, 0o700) //nolint:gosec // a directory of our own
			}
		}
		if files > maxFiles || bytes > maxBytes {
			return errTooLarge
		}
		return nil
	})
}
