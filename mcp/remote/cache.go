package remote

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mcpenv/mcpenv/internal/pod"
)

// Checkouts that no call uses are deleted while the cache is over either bound.
const (
	maxCachedBytes     = 1 << 30
	maxCachedCheckouts = 32
)

// cache keeps checkouts by their content. None is changed once it is made, so calls can share it.
type cache struct {
	dir      string
	maxBytes int64
	// building is a mutex that can be waited for with a context. Checkouts are made
	// one at a time, so that the cache cannot pass its bound by many at once.
	building chan struct{}

	mu sync.Mutex
	// checkouts are in the order of their last use.
	checkouts []*checkout
}

// checkout stays on disk for as long as it is held.
type checkout struct {
	*pod.Checkout
	cache    *cache
	key, dir string
	bytes    int64
	holders  int
	values   values
}

// newCache deletes what an earlier container of the pod left in dir.
func newCache(dir string, maxBytes int64) *cache {
	_ = os.RemoveAll(dir)
	return &cache{dir: dir, maxBytes: maxBytes, building: make(chan struct{}, 1)}
}

// get returns the checkout with the key, which build makes in an empty directory if there is none.
// The caller must release it.
func (c *cache) get(ctx context.Context, key string, build func(dir string) (*pod.Checkout, error)) (_ *checkout, err error) {
	if found := c.find(key); found != nil {
		return found, nil
	}
	select {
	case c.building <- struct{}{}:
		defer func() { <-c.building }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if found := c.find(key); found != nil {
		return found, nil
	}
	made := &checkout{cache: c, key: key, holders: 1}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return nil, err
	}
	if made.dir, err = os.MkdirTemp(c.dir, ""); err != nil {
		return nil, err
	}
	if made.Checkout, err = build(made.dir); err != nil {
		_ = os.RemoveAll(made.dir)
		return nil, err
	}
	made.bytes = diskUsage(made.dir)
	c.update(func() { c.checkouts = append(c.checkouts, made) })
	return made, nil
}

func (c *cache) find(key string) *checkout {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.checkouts, func(other *checkout) bool { return other.key == key })
	if i < 0 {
		return nil
	}
	found := c.checkouts[i]
	found.holders++
	c.checkouts = append(slices.Delete(c.checkouts, i, i+1), found)
	return found
}

// full reports whether the checkouts in use alone pass a bound.
// However large the repository, there is room for the tip and one more.
func (c *cache) full() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.checkouts) > 1 && c.overBounds()
}

func (c *cache) overBounds() bool {
	var bytes int64
	for _, kept := range c.checkouts {
		bytes += kept.bytes
	}
	return bytes > c.maxBytes || len(c.checkouts) > maxCachedCheckouts
}

func (c *checkout) hold() { c.cache.update(func() { c.holders++ }) }

func (c *checkout) release() { c.cache.update(func() { c.holders-- }) }

// update makes a change, and then deletes the checkouts unused for longest until the cache is within its bounds.
func (c *cache) update(change func()) {
	c.mu.Lock()
	change()
	var evicted []*checkout
	for c.overBounds() {
		i := slices.IndexFunc(c.checkouts, func(other *checkout) bool { return other.holders == 0 })
		if i < 0 {
			break
		}
		evicted = append(evicted, c.checkouts[i])
		c.checkouts = slices.Delete(c.checkouts, i, i+1)
	}
	c.mu.Unlock()
	for _, old := range evicted {
		_ = os.RemoveAll(old.dir)
	}
}

// diskUsage counts in whole blocks, since most of a repository's files are smaller than one.
func diskUsage(dir string) (bytes int64) {
	const block = 4 << 10
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			bytes += (info.Size()/block + 1) * block
		}
		return err
	})
	return bytes
}
