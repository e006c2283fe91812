package repository

import (
	"crypto/x509"
	"errors"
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
	keyToken      = "bearerToken"
)

// Secret is the content of a mounted Secret that logs in to the sources under a URL.
type Secret struct {
	Username, Password, Token, Identity, KnownHosts, CA string
}

// ReadSecret reads g's Secret, and checks that it can serve g.URL. With an
// error it still returns what it read, so that this can be masked.
func ReadSecret(g Git) (Secret, error) {
	keys, err := readSecret(g)
	if err != nil {
		return Secret{}, err
	}
	secret := Secret{keys[keyUsername], keys[keyPassword], strings.TrimSpace(keys[keyToken]), keys[keyIdentity], keys[keyKnownHosts], keys[keyCA]}
	switch {
	case g.overSSH():
		return secret, g.checkSSH(keys)
	case strings.ContainsAny(secret.Token, " \t\r\n"):
		return secret, fail(ReasonSourceSecretInvalid, "key %q of Secret %q holds white space; put only the token there", keyToken, g.SecretName)
	case secret.Username == "" && secret.Password == "" && (secret.Token != "" || secret.CA != ""):
		return secret, g.checkCA(keys)
	}
	return secret, errors.Join(g.checkCA(keys), g.require(keys, keyUsername, keyPassword))
}

// readSecret returns the keys that have a value, without the BOM and line endings that editors add.
func readSecret(g Git) (map[string]string, error) {
	secret := map[string]string{}
	for _, key := range []string{keyUsername, keyPassword, keyIdentity, keyKnownHosts, keyCA, keyToken} {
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

func (g Git) checkCA(secret map[string]string) error {
	if ca := secret[keyCA]; ca != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(ca)) {
		return fail(ReasonSourceSecretInvalid, "key %q of Secret %q holds no certificate; put the CA of %s there, as PEM", keyCA, g.SecretName, g.URL)
	}
	return nil
}

func (g Git) checkSSH(secret map[string]string) error {
	if err := g.require(secret, keyIdentity, keyKnownHosts); err != nil {
		return err
	}
	// ssh would skip a key that it cannot load, and report only that the login was refused.
	if _, err := ssh.ParseRawPrivateKey([]byte(secret[keyIdentity])); err != nil {
		return fail(ReasonSourceSecretInvalid,
			"key %q of Secret %q cannot be loaded; put a private key with no passphrase there", keyIdentity, g.SecretName)
	}
	return nil
}

func (g Git) require(secret map[string]string, first, second string) error {
	if len(secret) == 0 {
		return fail(ReasonSourceSecretInvalid, "Secret %q is missing or has no usable key; create it with the keys %q and %q for %s",
			g.SecretName, first, second, g.URL)
	}
	for _, key := range []string{first, second} {
		if secret[key] == "" {
			return fail(ReasonSourceSecretInvalid, "Secret %q has no key %q; add it, since %s needs %q and %q",
				g.SecretName, key, g.URL, first, second)
		}
	}
	return nil
}
