// Package confine starts a program under Landlock. That cannot be undone, so it happens in a process of its own.
package confine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// system is what programs need in order to run. Landlock keeps them from other processes' environments and files in /proc.
var system = []string{"/bin", "/sbin", "/usr", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix", "/proc", "/sys"}

// Available reports whether the kernel has a Landlock that also guards truncation.
func Available() bool {
	version, err := ll.LandlockGetABIVersion()
	return err == nil && version >= 3
}

// Exec replaces this process with argv, which reaches only the system's directories and those given.
func Exec(read, write, argv []string) error {
	// The program itself may lie anywhere on PATH.
	onPath := filepath.SplitList(os.Getenv("PATH"))
	onPath = slices.DeleteFunc(onPath, func(dir string) bool { return !filepath.IsAbs(dir) })
	read = slices.Concat(system, onPath, read)
	err := landlock.V3.RestrictPaths(
		landlock.RODirs(read...).IgnoreIfMissing(),
		landlock.RWDirs(write...).WithRefer().IgnoreIfMissing(),
		landlock.RWFiles("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom").IgnoreIfMissing(),
	)
	if err != nil {
		return fmt.Errorf("confine %s: %w", argv[0], err)
	}
	// Exec returns only if it fails.
	err = syscall.Exec(argv[0], argv, os.Environ())
	return fmt.Errorf("start %s: %w", argv[0], err)
}
