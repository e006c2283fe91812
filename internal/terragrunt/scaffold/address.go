package scaffold

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terragrunt/download"
)

// The values of the option SourceUrlType.
const (
	gitHTTPS = "git-https"
	gitSSH   = "git-ssh"
)

// address is a source as results and files show it: without credentials.
type address struct {
	// root is what comes before //, and subdir what follows, or ".".
	root, subdir string
	query        url.Values
	local        bool
	// stripped means that it had a login, or a parameter that may be one.
	stripped bool
}

var (
	// harmless lists the parameters to keep. Any other may be a key or a signature.
	harmless = []string{"ref", "depth", "version", "tag", "digest", "archive", "checksum", "filename", "region", "aws_profile"}
	// An ssh user is no secret, but an https user is often a token.
	sshPassword = regexp.MustCompile(`^((?:\w+::)?ssh://[^/:@]*):[^/]*@`)
	login       = regexp.MustCompile(`^((?:\w+::)?\w+://)[^/]*@`)
	gitURL      = regexp.MustCompile(`^git::(https?|ssh)://(?:[^/]*@)?([^/:]+)(:\d+)?/(.+)$`)
)

func publicAddress(a download.Address) address {
	root := sshPassword.ReplaceAllString(a.Root, "$1@")
	if !strings.Contains(root, "ssh://") {
		root = login.ReplaceAllString(root, "$1")
	}
	query, _ := url.ParseQuery(a.Query) // what does not parse is left out
	given := len(query)
	maps.DeleteFunc(query, func(name string, _ []string) bool { return !slices.Contains(harmless, name) })
	stripped := root != a.Root || len(query) < given
	return address{root: root, subdir: a.Subdir, query: query, local: a.Local(), stripped: stripped}
}

func (a address) String() string {
	text := a.root
	if a.subdir != "." {
		text += "//" + a.subdir
	}
	if len(a.query) > 0 {
		text += "?" + strings.ReplaceAll(a.query.Encode(), "%2F", "/")
	}
	return text
}

func (a address) ref() string { return a.query.Get("ref") }

func (a address) isGit() bool { return strings.HasPrefix(a.root, "git::") }

// relativeTo spells a local address as it is seen from dir.
func (a address) relativeTo(dir string) address {
	rel, err := filepath.Rel(dir, a.root)
	if !a.local || err != nil {
		return a
	}
	a.root = filepath.ToSlash(rel)
	// Without the dot, a path could be taken for a host.
	if rel != "." && filepath.IsLocal(rel) {
		a.root = "./" + a.root
	}
	return a
}

// gitRemote is the URL of a git repository, without its login. The port has its colon.
type gitRemote struct{ scheme, host, port, path string }

func (a address) gitRemote() (gitRemote, bool) {
	match := gitURL.FindStringSubmatch(a.root)
	if match == nil {
		return gitRemote{}, false
	}
	return gitRemote{scheme: match[1], host: match[2], port: match[3], path: match[4]}, true
}

// withTransport changes how a git repository is reached. A port belongs to the old way, and goes.
func (a address) withTransport(urlType, sshUser string) address {
	remote, ok := a.gitRemote()
	if !ok {
		return a
	}
	switch {
	case urlType == gitSSH && remote.scheme != "ssh":
		a.root = "git::ssh://" + url.User(sshUser).String() + "@" + remote.host + "/" + remote.path
	case urlType == gitHTTPS && remote.scheme == "ssh":
		a.root = "git::https://" + remote.host + "/" + remote.path
	}
	return a
}

// treeViews holds, by host, the part of a page's path between the repository and the ref.
var treeViews = map[string]string{"github.com": "tree", "gitlab.com": "-/tree", "bitbucket.org": "src"}

// page returns where people can browse the directory, on the hosts whose layout is known.
func (a address) page() string {
	remote, _ := a.gitRemote()
	view, known := treeViews[remote.host]
	if !known {
		return ""
	}
	repository := strings.TrimSuffix(remote.path, ".git")
	page := url.URL{Scheme: "https", Host: remote.host, Path: path.Join(repository, view, cmp.Or(a.ref(), "HEAD"), a.subdir)}
	return page.String()
}

// repository is the same for all the ways to write one git repository.
func (a address) repository() string {
	root := a.root
	if remote, ok := a.gitRemote(); ok {
		root = remote.host + remote.port + "/" + remote.path
	}
	return strings.TrimSuffix(strings.TrimSuffix(root, "/"), ".git")
}
