package source

import (
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
)

// The keys of a source's Secret. They are Flux's, so one Secret can serve both.
const (
	keyUsername   = "username"
	keyPassword   = "password"
	keyIdentity   = "identity"
	keyKnownHosts = "known_hosts"
	keyCA         = "ca.crt"
)

// sshCommand is run by a shell, so paths reach it in variables.
const sshCommand = `ssh -F /dev/null -o BatchMode=yes -o IdentitiesOnly=yes -o IdentityAgent=none -i "$MCPENV_IDENTITY"` +
	` -o StrictHostKeyChecking=yes -o UpdateHostKeys=no -o GlobalKnownHostsFile=/dev/null` +
	` -o "UserKnownHostsFile=\"$MCPENV_KNOWN_HOSTS\""`

// login reads the source's Secret and returns a remote that uses it. The caller closes the remote.
func login(g Git) (*remote, error) {
	r := &remote{source: g}
	if g.SecretName == "" {
		if g.overSSH() {
			return nil, fail(ReasonSourceSecretInvalid,
				"%s needs a Secret with the keys %q and %q; name one in the source's secretRef", g.URL, keyIdentity, keyKnownHosts)
		}
		return r, nil
	}
	secret, err := readSecret(g)
	if err != nil {
		return nil, err
	}
	if r.tempDir, err = os.MkdirTemp("", "mcpenv-git-"); err != nil {
		return nil, fmt.Errorf("prepare git credentials: %w", err)
	}
	use := r.useHTTP
	if g.overSSH() {
		use = r.useSSH
	}
	if err := use(secret); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// readSecret returns the keys that have a value, without the BOM and line endings that editors add.
func readSecret(g Git) (map[string]string, error) {
	secret := map[string]string{}
	for _, key := range []string{keyUsername, keyPassword, keyIdentity, keyKnownHosts, keyCA} {
		data, err := os.ReadFile(filepath.Join(g.SecretDir, key))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fail(ReasonSourceSecretInvalid, "cannot read key %q of Secret %q (%v); check its volume", key, g.SecretName, err)
		}
		text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
		if text = strings.TrimRight(text, "\n"); text != "" {
			secret[key] = text
		}
	}
	return secret, nil
}

func (r *remote) useHTTP(secret map[string]string) error {
	if ca := secret[keyCA]; ca != "" {
		if !x509.NewCertPool().AppendCertsFromPEM([]byte(ca)) {
			return fail(ReasonSourceSecretInvalid,
				"key %q of Secret %q holds no certificate; put the CA of %s there, as PEM", keyCA, r.source.SecretName, r.source.URL)
		}
		if err := r.passFile("GIT_SSL_CAINFO", ca); err != nil {
			return err
		}
		if secret[keyUsername] == "" && secret[keyPassword] == "" {
			return nil
		}
	}
	if err := r.require(secret, keyUsername, keyPassword); err != nil {
		return err
	}
	token := base64.StdEncoding.EncodeToString([]byte(secret[keyUsername] + ":" + secret[keyPassword]))
	r.secrets = []string{token, secret[keyPassword]}
	r.env = append(r.env, "GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: Basic "+token,
		// After a redirect, git would send the header to the new host.
		"GIT_CONFIG_KEY_1=http.followRedirects", "GIT_CONFIG_VALUE_1=false")
	return nil
}

func (r *remote) useSSH(secret map[string]string) error {
	if err := r.require(secret, keyIdentity, keyKnownHosts); err != nil {
		return err
	}
	// ssh would skip a key that it cannot load, and report only that the login was refused.
	if _, err := ssh.ParseRawPrivateKey([]byte(secret[keyIdentity])); err != nil {
		return fail(ReasonSourceSecretInvalid,
			"key %q of Secret %q cannot be loaded; put a private key with no passphrase there", keyIdentity, r.source.SecretName)
	}
	r.env = append(r.env, "GIT_SSH_COMMAND="+sshCommand)
	return errors.Join(
		r.passFile("MCPENV_IDENTITY", secret[keyIdentity]),
		r.passFile("MCPENV_KNOWN_HOSTS", secret[keyKnownHosts]))
}

func (r *remote) require(secret map[string]string, first, second string) error {
	if len(secret) == 0 {
		return fail(ReasonSourceSecretInvalid, "Secret %q is missing or has no usable key; create it with the keys %q and %q for %s",
			r.source.SecretName, first, second, r.source.URL)
	}
	for _, key := range []string{first, second} {
		if secret[key] == "" {
			return fail(ReasonSourceSecretInvalid, "Secret %q has no key %q; add it, since %s needs %q and %q",
				r.source.SecretName, key, r.source.URL, first, second)
		}
	}
	return nil
}

// passFile writes content to a private file and names the file in a variable.
// The mounted file will not do: ssh is strict about a key's mode and line endings.
func (r *remote) passFile(variable, content string) error {
	file := filepath.Join(r.tempDir, variable)
	r.env = append(r.env, variable+"="+file)
	return os.WriteFile(file, []byte(content+"\n"), 0o600)
}
