package repository

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
)

// remote runs the git commands that reach the source's host.
type remote struct {
	source Git
	// env carries the credentials to git.
	env []string
	// secrets are masked in what git prints, because a server can echo them.
	secrets []string
	// tempDir holds the files that git and ssh read credentials from.
	tempDir string
}

func (r *remote) close() { _ = os.RemoveAll(r.tempDir) }

// git is the package's git with credentials, and with failures explained as an *Error.
func (r *remote) git(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := git(ctx, dir, r.env, args...)
	var failed *gitError
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "", fail(ReasonSourceUnreachable,
			"%s did not answer in time; check the URL and that the network lets this pod reach it", r.source.URL)
	case errors.As(err, &failed):
		return "", r.explain(string(failed.exit.Stderr))
	}
	return out, err
}

// explain sorts a failure by its text, since git exits with 128 for all of them.
func (r *remote) explain(stderr string) error {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(stderr, phrase) })
	}
	url, secret := r.source.URL, r.source.SecretName
	refused := says("could not read Username", "Authentication failed", "returned error: 401", "returned error: 403",
		"Permission denied (")
	switch {
	case says("Host key verification failed"):
		return fail(ReasonSourceAuthFailed,
			`the host key of %s is not the one in key "known_hosts" of Secret %q; check the host's key and add it there`, url, secret)
	case refused && secret == "":
		return fail(ReasonSourceAuthFailed,
			`%s asks for credentials; name a Secret with the keys "username" and "password" in the source's secretRef`, url)
	case refused && r.source.overSSH():
		return fail(ReasonSourceAuthFailed,
			`%s refused key "identity" of Secret %q; check the URL's user, and let that key read the repository`, url, secret)
	case refused:
		return fail(ReasonSourceAuthFailed,
			`%s refused Secret %q; set its keys "username" and "password" to a login that can read the repository`, url, secret)
	case says("couldn't find remote ref", "not our ref", "unadvertised object"):
		return refNotFound(r.source)
	}

	next := "check the URL, and that the network and the credentials let this pod read it"
	switch {
	case says("returned error: 30"):
		next = "it redirects, and credentials follow no redirect, so use the URL that it points to"
	case says("certificate"):
		next = `if its CA is private, add that as key "ca.crt" of the source's Secret`
	}
	for _, value := range r.secrets {
		stderr = strings.ReplaceAll(stderr, value, "***")
	}
	return fail(ReasonSourceUnreachable, "cannot fetch %s (%s); %s", url, oneLine(stderr), next)
}

func refNotFound(g Git) error {
	return fail(ReasonRefNotFound, "%s has no ref %q; push it, or name another branch, tag or full commit", g.URL, g.Ref)
}
