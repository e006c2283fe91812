package download

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/git"
)

// InitVariables returns what `tofu init` needs on top of the gate's environment
// to fetch nested modules with the gate's logins, and with no others unless Env is granted.
func InitVariables(gate *capability.Gate) ([]string, error) {
	dir, err := gate.TempDir()
	if err != nil {
		return nil, err
	}
	logins := gate.Logins()
	for _, login := range logins {
		if login.Problem != "" {
			gate.Degrade("init has no credentials for %s: %s", login.URL, login.Problem)
		}
	}
	forGit, err := gitVariables(gate, logins, dir)
	if err != nil {
		return nil, err
	}
	forRegistries, err := registryVariables(gate, logins, dir)
	return append(forGit, forRegistries...), err
}

// gitVariables gives git the logins and the settings. Keys and certificates go to files in dir.
func gitVariables(gate *capability.Gate, logins capability.Logins, dir string, settings ...git.Setting) ([]string, error) {
	for _, login := range logins.LongestFirst() {
		// The gate has not seen the header of a login that was taken from an address.
		if login.Problem == "" && strings.HasPrefix(login.URL, "http") {
			gate.ConcealFrom(login.Origin(), strings.TrimPrefix(login.Authorization(), "Basic "))
		}
	}
	keyring := git.Keyring{Logins: logins, Ambient: gate.Has(capability.Env), LookupEnv: gate.LookupEnv}
	return keyring.Variables(dir, settings...)
}

// ociAuth is an entry of a containers auth.json.
type ociAuth struct {
	Auth string `json:"auth"`
}

// registryVariables gives OpenTofu's own client the logins. It takes one token
// for a host, and one set of CAs for all.
func registryVariables(gate *capability.Gate, logins capability.Logins, dir string) ([]string, error) {
	var variables, authorities []string
	auths := map[string]ociAuth{}
	for _, login := range logins {
		u, err := url.Parse(strings.TrimSuffix(login.URL, "/"))
		if err != nil || login.Problem != "" {
			continue
		}
		switch {
		case u.Scheme == "https" && u.Path == "" && login.Token != "":
			name := "TF_TOKEN_" + strings.ReplaceAll(u.Host, ".", "_")
			variables = append(variables, name+"="+login.Token)
		case u.Scheme == "oci" && login.Password != "":
			encoded := base64.StdEncoding.EncodeToString([]byte(login.Username + ":" + login.Password))
			auths[u.Host+u.Path] = ociAuth{encoded}
		}
		if login.CA != "" && !slices.Contains(authorities, login.CA) {
			authorities = append(authorities, login.CA)
		}
	}
	if len(authorities) > 0 {
		private := filepath.Join(dir, "certificates")
		if err := writePrivate(private, "ca.crt", strings.Join(authorities, "\n")); err != nil {
			return nil, err
		}
		system, _ := gate.LookupEnv("SSL_CERT_DIR")
		variables = append(variables, "SSL_CERT_DIR="+private+":"+cmp.Or(system, "/etc/ssl/certs"))
	}
	if len(auths) > 0 {
		content, err := json.Marshal(map[string]any{"auths": auths})
		if err != nil {
			return nil, err
		}
		if err := writePrivate(filepath.Join(dir, "containers"), "auth.json", string(content)); err != nil {
			return nil, err
		}
		variables = append(variables, "XDG_RUNTIME_DIR="+dir)
	}
	return variables, nil
}

func writePrivate(dir, name, content string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), []byte(content+"\n"), 0o600)
}
