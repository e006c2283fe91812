package terragrunt

import (
	"crypto/sha1" //nolint:gosec // Terragrunt names its cache directories by SHA-1
	"encoding/base64"
	"fmt"
	"path"
	"regexp"

	"github.com/mcpenv/mcpenv/internal/source/download"
)

// CacheDir is the directory of a unit in which its module runs.
const CacheDir = ".terragrunt-cache"

// hostedURL matches the URLs that Terragrunt reads as shorthands in a unit's source, though not in a stack's.
var hostedURL = regexp.MustCompile(`^https?://((?:github\.com|gitlab\.com|bitbucket\.org|www\.googleapis\.com)/)`)

// UnitSource takes apart terraform.source, which is "" if the unit in unitDir has none.
func UnitSource(unitDir, source string) (download.Address, error) {
	return download.Parse(unitDir, hostedURL.ReplaceAllString(source, "$1"))
}

// CacheLayout returns where Terragrunt runs the unit in unitDir: the tree,
// relative to the unit, that source is copied to, and the directory in it.
// source is terraform.source, or "" if the unit has none.
func CacheLayout(unitDir, source string) (tree, subdir string, err error) {
	a, err := UnitSource(unitDir, source)
	if err != nil {
		return "", "", fmt.Errorf("terraform.source: %w", err)
	}
	if a.Local() {
		a.Root = "file://" + a.Root
	}
	return path.Join(CacheDir, cacheHash(unitDir), cacheHash(a.Root)), a.Subdir, nil
}

func cacheHash(text string) string {
	sum := sha1.Sum([]byte(text)) //nolint:gosec // a name, not a signature
	return base64.RawURLEncoding.EncodeToString(sum[:])
}
