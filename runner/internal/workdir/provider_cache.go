package workdir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/mcpenv/mcpenv/internal/fspath"
	"github.com/mcpenv/mcpenv/runner/internal/module"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// cacheUsers is held by every init that uses a provider cache, and alone by one that cannot share it.
var cacheUsers sync.RWMutex

// initWithCache calls runInit with a CLI that uses the provider cache, if there is one and that is safe.
func (h *Host) initWithCache(ctx context.Context, cli tofu.CLI, runInit func(tofu.CLI) error) (usedCache bool, err error) {
	if h.ProviderCache == "" {
		return false, runInit(cli)
	}
	release, err := h.release(ctx, cli.Log)
	if err != nil {
		return false, err
	}
	// With no lock file to check the cached copy against, it would be written over while another unit runs it.
	if !release.LocksProviderCache() && !fspath.Exists(filepath.Join(cli.Dir, module.LockFile)) {
		return false, runInit(cli)
	}
	cli.Defaults = append(cli.Defaults, "TF_PLUGIN_CACHE_DIR="+h.ProviderCache)
	return true, shareCache(ctx, h.ProviderCache, release, func() error {
		if err := runInit(cli); err != nil {
			return err
		}
		return linkPastCache(filepath.Join(cli.Dir, tofu.DataDir, "providers"), h.ProviderCache)
	})
}

// shareCache runs an init beside the others where the program allows it, and otherwise alone.
func shareCache(ctx context.Context, cache string, release tofu.Release, runInit func() error) error {
	var sharedFailure error
	if release.LocksProviderCache() {
		cacheUsers.RLock()
		sharedFailure = runInit()
		cacheUsers.RUnlock()
		if sharedFailure == nil || ctx.Err() != nil {
			return sharedFailure
		}
	}
	cacheUsers.Lock()
	defer cacheUsers.Unlock()
	// An init without a lock file replaces the cache's link to an unpacked mirror, which OpenTofu reads unlocked.
	// Only such a link earns a second try, and only now is it sure to be in place.
	if sharedFailure != nil && len(linkedProviders(cache)) == 0 {
		return sharedFailure
	}
	return runInit()
}

// linkPastCache points a unit at the mirror that the cache only links to: the next init may replace that link mid-plan.
func linkPastCache(providers, cache string) error {
	for _, link := range linkedProviders(providers) {
		cached, err := os.Readlink(link)
		if err != nil || !strings.HasPrefix(cached, cache) {
			continue
		}
		mirrored, err := filepath.EvalSymlinks(cached)
		if err != nil {
			return err
		}
		if mirrored == cached {
			continue
		}
		if err := errors.Join(os.Remove(link), os.Symlink(mirrored, link)); err != nil {
			return err
		}
	}
	return nil
}

// linkedProviders returns those of the HOST/NAMESPACE/TYPE/VERSION/PLATFORM entries in dir that are links.
func linkedProviders(dir string) []string {
	var links []string
	names, _ := fs.Glob(os.DirFS(dir), "*/*/*/*/*") // Only a malformed pattern is an error.
	for _, name := range names {
		entry := filepath.Join(dir, name)
		if _, err := os.Readlink(entry); err == nil {
			links = append(links, entry)
		}
	}
	return links
}
