package estate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

const maxUnitFiles = 50_000

// unitFiles lists the files on disk under top that may make a unit or a stack. It follows no linked directory.
func unitFiles(ctx context.Context, ev *terragrunt.Evaluator, top string) ([]string, error) {
	var mu sync.Mutex
	var files []string
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var visit func(dir string) error
	visit = func(dir string) error {
		entries, err := ev.ListDisk(dir)
		// A stack above may generate the top.
		if err != nil && (dir != top || !errors.Is(err, fs.ErrNotExist)) {
			return fmt.Errorf("look for units: %w", err)
		}
		for _, entry := range entries {
			switch name, path := entry.Name(), filepath.Join(dir, entry.Name()); {
			case !entry.IsDir() && ev.MayMakeUnit(name):
				mu.Lock()
				files = append(files, path)
				count := len(files)
				mu.Unlock()
				if count > maxUnitFiles {
					return fmt.Errorf("the limit is %d files that make units and stacks under one directory; give a narrower working_dir", maxUnitFiles)
				}
			case !entry.IsDir() || name == ".git" || name == ".terraform" || name == terragrunt.CacheDir:
			case !group.TryGo(func() error { return visit(path) }):
				if err := visit(path); err != nil {
					return err
				}
			}
		}
		return ctx.Err()
	}
	group.Go(func() error { return visit(top) })
	err := group.Wait()
	slices.Sort(files)
	return files, err
}
