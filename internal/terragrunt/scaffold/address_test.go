package scaffold

import (
	"strings"
	"testing"
)

// The hosts that have pages, and ssh, are not reached from the other tests.
func TestHowAnAddressIsShown(t *testing.T) {
	t.Parallel()
	for source, want := range map[string][2]string{
		"github.com/org/repo//a/b?ref=v1.0.0":               {"git::https://github.com/org/repo.git//a/b?ref=v1.0.0", "https://github.com/org/repo/tree/v1.0.0/a/b"},
		"git@gitlab.com:org/repo.git//a?ref=x/y&sshkey=key": {"git::https://gitlab.com/org/repo.git//a?ref=x/y", "https://gitlab.com/org/repo/-/tree/x/y/a"},
		"https://github.com/org/repo":                       {"git::https://github.com/org/repo.git", "https://github.com/org/repo/tree/HEAD"},
		"git::ssh://git:key@localhost:2222/repo.git":        {"git::https://localhost/repo.git", ""},
		"s3::https://localhost/b/k.zip?aws_access_key_id=k": {"s3::https://localhost/b/k.zip", ""},
	} {
		parsed, err := parseSource("/", source)
		a := publicAddress(parsed)
		if got := [2]string{a.withTransport(gitHTTPS, "").String(), a.page()}; err != nil || got != want || strings.Contains(a.String(), "key") {
			t.Errorf("%s: got %s as %q, %v; want %q", source, a, got, err, want)
		}
	}
}
