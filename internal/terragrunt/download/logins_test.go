package download

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/git/secret"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/sourcetest"
)

const (
	password = `s3cret $(x) "'@:/`
	token    = "t0ken-of-the-registry"
)

// private is a module of each kind, behind logins whose prefixes overlap.
type private struct {
	*sourcetest.Server
	logins capability.Logins
	// sources are in Terragrunt's syntax.
	sources map[string]string
}

func newPrivate(t *testing.T) private {
	s, files := sourcetest.New(t), mcptest.Files{"main.tf": "locals {}"}
	for _, name := range []string{"team/m.git", "team-b/m.git", "team/special.git"} {
		s.Repository(name, files)
	}
	s.Package("team/m", "latest", sourcetest.PackageType, files)
	s.Module("ns/m/sys", false, map[string]string{"1.0.0": s.Serve("/public.zip", sourcetest.Zip(t, files))})
	host, team, others := sourcetest.NewKey(t), sourcetest.NewKey(t), sourcetest.NewKey(t)
	address := sourcetest.SSH(t, s.Repositories, host, map[string]sourcetest.Key{"/team/": team, "/team-b/": others})
	basic := func(url, user string) capability.Login {
		return capability.Login{URL: url, Username: user, Password: password, CA: s.CA}
	}
	p := private{Server: s, logins: capability.Logins{
		{URL: s.URL, Token: token, CA: s.CA},
		basic(s.URL+"/git", "others"),
		basic(s.URL+"/git/team/special", "special"),
		basic(s.URL+"/git/team/", "team"),
		basic("oci://"+s.Host+"/team", "puller"),
		{URL: "ssh://git@" + address, Identity: others.Identity, KnownHosts: host.KnownHosts(address)},
		{URL: "ssh://git@" + address + "/team", Identity: team.Identity, KnownHosts: host.KnownHosts(address)},
	}, sources: map[string]string{
		"team": "git::" + s.URL + "/git/team/m.git", "others": "git::" + s.URL + "/git/team-b/m.git", "special": "git::" + s.URL + "/git/team/special.git",
		"ssh_team": "git::ssh://git@" + address + "/team/m.git", "ssh_others": "git::ssh://git@" + address + "/team-b/m.git",
		"registry": "tfr://" + s.Host + "/ns/m/sys", "package": "oci://" + s.Host + "/team/m",
	}}
	for prefix, login := range map[string]int{"/api/": 0, "/git/team-b/": 1, "/git/team/special.git/": 2, "/git/team/m.git/": 3, "/v2/": 4} {
		s.Require(prefix, p.logins[login].Authorization())
	}
	return p
}

func TestTheLongestPrefixGivesTheLogin(t *testing.T) {
	t.Parallel()
	p := newPrivate(t)
	with, without := newGate(t, p.logins...), newGate(t, trust(p.Server))
	for _, source := range p.sources {
		expect(t, with, map[string]string{source: "main.tf=locals {}"})
		expect(t, without, map[string]string{source: `error: spec.credentials of McpEnvironment "staging"`})
	}
}

func TestLoginsReachNestedModules(t *testing.T) {
	t.Parallel()
	mcptest.Need(t, "tofu")
	p := newPrivate(t)
	var calls strings.Builder
	for name, source := range p.sources {
		fmt.Fprintf(&calls, "module %q { source = %q }\n", name, strings.TrimPrefix(source, "tfr://"))
	}
	for _, logins := range []capability.Logins{p.logins, {trust(p.Server)}} {
		gate, dir := newGate(t, logins...), mcptest.Write(t, t.TempDir(), mcptest.Files{"main.tf": calls.String()})
		variables, err := InitVariables(gate)
		if err != nil {
			t.Fatal(err)
		}
		cmd := exec.CommandContext(t.Context(), "tofu", "init", "-no-color")
		cmd.Dir, cmd.Env = dir, slices.Concat(gate.Environ(), variables, []string{"CHECKPOINT_DISABLE=1"})
		out, err := cmd.CombinedOutput()
		installed, _ := filepath.Glob(filepath.Join(dir, ".terraform/modules/*/main.tf"))
		if admitted := len(logins) > 1; admitted != (err == nil) || admitted != (len(installed) == len(p.sources)) || !admitted && len(installed) > 0 {
			t.Errorf("with %d logins, init installed %q: %v\n%s", len(logins), installed, err, out)
		}
		if leaks, err := exec.CommandContext(t.Context(), "grep", "-rlF", "-e", "s3cret", "-e", token, "-e", "Authorization", dir).Output(); len(leaks) > 0 {
			t.Errorf("init stored a login in %s (%v)", leaks, err)
		}
	}
}

func TestUnknownServersAreRefused(t *testing.T) {
	t.Parallel()
	s, host, user := sourcetest.New(t), sourcetest.NewKey(t), sourcetest.NewKey(t)
	s.Repository("m.git", mcptest.Files{"a": "1"})
	address := sourcetest.SSH(t, s.Repositories, host, map[string]sourcetest.Key{"/": user})
	gate := newGate(t,
		capability.Login{URL: "ssh://" + address, Identity: user.Identity, KnownHosts: sourcetest.NewKey(t).KnownHosts(address)},
		capability.Login{URL: s.URL + "/git/broken", Problem: `Secret "x" is missing`})
	expect(t, gate, map[string]string{
		"git::ssh://git@" + address + "/m.git": "error: Host key verification failed",
		"git::" + s.URL + "/git/m.git":         "error: certificate",
		s.URL + "/m.zip":                       "error: if its CA is private",
		"git::" + s.URL + "/git/broken/m.git":  `error: Secret "x" is missing`,
		s.URL + "/git/broken/m.zip":            `error: Secret "x" is missing`,
	})
}

