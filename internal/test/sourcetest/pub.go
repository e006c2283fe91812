package sourcetest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing/fstest"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// DartPackages publishes each top directory of the files as a package of a pub repository at the server's URL.
func (s *Server) DartPackages(version string, files mcptest.Files) {
	s.t.Helper()
	packages := map[string]fstest.MapFS{}
	for path, content := range files {
		name, file, _ := strings.Cut(path, "/")
		if packages[name] == nil {
			packages[name] = fstest.MapFS{}
		}
		packages[name][file] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
	}
	for name, content := range packages {
		var archive bytes.Buffer
		compressed := gzip.NewWriter(&archive)
		packed := tar.NewWriter(compressed)
		if err := errors.Join(packed.AddFS(content), packed.Close(), compressed.Close()); err != nil {
			s.t.Fatal(err)
		}
		entry := fmt.Sprintf(`{"version": %q, "archive_url": %q, "archive_sha256": "%x"}`, version, s.Serve("/archives/"+name, archive.Bytes()), sha256.Sum256(archive.Bytes()))
		s.Serve("/api/packages/"+name, fmt.Appendf(nil, `{"name": %q, "latest": %s, "versions": [%[2]s]}`, name, entry))
	}
}
