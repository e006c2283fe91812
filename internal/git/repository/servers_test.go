package repository

import (
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/git"
)

const password = `s3cret $(x) "'@:/`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, file, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o700)); err != nil {
		t.Fatal(err)
	}
}

// upstream is a real repository, served as /infra.git.
type upstream struct {
	t   *testing.T
	dir string
}

func newUpstream(t *testing.T) *upstream {
	u := &upstream{t: t, dir: filepath.Join(t.TempDir(), "infra.git")}
	write(t, filepath.Join(u.dir, "version"), "")
	u.git("init", "--initial-branch=main")
	return u
}

func (u *upstream) git(args ...string) string {
	u.t.Helper()
	out, err := git.Isolated(u.dir).Line(u.t.Context(), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	if err != nil {
		u.t.Fatal(err)
	}
	return out
}

// commit sets the file "version" on the current branch.
func (u *upstream) commit(version string) string {
	write(u.t, filepath.Join(u.dir, "version"), version)
	u.git("add", "--all")
	u.git("commit", "--message", version)
	return u.git("rev-parse", "HEAD")
}

func (u *upstream) handler() http.Handler {
	return &cgi.Handler{
		Path:   must(exec.LookPath("git")),
		Args:   []string{"http-backend"},
		Env:    []string{"GIT_PROJECT_ROOT=" + filepath.Dir(u.dir), "GIT_HTTP_EXPORT_ALL=1"},
		Stderr: io.Discard,
	}
}

func withLogin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); user != "reader" || given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func serveHTTP(t *testing.T, handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/infra.git"
}

func serveHTTPS(t *testing.T, handler http.Handler) (url, ca string) {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/infra.git", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

// mount lays a Secret out as the kubelet does.
func mount(t *testing.T, keys map[string]string) string {
	dir := t.TempDir()
	for key, value := range keys {
		file := filepath.Join(dir, "..data", key)
		write(t, file, value)
		if err := errors.Join(os.Chmod(file, 0o440), os.Symlink(file, filepath.Join(dir, key))); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func fetch(t *testing.T, g Git) (string, error) {
	repo, err := Open(t.TempDir(), g)
	if err != nil {
		return "", err
	}
	return repo.Fetch(t.Context())
}

func wantError(t *testing.T, err error, reason Reason, mentions ...string) {
	t.Helper()
	var got *Error
	if !errors.As(err, &got) || got.Reason != reason {
		t.Fatalf("got %#v, want reason %s", err, reason)
	}
	for _, text := range mentions {
		if !strings.Contains(got.Message, text) {
			t.Errorf("message %q does not mention %q", got.Message, text)
		}
	}
	if strings.ContainsAny(got.Message, "\r\n\x1b") || strings.Contains(got.Message, "s3cret") {
		t.Errorf("message %q holds a control character or the password", got.Message)
	}
}
