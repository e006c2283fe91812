package capability

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcpenv/mcpenv/internal/capability/process"
	"github.com/mcpenv/mcpenv/internal/capability/unitauth"
)

// ForUnit returns the gate for the unit in dir. It is g, with the credentials
// that the auth provider prints in that directory: providers choose an account
// by it. Each such gate runs the provider once, when something first needs it.
//
// A provider that no pattern allows is noted in Degraded, and the unit goes on
// without it, unless it is required, as in an apply.
func (g *Gate) ForUnit(dir string, required bool) *Gate {
	if !g.HasAuthProvider() {
		return g
	}
	return g.withCredentials(unitauth.Lazy(func(ctx context.Context) (map[string]string, error) {
		variables, err := g.withCredentials(nil).askProvider(ctx, dir)
		if _, refused := errors.AsType[*Refusal](err); refused {
			g.Degrade("the auth provider gave no credentials: %v", err)
			if !required {
				return nil, nil
			}
		}
		if err != nil {
			return nil, fmt.Errorf("get credentials from --auth-provider-cmd: %w", err)
		}
		return variables, nil
	}))
}

// HasAuthProvider reports whether units may differ in what ForUnit gives them.
func (g *Gate) HasAuthProvider() bool {
	return len(g.opts.AuthProvider) > 0
}

// CheckAuthProvider returns a *Refusal if there is an auth provider that no pattern allows.
func (g *Gate) CheckAuthProvider() error {
	if !g.HasAuthProvider() {
		return nil
	}
	return g.CheckProgram(g.opts.AuthProvider)
}

// Authenticate gives Environ and LookupEnv the unit's credentials. The methods
// that take a context call it themselves.
func (g *Gate) Authenticate(ctx context.Context) error {
	return g.credentials.Obtain(ctx)
}

// withCredentials returns g with these in place of its own, or with none for nil.
func (g *Gate) withCredentials(credentials *unitauth.Credentials) *Gate {
	derived := *g
	derived.credentials = credentials
	derived.Environment = process.Overlay(g.Environment, credentials.Variables)
	return &derived
}

// hasCredentials reports whether Authenticate has given the gate any.
func (g *Gate) hasCredentials() bool { return len(g.credentials.Variables()) > 0 }

func (g *Gate) askProvider(ctx context.Context, dir string) (map[string]string, error) {
	stdout, err := g.Output(ctx, dir, g.opts.AuthProvider)
	if err != nil {
		return nil, err
	}
	output, err := unitauth.ParseProviderOutput(g.opts.AuthProvider[0], stdout, g.Masker)
	if err != nil {
		return nil, err
	}
	keys := output.Keys
	if output.NeedsSession() {
		// The provider's variables may hold the credentials with which its role is assumed.
		keys, err = g.withCredentials(unitauth.Given(output.Variables)).sessionOf(ctx, *output.Role)
		if err != nil {
			return nil, err
		}
	}
	if keys == nil {
		return output.Variables, nil
	}
	return unitauth.WithKeys(output.Variables, keys, g.Masker)
}
