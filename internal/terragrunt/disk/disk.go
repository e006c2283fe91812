// Package disk answers an evaluator's questions about the file system. It asks each only
// once in a call, and can tell in a later call whether the answers that a result rests on still hold.
package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// settling is how long after a change a file's times may fail to show the next. Some file systems count in seconds.
const settling = 2 * time.Second

type topic uint8

const (
	ofType topic = iota
	ofLinks
	ofVersion
)

type question struct {
	topic topic
	path  string
}

// fact is an answer about one path.
type fact struct {
	question
	answer
	err error
}

type answer struct {
	absent   bool
	mode     fs.FileMode
	resolved string
	version  version
}

// version changes with a file's content. No program can set the change time back.
type version struct {
	inode   uint64
	size    int64
	changed int64
}

// Snapshot keeps the answers. A nil one keeps none.
type Snapshot struct {
	mu       sync.RWMutex
	facts    map[question]*fact
	listings map[string][]fs.DirEntry
}

// NewSnapshot returns an empty one.
func NewSnapshot() *Snapshot {
	return &Snapshot{facts: map[question]*fact{}, listings: map[string][]fs.DirEntry{}}
}

// Forget is for after something may have written to the disk.
func (s *Snapshot) Forget() {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		clear(s.facts)
		clear(s.listings)
	}
}

// ReadDir is os.ReadDir. The listing then answers for the names in it, and for those that are not.
func (s *Snapshot) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if s != nil && err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.listings[dir] = entries
	}
	return entries, err
}

// Type returns the type bits of what the path leads to.
func (s *Snapshot) Type(path string, log *Log) (fs.FileMode, error) {
	f := log.add(s.ask(question{ofType, path}))
	return f.mode, f.err
}

// Resolve follows the symlinks in as much of the path as exists.
func (s *Snapshot) Resolve(path string, log *Log) string {
	return log.add(s.ask(question{ofLinks, path})).resolved
}

// WillRead makes the log rest on a file's content. Call it before the file is read.
func (s *Snapshot) WillRead(path string, log *Log) {
	if log == nil {
		return
	}
	f := log.add(s.ask(question{ofVersion, path}))
	changed := time.Unix(0, f.version.changed)
	if time.Since(changed) < settling {
		log.Spoil()
	}
}

func (s *Snapshot) ask(q question) *fact {
	if s == nil {
		return s.find(q)
	}
	s.mu.RLock()
	f := s.facts[q]
	s.mu.RUnlock()
	if f != nil {
		return f
	}
	f = s.find(q)
	s.mu.Lock()
	defer s.mu.Unlock()
	// The first answer stands: a file may have been read on the strength of it.
	if first := s.facts[q]; first != nil {
		return first
	}
	s.facts[q] = f
	return f
}

func (s *Snapshot) find(q question) *fact {
	f := &fact{question: q}
	switch q.topic {
	case ofType:
		f.mode, f.err = s.typeOf(q.path)
	case ofLinks:
		f.resolved = s.resolve(q.path)
	case ofVersion:
		var inode unix.Stat_t
		f.err = unix.Stat(q.path, &inode)
		f.version = version{inode.Ino, inode.Size, inode.Ctim.Nano()}
	}
	f.absent = f.err != nil
	return f
}

func (s *Snapshot) typeOf(path string) (fs.FileMode, error) {
	entry, known := s.listed(path)
	switch {
	case known && entry == nil:
		return 0, &fs.PathError{Op: "stat", Path: path, Err: unix.ENOENT}
	case known:
		return entry.Type(), nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Mode().Type(), nil
}

func (s *Snapshot) resolve(path string) string {
	parent, name := filepath.Dir(path), filepath.Base(path)
	if _, known := s.listed(path); !known {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
	}
	if parent == path {
		return path
	}
	if resolved := s.Resolve(parent, nil); resolved != parent {
		return filepath.Join(resolved, name)
	}
	return filepath.Clean(path)
}

// listed returns the path's entry in a listing, or nil if it has none. A listing does not know
// where a symlink leads, nor whether the file system tells two spellings of a name apart.
func (s *Snapshot) listed(path string) (entry fs.DirEntry, known bool) {
	dir, name := filepath.Split(path)
	if s == nil || name == "" || name == "." || name == ".." {
		return nil, false
	}
	s.mu.RLock()
	entries, isListed := s.listings[strings.TrimSuffix(dir, string(filepath.Separator))]
	s.mu.RUnlock()
	i, found := slices.BinarySearchFunc(entries, name, func(e fs.DirEntry, name string) int {
		return strings.Compare(e.Name(), name)
	})
	if found {
		isLink := entries[i].Type()&fs.ModeSymlink != 0
		return entries[i], !isLink
	}
	if !isListed || !isASCII(name) {
		return nil, false
	}
	inOtherCase := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), name) })
	return nil, !inOtherCase
}

func isASCII(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r > 127 })
}
