// Package download fetches the sources of modules, units and stacks through a capability.Gate.
//
// Git runs as a program. Every other kind is fetched by the gate's helper
// process, because the libraries for it read their environment and HOME.
package download

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/capability/mask"
	"github.com/mcpenv/mcpenv/internal/capability/process"
)

// maxHops is how many addresses may lead to one another.
const maxHops = 5

// Fetch downloads what comes before // in a remote address, and returns the
// directory that holds it. A gate fetches each address once, so the directory is
// shared: do not write to it. It goes when the gate is closed. It can hold
// symlinks that lead anywhere, so read it with Files or an os.Root.
//
// A missing grant is a *capability.Refusal.
func Fetch(ctx context.Context, gate *capability.Gate, a Address) (string, error) {
	a.Subdir = "."
	dir, err := fetch(ctx, gate, a, maxHops)
	if _, refused := errors.AsType[*capability.Refusal](err); err != nil && !refused {
		return "", fmt.Errorf("download %s: %w", a, err)
	}
	return dir, err
}

// fetch follows an address that only names another, as a registry's does.
func fetch(ctx context.Context, gate *capability.Gate, a Address, hops int) (string, error) {
	kind, u, err := a.locate()
	if err != nil {
		return "", err
	}
	concealLogin(gate.Masker, u)
	if err := permit(ctx, gate, kind, u, "downloading "+a.String()); err != nil {
		return "", err
	}
	dir, location, err := onceWithinLimits(ctx, gate, kind+"::"+u.String(), func(ctx context.Context, dir string) (string, error) {
		return fetchInto(ctx, gate, kind, u, dir)
	})
	if err != nil {
		return "", err
	}
	if location == "" {
		return Subdir(filepath.Join(dir, treeName), a.Subdir)
	}
	next, err := Parse("/", location)
	switch {
	case err != nil:
		return "", err
	case next.Local() || strings.Contains(next.Root, "::file:"):
		return "", errors.New("its server points to a file of this machine, and may point only to a remote source")
	case hops == 1:
		return "", fmt.Errorf("the limit is %d addresses that point to one another", maxHops)
	}
	dir, err = fetch(ctx, gate, next, hops-1)
	if err != nil {
		return "", fmt.Errorf("%s is at %s: %w", a, next, err)
	}
	return Subdir(dir, a.Subdir)
}

// permit returns an error unless the source is of a known kind, and granted.
func permit(ctx context.Context, gate *capability.Gate, kind string, u *url.URL, action string) error {
	switch kind {
	case "git":
		return gate.Require(capability.Exec, action)
	case "http", "https", "tfr", "oci":
		return gate.Require(capability.HTTP, action)
	case "s3", "gcs":
		if err := gate.Require(capability.HTTP, action); err != nil {
			return err
		}
		if err := gate.Authenticate(ctx); err != nil {
			return err
		}
		if hasCloudKeys(gate.Environment, kind, u) {
			return nil
		}
		// Even in an empty environment, an SDK would seek the machine's identity at the metadata address.
		return gate.Require(capability.Env, "finding credentials for "+action)
	}
	return fmt.Errorf("%q is not a kind of source; "+
		"use a path, or an address that has git::, https://, tfr://, oci://, s3:: or gcs:: in front", kind)
}

// hasCloudKeys reports whether the address or the unit brings its own credentials.
func hasCloudKeys(env process.Environment, kind string, u *url.URL) bool {
	isSet := func(name string) bool {
		_, set := env.LookupEnv(name)
		return set
	}
	if kind == "s3" {
		return u.Query().Has("aws_access_key_id") || isSet("AWS_ACCESS_KEY_ID")
	}
	return isSet("GOOGLE_OAUTH_ACCESS_TOKEN") || isSet("GOOGLE_APPLICATION_CREDENTIALS")
}

// treeName is where the files go in a download's directory. The rest of it is scratch space.
const treeName = "tree"

// fetchInto fills dir, or else returns the address that u stands for.
func fetchInto(ctx context.Context, gate *capability.Gate, kind string, u *url.URL, dir string) (location string, err error) {
	tree := filepath.Join(dir, treeName)
	if kind == "git" {
		return "", clone(ctx, gate, *u, tree)
	}
	location, err = gate.Download(ctx, capability.Download{
		Kind:     kind,
		URL:      u.String(),
		Dir:      tree,
		TempDir:  dir,
		MaxFiles: maxFiles,
		MaxBytes: maxBytes,
	})
	if err != nil || location != "" {
		return location, err
	}
	if entries, _ := os.ReadDir(tree); len(entries) == 0 {
		return "", errors.New("there are no files at this address; check its path")
	}
	return "", nil
}

// concealLogin masks the credentials that a configuration or a server wrote into a URL.
func concealLogin(masker *mask.Masker, u *url.URL) {
	const origin = "the credentials in a source's URL"
	password, _ := u.User.Password()
	query := u.Query()
	for _, secret := range []string{password, query.Get("sshkey"), query.Get("aws_access_key_secret"), query.Get("aws_access_token")} {
		masker.ConcealFrom(origin, secret)
		masker.ConcealFrom(origin, url.QueryEscape(secret))
	}
}
