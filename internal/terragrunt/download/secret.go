package download

import (
	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/git/repository"
)

// ReadLogin makes a login for a URL prefix from the Secret that is mounted in
// dir. One that is unusable fails only the downloads that need it.
func ReadLogin(url, secretName, dir string) capability.Login {
	secret, err := repository.ReadSecret(repository.Git{URL: url, SecretName: secretName, SecretDir: dir})
	login := capability.Login{
		URL: url, Username: secret.Username, Password: secret.Password, Token: secret.Token,
		Identity: secret.Identity, KnownHosts: secret.KnownHosts, CA: secret.CA,
	}
	if err != nil {
		login.Problem = err.Error()
	}
	return login
}
