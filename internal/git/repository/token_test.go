package repository

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// bearerToken holds the word that wantError refuses in any message.
const bearerToken = "s3cret-t0ken"

func withToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+bearerToken {
			w.Header().Set("WWW-Authenticate", `Bearer realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// traceGit returns the file that gets the arguments of git and of all that it starts.
func traceGit(t *testing.T) string {
	bin := t.TempDir()
	trace := filepath.Join(bin, "trace")
	write(t, filepath.Join(bin, "git"), fmt.Sprintf("#!/bin/sh\nGIT_TRACE=%s exec %s \"$@\"", trace, must(exec.LookPath("git"))))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	return trace
}

func TestABearerTokenLogsInAndShowsNowhere(t *testing.T) {
	u := newUpstream(t)
	tip := u.commit("1")
	httpURL := serveHTTP(t, withToken(u.handler()))
	httpsURL, ca := serveHTTPS(t, withToken(u.handler()))
	passwordURL := serveHTTP(t, withLogin(u.handler()))
	echoURL := serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "got "+r.Header.Get("Authorization"), http.StatusInternalServerError)
	}))
	var redirected atomic.Bool
	elsewhere := serveHTTP(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { redirected.Store(true) }))
	movedURL := serveHTTP(t, http.RedirectHandler(elsewhere+"/info/refs?service=git-upload-pack", http.StatusMovedPermanently))
	trace := traceGit(t)

	for name, c := range map[string]struct {
		url      string
		secret   keys
		want     Reason
		mentions string
	}{
		"a token logs in":           {url: httpURL, secret: keys{"bearerToken": bearerToken}},
		"an editor's token logs in": {url: httpURL, secret: keys{"bearerToken": "\ufeff" + bearerToken + " \r\n"}},
		"with a private CA":         {url: httpsURL, secret: keys{"bearerToken": bearerToken, "ca.crt": ca}},
		"a password comes first":    {url: passwordURL, secret: keys{"username": "reader", "password": password, "bearerToken": bearerToken}},
		"a wrong token":             {httpURL, keys{"bearerToken": "s3cret-other"}, ReasonSourceAuthFailed, `key "bearerToken" of Secret "infra-git"`},
		"a host that takes none":    {passwordURL, keys{"bearerToken": bearerToken}, ReasonSourceAuthFailed, `"username" and "password"`},
		"a second header":           {httpURL, keys{"bearerToken": bearerToken + "\nX-Other: 1"}, ReasonSourceSecretInvalid, "white space"},
		"a server that echoes it":   {echoURL, keys{"bearerToken": bearerToken}, ReasonSourceUnreachable, "got Bearer ***"},
		"a redirect":                {movedURL, keys{"bearerToken": bearerToken}, ReasonSourceUnreachable, "redirects"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := fetch(t, Git{URL: c.url, Ref: "main", SecretName: "infra-git", SecretDir: mount(t, c.secret)})
			if c.want != "" {
				wantError(t, err, c.want, c.mentions)
			} else if err != nil || got != tip {
				t.Fatalf("got %q, %v; want %s", got, err, tip)
			}
		})
	}
	if redirected.Load() {
		t.Error("the token went to another server")
	}
	arguments := mcptest.Read(t, trace)
	mcptest.Says(t, arguments, "remote-http")
	mcptest.Omits(t, arguments, "s3cret")
}

func TestTheSecretsCAOutranksThePods(t *testing.T) {
	u := newUpstream(t)
	u.commit("1")
	url, ca := serveHTTPS(t, u.handler())
	t.Setenv("GIT_SSL_CAINFO", os.DevNull)
	if _, err := fetch(t, Git{URL: url, Ref: "main", SecretName: "infra-git", SecretDir: mount(t, keys{"ca.crt": ca})}); err != nil {
		t.Error(err)
	}
}
