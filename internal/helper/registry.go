package helper

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/mcpenv/mcpenv/internal/git/credential"
)

// askRegistry returns where a module is, by the module registry protocol.
func (d *downloader) askRegistry(ctx context.Context, u *url.URL) (string, error) {
	module := strings.Trim(u.Path, "/")
	parts := strings.Split(module, "/")
	if len(parts) != 3 || slices.Contains(parts, "..") {
		return "", errors.New("write a registry's module as tfr://host/namespace/name/system, or as tfr:///namespace/name/system")
	}
	hostName := cmp.Or(u.Host, os.Getenv("TG_TF_DEFAULT_REGISTRY_HOST"), d.DefaultRegistry)
	host := &url.URL{Scheme: "https", Host: hostName, Path: "/"}
	logins := append(credential.Logins{d.registryLogin(host, module)}, d.otherHosts(host)...)
	client := d.client(logins)

	var services struct {
		Modules string `json:"modules.v1"`
	}
	discovery := host.JoinPath(".well-known/terraform.json")
	if err := getJSON(ctx, client, discovery, &services); err != nil {
		return "", err
	}
	base, err := discovery.Parse(services.Modules)
	if err != nil || services.Modules == "" {
		return "", fmt.Errorf("%s offers no module registry; check the host", host.Host)
	}
	chosen, err := chooseVersion(ctx, client, base.JoinPath(module), u.Query().Get("version"))
	if err != nil {
		return "", err
	}

	pointer := base.JoinPath(module, chosen, "download")
	header, body, err := get(ctx, client, pointer)
	if err != nil {
		return "", err
	}
	var answer struct{ Location string }
	_ = json.Unmarshal(body, &answer) // a registry that answers in the header sends any body, or none
	if location := cmp.Or(answer.Location, header.Get("X-Terraform-Get")); location != "" {
		return absoluteLocation(pointer, location), nil
	}
	return "", fmt.Errorf("%s names no location for version %s", host.Host, chosen)
}

// registryLogin is the module's login, or else the environment's token, for all of the host:
// the paths of a registry's API are its own to choose.
func (d *downloader) registryLogin(host *url.URL, module string) credential.Login {
	login, _ := d.Logins.For(host.JoinPath(module).String())
	login.URL = host.String()
	if login.Token == "" && login.Password == "" {
		name := "TF_TOKEN_" + strings.ReplaceAll(host.Host, ".", "_")
		login.Token = variable(name, strings.ReplaceAll(name, "-", "__"), "TG_TF_REGISTRY_TOKEN")
		d.secrets = append(d.secrets, login.Token)
	}
	if login.Token != "" {
		// A Secret may hold a password too, for git on the same host.
		login.Password = ""
	}
	return login
}

// otherHosts returns the logins that are not for host.
func (d *downloader) otherHosts(host *url.URL) credential.Logins {
	return slices.DeleteFunc(slices.Clone(d.Logins), func(login credential.Login) bool {
		_, same := credential.Logins{{URL: host.String()}}.For(login.URL)
		return same
	})
}

// chooseVersion returns wanted if that is one version, and else the highest that it allows.
func chooseVersion(ctx context.Context, client *http.Client, module *url.URL, wanted string) (string, error) {
	if _, err := version.NewVersion(wanted); err == nil {
		return wanted, nil
	}
	// Like any constraint that names no prerelease, this one allows none.
	allowed, err := version.NewConstraint(cmp.Or(wanted, ">= 0"))
	if err != nil {
		return "", fmt.Errorf("%q is neither a version nor a constraint such as ~> 1.2", wanted)
	}
	var list struct {
		Modules []struct{ Versions []struct{ Version string } }
	}
	if err := getJSON(ctx, client, module.JoinPath("versions"), &list); err != nil {
		return "", err
	}
	var matching []*version.Version
	// The first module is the one that was asked for.
	if len(list.Modules) > 0 {
		for _, listed := range list.Modules[0].Versions {
			if v, err := version.NewVersion(listed.Version); err == nil && allowed.Check(v) {
				matching = append(matching, v)
			}
		}
	}
	if len(matching) == 0 {
		return "", fmt.Errorf("the registry has no version that matches %q; change ?version=", allowed)
	}
	return slices.MaxFunc(matching, (*version.Version).Compare).Original(), nil
}

func getJSON(ctx context.Context, client *http.Client, u *url.URL, into any) error {
	_, body, err := get(ctx, client, u)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("%s is not a registry's answer: %w", u, err)
	}
	return nil
}
