package pod

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpenv/mcpenv/internal/protocol"
)

// systemRoots are where images keep their certificate authorities.
var systemRoots = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}

// trustVariables name a file of authorities to Go, git, curl, the AWS SDKs and Python.
var trustVariables = []string{"SSL_CERT_FILE", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}

const cliConfigVariable = "TF_CLI_CONFIG_FILE"

// networkVariables reach programs without the env capability, since nothing could be fetched without them.
var networkVariables = append([]string{"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"}, trustVariables...)

// settingsDir holds the files that this pod writes for its programs.
func (p *Pod) settingsDir() string { return filepath.Join(p.WorkDir, "settings") }

// trust adds the private authorities to the image's, for this process and its programs.
// Call it before any connection but the broker's.
func (p *Pod) trust(files ...string) error {
	var bundle []byte
	for _, file := range files {
		private, err := readAuthorities(file)
		if err != nil {
			return err
		}
		bundle = append(bundle, private...)
	}
	if len(bundle) == 0 {
		return nil
	}
	if i := slices.IndexFunc(systemRoots, exists); i >= 0 {
		public, err := os.ReadFile(systemRoots[i])
		if err != nil {
			return err
		}
		bundle = append(bundle, public...)
	}
	return p.writeSetting("ca.crt", bundle, trustVariables...)
}

// readAuthorities returns the PEM in a mounted file, ending in a line break.
// It returns nothing for an empty file, or if no volume is mounted for it.
func readAuthorities(file string) ([]byte, error) {
	content, err := os.ReadFile(file)
	notMounted := errors.Is(err, fs.ErrNotExist) && !exists(filepath.Dir(file))
	empty := err == nil && len(content) == 0
	if notMounted || empty {
		return nil, nil
	}
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	if err != nil || !x509.NewCertPool().AppendCertsFromPEM(content) {
		return nil, errors.New(`the chart's caBundle, and the key "ca.crt" of the ConfigMap in spec.network.caConfigMapRef, ` +
			`must hold certificates in PEM; check that the ConfigMap exists`)
	}
	return append(content, '\n'), nil
}

// UseMirror makes the environment's provider mirror, if it has one, the only source of providers.
func (p *Pod) UseMirror(env protocol.Environment) error {
	mirror := env.ProviderMirror
	if mirror == "" {
		return nil
	}
	// The API admits no character that HCL would interpret.
	method := "filesystem_mirror {\n    path = " + strconv.Quote(mirror)
	if strings.HasPrefix(mirror, "https://") {
		method = "network_mirror {\n    url = " + strconv.Quote(strings.TrimSuffix(mirror, "/")+"/")
	}
	return p.writeSetting("tofurc", fmt.Appendf(nil, "provider_installation {\n  %s\n  }\n}\n", method), cliConfigVariable)
}

// writeSetting writes a file, and points the variables at it.
func (p *Pod) writeSetting(name string, content []byte, variables ...string) error {
	file := filepath.Join(p.settingsDir(), name)
	err := errors.Join(os.MkdirAll(p.settingsDir(), 0o700), os.WriteFile(file, content, 0o600))
	for _, variable := range variables {
		err = errors.Join(err, os.Setenv(variable, file))
	}
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
