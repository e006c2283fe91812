package runner

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mcpenv/mcpenv/runner/tofu"
)

// initRequired tells Terragrunt to run init again: ours may link to a provider cache that is gone by then.
const initRequired = ".terragrunt-init-required"

// cacheUsers is held by every init that uses a provider cache, and alone by one that cannot share it.
var cacheUsers sync.RWMutex

func (s *step) initWithCache(ctx context.Context, cli tofu.CLI, w *workdir, settings string) error {
	release, err := s.release(ctx, cli)
	if err != nil {
		return err
	}
	// With no lock file to check the cached copy against, it would be written over while another unit runs it.
	if !release.LocksProviderCache() && !exists(filepath.Join(cli.Dir, lockFile)) {
		return cli.Init(ctx, settings)
	}
	cli.Defaults = append(cli.Defaults, "TF_PLUGIN_CACHE_DIR="+s.ProviderCache)
	err = shareCache(ctx, s.ProviderCache, release, func() error {
		if err := cli.Init(ctx, settings); err != nil {
			return err
		}
		return linkPastCache(filepath.Join(cli.Dir, tofu.DataDir, "providers"), s.ProviderCache)
	})
	return errors.Join(err, s.writeIn(w, initRequired))
}

// shareCache runs an init beside the others where the program allows it, and otherwise alone.
func shareCache(ctx context.Context, cache string, release tofu.Release, runInit func() error) (err error) {
	if release.LocksProviderCache() {
		cacheUsers.RLock()
		err = runInit()
		cacheUsers.RUnlock()
		if err == nil || ctx.Err() != nil {
			return err
		}
	}
	cacheUsers.Lock()
	defer cacheUsers.Unlock()
	// An init without a lock file replaces the cache's link to an unpacked mirror, which OpenTofu reads unlocked.
	// Only such a link earns a second try, and only now is it sure to be in place.
	if err != nil && len(linkedProviders(cache)) == 0 {
		return err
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
		if err == nil && mirrored != cached {
			err = errors.Join(os.Remove(link), os.Symlink(mirrored, link))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// linkedProviders returns those of the HOST/NAMESPACE/TYPE/VERSION/PLATFORM entries in dir that are links.
func linkedProviders(dir string) []string {
	names, _ := fs.Glob(os.DirFS(dir), "*/*/*/*/*")
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return slices.DeleteFunc(names, func(entry string) bool {
		_, err := os.Readlink(entry)
		return err != nil
	})
}
