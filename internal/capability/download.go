package capability

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// AskDownload has the helper fetch a source.
const AskDownload Question = "source"

// Download is a source that the helper fetches: any but git.
type Download struct {
	// Kind is http, https, tfr, pub, oci, s3 or gcs.
	Kind string
	URL  string
	// Dir receives the files. TempDir exists, and may be used meanwhile.
	Dir, TempDir string
	// MaxFiles and MaxBytes bound what an archive unpacks to.
	MaxFiles int
	MaxBytes int64

	// The gate fills in the rest.
	Logins          Logins
	DefaultRegistry string
	LoginRemedy     string
}

// Download fills d.Dir, or else returns the address that the server names
// instead. The caller sets the deadline, and judges that address anew.
func (g *Gate) Download(ctx context.Context, d Download) (location string, err error) {
	if err := g.Require(HTTP, "downloading a source"); err != nil {
		return "", err
	}
	if err := g.Authenticate(ctx); err != nil {
		return "", err
	}
	d.Logins, d.DefaultRegistry, d.LoginRemedy = g.opts.Logins, "registry.opentofu.org", g.LoginRemedy()
	if strings.HasPrefix(filepath.Base(g.opts.Program), "terraform") {
		d.DefaultRegistry = "registry.terraform.io"
	}
	answer, err := g.runHelperUntilDone(ctx, HelperRequest{Ask: AskDownload, Download: &d})
	for _, secret := range answer.Secrets {
		g.ConcealFrom("the credentials for a download", secret)
	}
	if err == nil && answer.Failure != "" {
		err = errors.New(g.Mask(answer.Failure))
	}
	return answer.Text, err
}

// scratch holds the directories that last as long as a gate.
type scratch struct {
	mu   sync.Mutex
	dirs []string
	// filled holds a *filledDir by key.
	filled sync.Map
}

type filledDir struct {
	mu          sync.Mutex
	dir, result string
	// failures are by the unit's credentials: another unit's may succeed.
	failures map[string]error
}

// TempDir returns a new private directory, free of symlinks, that Close removes.
func (g *Gate) TempDir() (string, error) {
	dir, err := os.MkdirTemp("", "mcpenv-source-")
	if err != nil {
		return "", err
	}
	g.scratch.mu.Lock()
	defer g.scratch.mu.Unlock()
	g.scratch.dirs = append(g.scratch.dirs, dir)
	return filepath.EvalSymlinks(dir)
}

// Once calls fill with a new TempDir, and gives later callers of the same key that directory and result.
func (g *Gate) Once(key string, fill func(dir string) (string, error)) (dir, result string, err error) {
	entry, _ := g.scratch.filled.LoadOrStore(key, &filledDir{failures: map[string]error{}})
	f, _ := entry.(*filledDir)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.dir != "" {
		return f.dir, f.result, nil
	}
	if err := f.failures[fmt.Sprint(g.provided())]; err != nil {
		return "", "", err
	}
	if dir, err = g.TempDir(); err == nil {
		result, err = fill(dir)
	}
	if err != nil {
		f.failures[fmt.Sprint(g.provided())] = err
		return "", "", errors.Join(err, os.RemoveAll(dir))
	}
	f.dir, f.result = dir, result
	return dir, result, nil
}

// ForgetFailures makes Once try again where it has failed.
func (g *Gate) ForgetFailures() {
	for _, entry := range g.scratch.filled.Range {
		f, _ := entry.(*filledDir)
		f.mu.Lock()
		clear(f.failures)
		f.mu.Unlock()
	}
}

// Close removes what was downloaded. The gate stays usable, and would download again.
func (g *Gate) Close() {
	g.scratch.mu.Lock()
	defer g.scratch.mu.Unlock()
	for _, dir := range g.scratch.dirs {
		_ = os.RemoveAll(dir)
	}
	g.scratch.dirs = nil
	g.scratch.filled.Clear()
}
