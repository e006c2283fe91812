package mcptest

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// DependOnTree makes the go command run the test again after any change of the project.
// A test needs it if it learns of the source from another process, which the test cache does not see.
func DependOnTree(t testing.TB) {
	t.Helper()
	root := ProjectRoot(t)
	// The cache notes each directory that is listed, with the sizes and times of its files.
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
