// Package scratch keeps the temporary directories of a tool call or a run, so that each source is downloaded once.
package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
)

// Cache holds directories until it is closed. Its zero value is empty, and it is safe for concurrent use.
type Cache struct {
	mu   sync.Mutex
	dirs []string
	// entries holds an *entry by key.
	entries sync.Map
}

// entry is what Fill keeps of a key. Package once will not do: it would remember a failure for every caller.
type entry struct {
	mu sync.Mutex
	// dir is "" until a caller has succeeded.
	dir, result string
	// failures are by the caller's credentials: another unit's may succeed.
	failures map[string]error
}

// TempDir returns a new private directory, free of symlinks, that Close removes.
func (c *Cache) TempDir() (string, error) {
	dir, err := os.MkdirTemp("", "mcpenv-source-")
	if err != nil {
		return "", err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dirs = append(c.dirs, dir)
	return filepath.EvalSymlinks(dir)
}

// Fill calls fill with a new TempDir, and gives later callers of the same key that directory and result.
// A failure goes only to later callers with the same credentials. Those are a function, since fill may obtain them.
func (c *Cache) Fill(key string, credentials func() string, fill func(dir string) (string, error)) (dir, result string, err error) {
	stored, _ := c.entries.LoadOrStore(key, &entry{failures: map[string]error{}})
	e := stored.(*entry)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.dir != "" {
		return e.dir, e.result, nil
	}
	if err := e.failures[credentials()]; err != nil {
		return "", "", err
	}
	dir, err = c.TempDir()
	if err == nil {
		result, err = fill(dir)
	}
	if err != nil {
		e.failures[credentials()] = err
		return "", "", errors.Join(err, os.RemoveAll(dir))
	}
	e.dir, e.result = dir, result
	return dir, result, nil
}

// ForgetFailures makes Fill try again where it has failed.
func (c *Cache) ForgetFailures() {
	for _, stored := range c.entries.Range {
		e := stored.(*entry)
		e.mu.Lock()
		clear(e.failures)
		e.mu.Unlock()
	}
}

// Close removes the directories. The cache stays usable, and would fill new ones.
func (c *Cache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, dir := range c.dirs {
		_ = os.RemoveAll(dir)
	}
	c.dirs = nil
	c.entries.Clear()
}
