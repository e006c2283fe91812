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
	gitRemote   = regexp.MustCompile(`^git::(https?|ssh)://(?:[^/]*@)?([^/:]+)(:\d+)?/(.+)$`)
)

func publicAddress(a download.Address) address {
	root := sshPassword.ReplaceAllString(a.Root, "$1@")
	if !strings.Contains(root, "ssh://") {
		root = login.ReplaceAllString(root, "$1")
	}
	query, _ := url.ParseQuery(a.Query) // what does not parse is left out
	given := len(query)
	maps.DeleteFunc(query, func(name string, _ []string) bool { return !slices.Contains(harmless, name) })
	return address{root: root, subdir: a.Subdir, query: query, local: a.Local(), stripped: root != a.Root || len(query) < given}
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

func (a address) relativeTo(dir string) address {
	if rel, err := filepath.Rel(dir, a.root); a.local && err == nil {
		// Without the dot, a path could be taken for a host.
		if a.root = filepath.ToSlash(rel); rel != "." && filepath.IsLocal(rel) {
			a.root = "./" + a.root
		}
	}
	return a
}

// withTransport changes how a git repository is reached. A port belongs to the old way, and goes.
func (a address) withTransport(urlType, sshUser string) address {
	switch remote := gitRemote.FindStringSubmatch(a.root); {
	case remote == nil:
	case urlType == gitSSH && remote[1] != "ssh":
		a.root = "git::ssh://" + url.User(sshUser).String() + "@" + remote[2] + "/" + remote[4]
	case urlType == gitHTTPS && remote[1] == "ssh":
		a.root = "git::https://" + remote[2] + "/" + remote[4]
	}
	return a
}

// page returns where people can browse the directory, on the hosts whose layout is known.
func (a address) page() string {
	remote := gitRemote.FindStringSubmatch(a.root)
	if remote == nil {
		return ""
	}
	view, known := map[string]string{"github.com": "tree", "gitlab.com": "-/tree", "bitbucket.org": "src"}[remote[2]]
	if !known {
		return ""
	}
	page := url.URL{Scheme: "https", Host: remote[2], Path: path.Join(strings.TrimSuffix(remote[4], ".git"), view, cmp.Or(a.ref(), "HEAD"), a.subdir)}
	return page.String()
}

// repository is the same for all the ways to write one git repository.
func (a address) repository() string {
	root := a.root
	if remote := gitRemote.FindStringSubmatch(root); remote != nil {
		root = remote[2] + remote[3] + "/" + remote[4]
	}
	return strings.TrimSuffix(strings.TrimSuffix(root, "/"), ".git")
}
