package capability

import (
	"fmt"

	"github.com/mcpenv/mcpenv/internal/git/credential"
)

type (
	// Login holds the credentials for the sources under a URL.
	Login = credential.Login
	// Logins are chosen among by URL.
	Logins = credential.Logins
)

// Logins returns those of Options.
func (g *Gate) Logins() Logins { return g.opts.Logins }

// LoginRemedy says how to give this server the credentials for a source.
func (g *Gate) LoginRemedy() string {
	switch {
	case g.inCluster():
		return fmt.Sprintf("give its URL a Secret in spec.credentials of McpEnvironment %q", g.opts.Environment)
	case g.Has(Env):
		return "set up your credentials for it as you would for Terragrunt"
	}
	return g.Remedy(Env) + ", so that your own credentials serve"
}

func (g *Gate) concealLogins() {
	for _, login := range g.opts.Logins {
		for _, secret := range login.Secrets() {
			g.ConcealFrom(login.Origin(), secret)
		}
	}
}
