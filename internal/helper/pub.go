package helper

import (
	"context"
	"fmt"
	"net/url"
)

// askPub returns where a Dart package's archive is. u lists the package's versions, and its fragment names one.
func (d *downloader) askPub(ctx context.Context, u *url.URL) (string, error) {
	var listing struct {
		Latest   struct{ Version string }
		Versions []struct {
			Version  string
			Archive  string `json:"archive_url"`
			Checksum string `json:"archive_sha256"`
		}
	}
	if err := getJSON(ctx, d.client(d.Logins), u, &listing); err != nil {
		return "", err
	}
	for _, listed := range listing.Versions {
		if listed.Version != u.Fragment {
			continue
		}
		archive, err := u.Parse(listed.Archive)
		if err != nil {
			return "", err
		}
		// go-getter takes these two out of the query.
		query := archive.Query()
		query.Set("archive", "tar.gz")
		if listed.Checksum != "" {
			query.Set("checksum", "sha256:"+listed.Checksum)
		}
		archive.RawQuery = query.Encode()
		archive.Fragment = ""
		return archive.String(), nil
	}
	return "", fmt.Errorf("the repository has no such version; its latest is %q", listing.Latest.Version)
}
