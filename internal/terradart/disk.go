package terradart

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
)

const (
	maxFileBytes  = 16 << 20
	maxTotalBytes = 256 << 20
	// maxFiles counts the files that are read and the directories that are listed.
	maxFiles = 20_000
)

// disk reads within the limits and, if root is set, only under it.
type disk struct {
	root         string
	projectOnly  bool
	files, bytes int
}

// resolve returns a path without its symbolic links.
func (d *disk) resolve(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		resolved = path
	}
	relative, _ := filepath.Rel(d.root, resolved)
	if d.root != "" && !filepath.IsLocal(relative) {
		return "", fmt.Errorf("%s leads outside %s; fetched TerraDart packages must hold all their files", path, d.root)
	}
	return resolved, err
}

// open opens a directory or a regular file. Anything else could block.
func (d *disk) open(path string) (*os.File, error) {
	d.files++
	if d.files > maxFiles {
		return nil, fmt.Errorf("more than %d files and directories to read; name the directory that holds the TerraDart packages", maxFiles)
	}
	resolved, err := d.resolve(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(resolved)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(resolved)
}

func (d *disk) read(path string) ([]byte, error) {
	file, err := d.open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
	}
	d.bytes += len(content)
	if d.bytes > maxTotalBytes {
		return nil, fmt.Errorf("the TerraDart packages are larger than %d MiB; name fewer", maxTotalBytes>>20)
	}
	return content, err
}

func (d *disk) list(path string) ([]os.DirEntry, error) {
	dir, err := d.open(path)
	if err != nil {
		return nil, err
	}
	_ = dir.Close()
	return os.ReadDir(dir.Name())
}
