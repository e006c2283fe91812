package repository

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/sourcetest"

	"golang.org/x/crypto/ssh"
)

type keys = map[string]string

func TestLogin(t *testing.T) {
	u := newUpstream(t)
	tip := u.commit("1")
	httpURL := serveHTTP(t, withLogin(u.handler()))
	httpsURL, ca := serveHTTPS(t, withLogin(u.handler()))
	publicURL, _ := serveHTTPS(t, u.handler())
	host, user, stranger := sourcetest.NewKey(t), sourcetest.NewKey(t), sourcetest.NewKey(t)
	address := sourcetest.SSH(t, filepath.Dir(u.dir), host, map[string]sourcetest.Key{"/": user})
	sshURL, knownHosts := "ssh://git@"+address+"/infra.git", host.KnownHosts(address)
	locked := string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(must(ssh.ParseRawPrivateKey([]byte(user.Identity))), "", []byte("x")))))
	edited := func(text string) string { return "\ufeff" + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\r\n") }

	for name, c := range map[string]struct {
		url      string
		secret   keys // nil: the source names no Secret
		want     Reason
		mentions string
	}{
		"a password logs in":             {url: httpURL, secret: keys{"username": "reader", "password": password}},
		"trailing newlines are dropped":  {url: httpURL, secret: keys{"username": "reader\n", "password": password + "\r\n"}},
		"a private CA is trusted":        {url: httpsURL, secret: keys{"username": "reader", "password": password, "ca.crt": ca}},
		"a CA alone is a Secret":         {url: publicURL, secret: keys{"ca.crt": edited(ca)}},
		"an SSH key logs in":             {url: sshURL, secret: keys{"identity": user.Identity, "known_hosts": knownHosts}},
		"an editor's SSH files log in":   {url: sshURL, secret: keys{"identity": edited(user.Identity), "known_hosts": edited(knownHosts)}},
		"no Secret for a private server": {httpURL, nil, ReasonSourceAuthFailed, "secretRef"},
		"no Secret for SSH":              {sshURL, nil, ReasonSourceSecretInvalid, "secretRef"},
		"a missing Secret":               {httpURL, keys{}, ReasonSourceSecretInvalid, `Secret "infra-git" is missing`},
		"no password":                    {httpURL, keys{"username": "reader", "password": "\n"}, ReasonSourceSecretInvalid, `no key "password"`},
		"no username":                    {httpsURL, keys{"password": password, "ca.crt": ca}, ReasonSourceSecretInvalid, `no key "username"`},
		"a wrong password":               {httpURL, keys{"username": "reader", "password": "s3cret"}, ReasonSourceAuthFailed, `Secret "infra-git"`},
		"an unknown CA":                  {httpsURL, keys{"username": "reader", "password": password}, ReasonSourceUnreachable, `"ca.crt"`},
		"a CA that is no certificate":    {publicURL, keys{"ca.crt": "text"}, ReasonSourceSecretInvalid, `"ca.crt"`},
		"no known_hosts":                 {sshURL, keys{"identity": user.Identity}, ReasonSourceSecretInvalid, `no key "known_hosts"`},
		"a key with a passphrase":        {sshURL, keys{"identity": locked, "known_hosts": knownHosts}, ReasonSourceSecretInvalid, "passphrase"},
		"a stranger's SSH key":           {sshURL, keys{"identity": stranger.Identity, "known_hosts": knownHosts}, ReasonSourceAuthFailed, `"identity"`},
		"a changed host key":             {sshURL, keys{"identity": user.Identity, "known_hosts": stranger.KnownHosts(address)}, ReasonSourceAuthFailed, `"known_hosts"`},
		"an unknown host":                {sshURL, keys{"identity": user.Identity, "known_hosts": host.KnownHosts("git.example.com:22")}, ReasonSourceAuthFailed, `"known_hosts"`},
	} {
		t.Run(name, func(t *testing.T) {
			g := Git{URL: c.url, Ref: "main"}
			if c.secret != nil {
				g.SecretName, g.SecretDir = "infra-git", mount(t, c.secret)
			}
			got, err := fetch(t, g)
			if c.want != "" {
				wantError(t, err, c.want, c.mentions)
			} else if err != nil || got != tip {
				t.Fatalf("got %q, %v; want %s", got, err, tip)
			}
		})
	}
}

func TestASecretIsReadAtEachFetchAndLeftNowhere(t *testing.T) {
	u := newUpstream(t)
	u.commit("1")
	url, ca := serveHTTPS(t, withLogin(u.handler()))
	secret, dir, temp := t.TempDir(), t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temp)
	repo := must(Open(dir, Git{URL: url, Ref: "main", SecretName: "infra-git", SecretDir: secret}))
	_, err := repo.Fetch(t.Context())
	wantError(t, err, ReasonSourceSecretInvalid)

	for key, value := range (keys{"username": "reader", "password": password, "ca.crt": ca}) {
		write(t, filepath.Join(secret, key), value)
	}
	if err := repo.Checkout(t.Context(), must(repo.Fetch(t.Context())), filepath.Join(dir, "checkout")); err != nil {
		t.Fatal(err)
	}
	if left := must(os.ReadDir(temp)); len(left) > 0 {
		t.Errorf("temporary files are left: %v", left)
	}
	token := base64.StdEncoding.EncodeToString([]byte("reader:" + password))
	err = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if text := string(must(os.ReadFile(file))); strings.Contains(text, "s3cret") || strings.Contains(text, token) {
				t.Errorf("%s holds the password", file)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func withPassword(t *testing.T, url string) Git {
	return Git{URL: url, Ref: "main", SecretName: "infra-git", SecretDir: mount(t, keys{"username": "reader", "password": password})}
}

func TestOnlyAnAnonymousFetchFollowsARedirect(t *testing.T) {
	u := newUpstream(t)
	u.commit("1")
	var reached atomic.Bool
	elsewhere := serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reached.Store(true)
		u.handler().ServeHTTP(w, r)
	}))
	url := serveHTTP(t, http.RedirectHandler(elsewhere+"/info/refs?service=git-upload-pack", http.StatusMovedPermanently))

	_, err := fetch(t, withPassword(t, url))
	wantError(t, err, ReasonSourceUnreachable, url, "redirects")
	if reached.Load() {
		t.Error("a fetch with credentials reached another server")
	}
	if _, err := fetch(t, Git{URL: url, Ref: "main"}); err != nil {
		t.Error(err)
	}
}

func TestWhatAServerEchoesIsMaskedAndCut(t *testing.T) {
	url := serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, given, _ := r.BasicAuth()
		http.Error(w, fmt.Sprintf("got %s\n\x1b[2Jin %s %s", given, r.Header.Get("Authorization"), strings.Repeat("x", 5000)), http.StatusInternalServerError)
	}))
	_, err := fetch(t, withPassword(t, url))
	wantError(t, err, ReasonSourceUnreachable, "got ***", "Basic ***")
	if len(err.Error()) > 600 {
		t.Errorf("the message has %d bytes", len(err.Error()))
	}
}

func TestTheUsersGitConfigurationIsIgnored(t *testing.T) {
	u := newUpstream(t)
	u.commit("1")
	url := serveHTTP(t, u.handler())
	home := t.TempDir()
	write(t, filepath.Join(home, ".gitconfig"), fmt.Sprintf("[url %q]\ninsteadOf = %s\n", url+"/other", url))
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, ".gitconfig"))
	if _, err := fetch(t, Git{URL: url, Ref: "main"}); err != nil {
		t.Error(err)
	}
}
