package local

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpenv/mcpenv/runner"
)

// reading is what a run has seen of the files. They may be edited while it goes
// on, and a later round plans them as they are by then.
type reading struct {
	// began is when the latest planning began.
	began time.Time
	// lastEdit is the latest change to a file that the run has read.
	lastEdit time.Time
	files    map[string]fs.FileInfo
	// written holds the files that the run itself wrote, as it left them.
	written map[string]fs.FileInfo
}

// noteWritten keeps a file that a configuration generates from passing for an edit.
func (e *execution) noteWritten(path string) {
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	seen := &e.run.reading
	if seen.written == nil {
		seen.written = map[string]fs.FileInfo{}
	}
	seen.written[path] = info
	delete(seen.files, path)
}

// noteRead goes by the inode's change time: moving or unpacking a file keeps an old modification time.
func (e *execution) noteRead(path string) {
	if runner.Writes(path) {
		return
	}
	var inode unix.Stat_t
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || unix.Stat(path, &inode) != nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	seen := &e.run.reading
	if own := seen.written[path]; own != nil && os.SameFile(own, info) && own.ModTime().Equal(info.ModTime()) {
		return
	}
	if changed := time.Unix(inode.Ctim.Unix()); changed.After(seen.lastEdit) {
		seen.lastEdit = changed
	}
	if seen.files == nil {
		seen.files = map[string]fs.FileInfo{}
	}
	seen.files[path] = info
}

// noteRemovals counts it as an edit when a file that was read is gone, or its path leads to another.
func (e *execution) noteRemovals() {
	e.mu.Lock()
	defer e.mu.Unlock()
	seen := &e.run.reading
	for path, before := range seen.files {
		if now, err := os.Stat(path); err != nil || !os.SameFile(before, now) {
			seen.lastEdit = time.Now()
			delete(seen.files, path)
		}
	}
}
