package mcptest

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// TerraDart returns the files of the invented packages terradart_core and terradart_acme, version 0.28.1.
func TerraDart(t testing.TB) Files {
	t.Helper()
	dir, files := filepath.Join(ProjectRoot(t), "internal/terradart/testdata/packages"), Files{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = Read(t, dir, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