func TestALoginGoesToNoOtherHost(t *testing.T) {
	t.Parallel()
	s, other := sourcetest.New(t), sourcetest.New(t)
	other.Repository("m.git", mcptest.Files{"a": "1"})
	s.Module("ns/m/sys", false, map[string]string{"1.0.0": other.Serve("/m.zip", sourcetest.Zip(t, mcptest.Files{"a": "1"}))})
	redirect(s, "/moved/", other.URL+"/")
	s.Mux.HandleFunc("/v2/m/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token"`, other.URL))
		w.WriteHeader(http.StatusUnauthorized)
	})
	gate := newGate(t, trust(other), capability.Login{URL: s.URL, Token: token, CA: s.CA},
		capability.Login{URL: "oci://" + s.Host, Username: "puller", Password: password, CA: s.CA})
	expect(t, gate, map[string]string{
		s.URL + "/moved/m.zip": "a=1", "tfr://" + s.Host + "/ns/m/sys": "a=1",
		"git::" + s.URL + "/moved/git/m.git": "error: 302", "oci://" + s.Host + "/m": "error: /token",
	})
	if sent := other.Requests("/"); !slices.Equal(sent, []string{"", "", ""}) || !slices.Contains(s.Requests("/moved/"), "Bearer "+token) {
		t.Errorf("the other host got the logins %q, and ours %q", sent, s.Requests("/moved/"))
	}
}

func TestAPasswordInAnAddressStaysOutOfArgumentsAndErrors(t *testing.T) {
	s := sourcetest.New(t)
	s.Repository("m.git", mcptest.Files{"a": "1"})
	s.Serve("/git/m.zip", sourcetest.Zip(t, mcptest.Files{"a": "1"}))
	s.Require("/git/", capability.Login{Username: "user", Password: password}.Authorization())
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	// The trace has the arguments of git and of all that it starts.
	bin := t.TempDir()
	if err := os.WriteFile(bin+"/git", fmt.Appendf(nil, "#!/bin/sh\nGIT_TRACE=%s/trace exec %s \"$@\"", bin, git), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))

	gate, at := newGate(t, trust(s)), "https://"+url.UserPassword("user", password).String()+"@"+s.Host
	expect(t, gate, map[string]string{"git::" + at + "/git/m.git": "a=1", at + "/git/m.zip": "a=1"})
	for _, source := range []string{"git::" + at + "/git/absent.git", at + "/git/absent.zip?signature=s3cret", at + "/git/absent", at + "/%zz"} {
		got := contents(t, gate, source)
		mcptest.Says(t, got, "error: ")
		mcptest.Omits(t, got, "s3cret")
	}
	trace := mcptest.Read(t, bin, "trace")
	mcptest.Says(t, trace, "remote-https")
	mcptest.Omits(t, trace, "s3cret")
}

func TestASecretBecomesALoginOrNamesWhatItLacks(t *testing.T) {
	t.Parallel()
	ca, key := sourcetest.New(t).CA, sourcetest.NewKey(t)
	for claim, c := range map[string]struct {
		url     string
		keys    mcptest.Files
		problem string
	}{
		"a password":           {"https://h", mcptest.Files{"username": "u", "password": password + "\r\n"}, ""},
		"a token":              {"oci://h", mcptest.Files{"bearerToken": "\ufeff" + token + "\n"}, ""},
		"only a CA":            {"https://h", mcptest.Files{"ca.crt": ca}, ""},
		"a key":                {"ssh://h", mcptest.Files{"identity": key.Identity, "known_hosts": "h"}, ""},
		"no Secret":            {"https://h", nil, `Secret "modules" is missing`},
		"half a login":         {"https://h", mcptest.Files{"password": password}, `no key "username"`},
		"a token with a break": {"https://h", mcptest.Files{"bearerToken": token + "\nX-Other: 1"}, "white space"},
		"no certificate":       {"https://h", mcptest.Files{"ca.crt": "text"}, "holds no certificate"},
		"no host key":          {"ssh://h", mcptest.Files{"identity": key.Identity}, `no key "known_hosts"`},
	} {
		login := secret.ReadLogin(c.url, "modules", mcptest.Write(t, t.TempDir(), c.keys))
		if !strings.Contains(login.Problem, c.problem) || (login.Problem == "") != (c.problem == "") {
			t.Errorf("%s: the problem is %q, want %q", claim, login.Problem, c.problem)
		}
		printed := fmt.Sprint(login.Authorization(), " ", c.keys["password"], c.keys["bearerToken"], c.keys["identity"])
		_, encoded, _ := strings.Cut(capability.Login{Username: "u", Password: password}.Authorization(), " ")
		mcptest.Omits(t, newGate(t, login).Mask(printed), "s3cret", token, encoded, strings.Split(key.Identity, "\n")[2])
	}
}
