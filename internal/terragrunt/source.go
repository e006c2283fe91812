package terragrunt

import (
	"crypto/sha1" //nolint:gosec // Terragrunt names its cache directories by SHA-1
	"encoding/base64"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// CacheDir is the directory of a unit in which its module runs.
const CacheDir = ".terragrunt-cache"

// address is a source, taken apart.
type address struct {
	// root is what comes before //: an absolute path, or a canonical URL without its query.
	root          string
	subdir, query string
}

func (a address) local() bool {
	return filepath.IsAbs(a.root)
}

var (
	scpAddress   = regexp.MustCompile(`^(?:git::)?([\w.-]+@[\w.-]+):/?([^/].*)$`)
	hostedGit    = regexp.MustCompile(`^(?:git::)?((?:github\.com|gitlab\.com|bitbucket\.org)/[^/]+/[^/]+?)(?:\.git)?(?:/(.*))?$`)
	remotePrefix = regexp.MustCompile(`^(?:\w+::)?\w[\w+.-]*:///?|^\w+::/?`)
)

// parseAddress resolves a local source against dir.
func parseAddress(dir, source string) (address, error) {
	var a address
	source = strings.TrimPrefix(source, "file://")
	if parts := scpAddress.FindStringSubmatch(source); parts != nil {
		source = "git::ssh://" + parts[1] + "/" + parts[2]
	}
	prefix := remotePrefix.FindString(source)
	source, a.query, _ = strings.Cut(source[len(prefix):], "?")
	a.root, a.subdir, _ = strings.Cut(source, "//")
	switch hosted := hostedGit.FindStringSubmatch(prefix + a.root); {
	case hosted != nil:
		a.root, a.subdir = "git::https://"+hosted[1]+".git", path.Join(hosted[2], a.subdir)
	case prefix != "":
		a.root = prefix + a.root
	default:
		a.root = absolute(dir, a.root)
	}
	if a.subdir = path.Clean("./" + a.subdir); !filepath.IsLocal(a.subdir) {
		return a, fmt.Errorf("the part after // (%s) may not leave the part before it", a.subdir)
	}
	return a, nil
}

// LocalSource returns the directory that a unit's source names before //, or "" if the source is remote or malformed.
func LocalSource(unitDir, source string) string {
	if a, err := parseAddress(unitDir, source); err == nil && a.local() {
		return a.root
	}
	return ""
}

// CacheLayout returns where Terragrunt runs the unit in unitDir: the tree,
// relative to the unit, that source is copied to, and the directory in it.
// source is terraform.source, or "" if the unit has none.
func CacheLayout(unitDir, source string) (tree, subdir string, err error) {
	a, err := parseAddress(unitDir, source)
	if err != nil {
		return "", "", fmt.Errorf("terraform.source: %w", err)
	}
	if a.local() {
		a.root = "file://" + a.root
	}
	return path.Join(CacheDir, cacheHash(unitDir), cacheHash(a.root)), a.subdir, nil
}

func cacheHash(text string) string {
	sum := sha1.Sum([]byte(text)) //nolint:gosec // a name, not a signature
	return base64.RawURLEncoding.EncodeToString(sum[:])
}
