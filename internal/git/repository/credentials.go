package repository

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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

func (r *remote) useHTTP(secret map[string]string) error {
	if ca := secret[keyCA]; ca != "" {
		if err := r.source.checkCA(secret); err != nil {
			return err
		}
		if err := r.passFile("GIT_SSL_CAINFO", ca); err != nil {
			return err
		}
		if secret[keyUsername] == "" && secret[keyPassword] == "" {
			return nil
		}
	}
	if err := r.source.require(secret, keyUsername, keyPassword); err != nil {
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
	if err := r.source.checkSSH(secret); err != nil {
		return err
	}
	r.env = append(r.env, "GIT_SSH_COMMAND="+sshCommand)
	return errors.Join(
		r.passFile("MCPENV_IDENTITY", secret[keyIdentity]),
		r.passFile("MCPENV_KNOWN_HOSTS", secret[keyKnownHosts]))
}

// passFile writes content to a private file and names the file in a variable.
// The mounted file will not do: ssh is strict about a key's mode and line endings.
func (r *remote) passFile(variable, content string) error {
	file := filepath.Join(r.tempDir, variable)
	r.env = append(r.env, variable+"="+file)
	return os.WriteFile(file, []byte(content+"\n"), 0o600)
}
