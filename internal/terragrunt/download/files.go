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
	files, visited, bytes := map[string]File{}, 0, int64(0)
	var visit func(name, file string, above []string) error
	visit = func(name, file string, above []string) error {
		info, err := os.Lstat(file)
		if err == nil && info.Mode()&fs.ModeSymlink != 0 {
			if file, err = resolve(top, file); err != nil && capability.Within(needed, name) {
				return escapes(name)
			}
			if file == "" || slices.ContainsFunc(above, func(parent string) bool { return capability.Within(file, parent) }) {
				return nil
			}
			info, err = os.Lstat(file)
		}
		if err != nil {
			return err
		}
		// Links can multiply a small download.
		if visited, bytes = visited+1, bytes+info.Size(); visited > maxFiles || bytes > maxBytes {
			return errTooLarge
		}
		if !info.IsDir() {
			files[name] = File{file, info}
			return nil
		}
		entries, err := os.ReadDir(file)
		for i := 0; i < len(entries) && err == nil; i++ {
			if child := entries[i].Name(); child != ".git" {
				err = visit(path.Join(name, child), filepath.Join(file, child), append(above, file))
			}
		}
		return err
	}
	return files, visit(".", dir, nil)
}

// resolve returns where a symlink leads, or "" if it dangles. The error for one
// that escapes top does not depend on what exists outside.
func resolve(top, link string) (string, error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if _, err := root.Stat(link[len(top)+1:]); os.IsNotExist(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(link)
}
