package download

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// Subdir returns the directory that the part after // names in a download. It
// may be a glob that matches once: archives often hold one directory of any name.
func Subdir(top, pattern string) (string, error) {
	matches, err := fs.Glob(os.DirFS(top), pattern)
	if err != nil || len(matches) != 1 {
		return "", fmt.Errorf("the part after // (%s) names %d directories of the source, and must name one", pattern, len(matches))
	}
	dir, err := filepath.EvalSymlinks(filepath.Join(top, matches[0]))
	if err != nil || !capability.Within(top, dir) {
		return "", escapes(matches[0])
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the part after // (%s) is not a directory", pattern)
	}
	return dir, nil
}

func escapes(name string) error {
	return fmt.Errorf("the symlink %s escapes the source; replace it with a file", name)
}

// File is a regular file of a download.
type File struct {
	// Path is absolute and free of symlinks.
	Path string
	fs.FileInfo
}

// Files lists what lies under dir, a directory of the download top, by slash
// path within dir. It follows symlinks, but not those that dangle or loop.
// One that escapes top is refused if it lies under needed, a path within dir, and left out elsewhere.
func Files(top, dir, needed string) (map[string]File, error) {
	l := &listing{top: top, needed: needed, files: map[string]File{}}
	return l.files, l.visit(".", dir, nil)
}

// listing is one call of Files.
type listing struct {
	top, needed string
	files       map[string]File
	// visited and bytes count each way to a file, since links can multiply a small download.
	visited int
	bytes   int64
}

// visit lists the file or directory that is reached as name, through the directories above.
func (l *listing) visit(name, file string, above []string) error {
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		file, err = l.follow(name, file, above)
		if err != nil || file == "" {
			return err
		}
		info, err = os.Lstat(file)
		if err != nil {
			return err
		}
	}
	l.visited++
	l.bytes += info.Size()
	if l.visited > maxFiles || l.bytes > maxBytes {
		return errTooLarge
	}
	if !info.IsDir() {
		l.files[name] = File{file, info}
		return nil
	}
	entries, err := os.ReadDir(file)
	if err != nil {
		return err
	}
	above = append(above, file)
	for _, entry := range entries {
		child := entry.Name()
		if child == ".git" {
			continue
		}
		if err := l.visit(path.Join(name, child), filepath.Join(file, child), above); err != nil {
			return err
		}
	}
	return nil
}

// follow returns where a symlink leads, or "" if it is to be left out.
func (l *listing) follow(name, link string, above []string) (string, error) {
	target, err := resolve(l.top, link)
	if err != nil && capability.Within(l.needed, name) {
		return "", escapes(name)
	}
	loops := slices.ContainsFunc(above, func(parent string) bool { return capability.Within(target, parent) })
	if loops {
		return "", nil
	}
	return target, nil
}

// resolve returns where a symlink leads, or "" if it dangles. The error for one
// that escapes top does not depend on what exists outside.
func resolve(top, link string) (string, error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return "", err
	}
	defer root.Close()
	_, err = root.Stat(link[len(top)+1:])
	if os.IsNotExist(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(link)
}
