package helper

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	getter "github.com/hashicorp/go-getter"
	"golang.org/x/net/html"

	"github.com/mcpenv/mcpenv/internal/capability/question"
)

// maxAnswerBytes bounds what is read of a page or of a registry's answer.
const maxAnswerBytes = 16 << 20

// downloader fetches one address. It follows no pointer to another: the gate judges that first.
type downloader struct {
	question.Download
	// secrets are the tokens that were found in the environment.
	secrets []string
}

// queryInURL matches the part of a quoted URL that can hold a signature or a key.
var queryInURL = regexp.MustCompile(`(https?://)(?:[^/\s]*@)?([^?\s]*)(?:\?[^\s"']*)?`)

func download(ctx context.Context, request question.Download) question.Answer {
	d := &downloader{Download: request}
	location, err := d.fetch(ctx)
	if err != nil {
		return question.Answer{Failure: queryInURL.ReplaceAllString(err.Error(), "$1$2"), Secrets: d.secrets}
	}
	return question.Answer{Text: location, Secrets: d.secrets}
}

func (d *downloader) fetch(ctx context.Context) (location string, err error) {
	u, err := url.Parse(d.URL)
	if err != nil {
		return "", err
	}
	// go-getter keeps an archive there, where it must count against the limit.
	if err := os.Setenv("TMPDIR", d.TempDir); err != nil {
		return "", err
	}
	switch d.Kind {
	case "tfr":
		return d.askRegistry(ctx, u)
	case "pub":
		return d.askPub(ctx, u)
	case "oci":
		return "", d.pullPackage(ctx, u)
	}
	web := &webGetter{HttpGetter: getter.HttpGetter{Client: d.client(d.Logins), Netrc: true, DoNotCheckHeadFirst: true}}
	client := getter.Client{
		Ctx:             ctx,
		Src:             d.Kind + "::" + d.URL,
		Dst:             d.Dir,
		Mode:            getter.ClientModeDir,
		DisableSymlinks: true,
		Detectors:       []getter.Detector{},
		Decompressors:   getter.LimitedDecompressors(d.MaxFiles, d.MaxBytes),
		Getters:         map[string]getter.Getter{"http": web, "https": web, "s3": &getter.S3Getter{}, "gcs": &getter.GCSGetter{}},
	}
	err = client.Get()
	return web.location, err
}

// webGetter downloads archives. Of any other page, it only notes the source that it points to.
type webGetter struct {
	getter.HttpGetter
	location string
}

// Get implements getter.Getter.
func (g *webGetter) Get(_ string, u *url.URL) error {
	query := u.Query()
	query.Set("terraform-get", "1")
	page := *u
	page.RawQuery = query.Encode()
	header, body, err := get(g.Context(), g.Client, &page)
	if err != nil {
		return err
	}
	g.location = absoluteLocation(u, cmp.Or(header.Get("X-Terraform-Get"), metaLocation(body)))
	if g.location == "" {
		return errors.New("it is no archive and points to no source; " +
			"start a repository's address with git::, or name the format with ?archive=")
	}
	return nil
}

// metaLocation returns the content of the page's <meta name="terraform-get">.
func metaLocation(page []byte) string {
	tokens := html.NewTokenizer(bytes.NewReader(page))
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		attributes := map[string]string{}
		for _, a := range token.Attr {
			attributes[a.Key] = a.Val
		}
		if token.Data == "meta" && attributes["name"] == "terraform-get" {
			return attributes["content"]
		}
	}
	return ""
}

// absoluteLocation resolves a location that is a relative URL. Others are in go-getter's syntax.
func absoluteLocation(base *url.URL, location string) string {
	if strings.HasPrefix(location, "/") || strings.HasPrefix(location, "./") || strings.HasPrefix(location, "../") {
		if resolved, err := base.Parse(location); err == nil {
			return resolved.String()
		}
	}
	return location
}

func get(ctx context.Context, client *http.Client, u *url.URL) (http.Header, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, nil, fmt.Errorf("%s answered %d %s; check the address and the version",
			u, response.StatusCode, http.StatusText(response.StatusCode))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	return response.Header, body, err
}
