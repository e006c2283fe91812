package download

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// Address is a source, taken apart.
type Address struct {
	// Root is what comes before //: an absolute path, or a URL without its query.
	// A shorthand is spelled out, as in git::https://github.com/org/repo.git.
	Root string
	// Subdir is what comes after //, or ".".
	Subdir string
	Query  string
}

// Local reports whether Root is a directory of this machine, which needs no download.
func (a Address) Local() bool { return filepath.IsAbs(a.Root) }

// String leaves out what can be a credential: the login, and the query but for the revision.
func (a Address) String() string {
	text := userinfo.ReplaceAllString(a.Root, "$1")
	if a.Subdir != "." {
		text += "//" + a.Subdir
	}
	query, _ := url.ParseQuery(a.Query)
	for _, name := range []string{"ref", "version", "tag", "digest"} {
		if query.Has(name) {
			return text + "?" + name + "=" + query.Get(name)
		}
	}
	return text
}

var (
	userinfo  = regexp.MustCompile(`(https?://)[^/]*@`)
	forced    = regexp.MustCompile(`^\w+::`)
	scheme    = regexp.MustCompile(`^\w[\w+.-]*:///?`)
	scp       = regexp.MustCompile(`^([\w.-]+@[\w.-]+):/?([^/].*)$`)
	hostedGit = regexp.MustCompile(`^((?:github\.com|gitlab\.com|bitbucket\.org)/[^/]+/[^/]+?)(?:\.git)?(?:/(.*))?$`)
	s3Host    = regexp.MustCompile(`^(?:([^./]+)\.)?(s3[\w.-]*\.amazonaws\.com)/(.+)$`)
	gcsHost   = regexp.MustCompile(`^\w+\.googleapis\.com/(storage/.+)$`)
)

// Parse reads a source in go-getter's syntax. A relative path is resolved against dir.
func Parse(dir, source string) (Address, error) {
	var a Address
	getter := forced.FindString(source)
	source = source[len(getter):]
	if parts := scp.FindStringSubmatch(source); parts != nil {
		getter = "git::"
		source = "ssh://" + parts[1] + "/" + parts[2]
	}
	source = strings.TrimPrefix(source, "file://")
	prefix := scheme.FindString(source)
	source, a.Query, _ = strings.Cut(source[len(prefix):], "?")
	a.Root, a.Subdir, _ = strings.Cut(source, "//")
	if prefix != "" {
		a.Root = getter + prefix + a.Root
	} else {
		a = a.expand(dir, getter)
	}
	a.Subdir = path.Clean("./" + a.Subdir)
	if !filepath.IsLocal(a.Subdir) {
		return a, fmt.Errorf("the part after // (%s) may not leave the part before it", a.Subdir)
	}
	return a, nil
}

// expand spells out a root that has no scheme: a host's shorthand, or else a path.
func (a Address) expand(dir, getter string) Address {
	if parts := hostedGit.FindStringSubmatch(a.Root); parts != nil {
		repository, inside := parts[1], parts[2]
		a.Root = "git::https://" + repository + ".git"
		a.Subdir = path.Join(inside, a.Subdir)
		return a
	}
	if parts := s3Host.FindStringSubmatch(a.Root); parts != nil {
		bucket, host, key := parts[1], parts[2], parts[3]
		a.Root = "s3::https://" + path.Join(host, bucket) + "/" + key
		return a
	}
	if parts := gcsHost.FindStringSubmatch(a.Root); parts != nil {
		a.Root = "gcs::https://www.googleapis.com/" + parts[1]
		return a
	}
	if !filepath.IsAbs(a.Root) {
		a.Root = filepath.Join(dir, a.Root)
	}
	a.Root = filepath.Clean(a.Root)
	if getter != "" && getter != "file::" {
		a.Root = getter + "file://" + a.Root
	}
	return a
}

// locate returns the kind of a remote source, such as git or https, and its URL with the query.
func (a Address) locate() (kind string, u *url.URL, err error) {
	getter := forced.FindString(a.Root)
	u, err = url.Parse(a.Root[len(getter):] + "?" + a.Query)
	if err != nil {
		// The parser's own error quotes the URL.
		return "", nil, errors.New("it is not a valid URL; percent-encode the special characters in it")
	}
	u.ForceQuery = false
	if getter == "" {
		return u.Scheme, u, nil
	}
	return strings.TrimSuffix(getter, "::"), u, nil
}
