package download

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// DefaultPubURL is the public repository of Dart packages.
const DefaultPubURL = "https://pub.dev"

// FetchDartPackage is Fetch for one version of a package in a pub repository.
func FetchDartPackage(ctx context.Context, gate *capability.Gate, repository, name, version string) (string, error) {
	listing, err := url.Parse(repository)
	if err != nil || (listing.Scheme != "https" && listing.Scheme != "http") {
		return "", errors.New("the pub repository must be an https:// or http:// address")
	}
	if err := gate.Require(capability.HTTP, "downloading the Dart package "+name); err != nil {
		return "", err
	}
	concealLogin(gate.Masker, listing)
	listing = listing.JoinPath("api", "packages", name)
	listing.Fragment = version
	_, location, err := onceWithinLimits(ctx, gate, "pub::"+listing.String(), func(ctx context.Context, dir string) (string, error) {
		return gate.Download(ctx, capability.Download{Kind: "pub", URL: listing.String(), TempDir: dir})
	})
	if err != nil {
		return "", fmt.Errorf("find the Dart package %s %s: %w", name, version, err)
	}
	archive, err := Parse("/", location)
	if err != nil || !strings.HasPrefix(archive.Root, "http") {
		return "", fmt.Errorf("the repository has the Dart package %s at no web address", name)
	}
	return Fetch(ctx, gate, archive)
}
