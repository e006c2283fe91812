// Package unitauth holds the credentials that the auth provider or an AWS role gives one unit.
// It starts no program and asks no server: a capability.Gate does, once it has checked the grants.
package unitauth

import (
	"context"
	"sync/atomic"

	"github.com/mcpenv/mcpenv/internal/once"
)

// Credentials are a unit's variables, which are obtained when something first needs them.
// A nil *Credentials has none. They are safe for concurrent use.
type Credentials struct {
	obtain   func(context.Context) (map[string]string, error)
	obtained once.Value[struct{}]
	// variables lets Variables answer without waiting for obtain.
	variables atomic.Pointer[map[string]string]
}

// Lazy returns credentials that call obtain at most once, also if it fails.
func Lazy(obtain func(context.Context) (map[string]string, error)) *Credentials {
	return &Credentials{obtain: obtain}
}

// Given returns credentials that are at hand already.
func Given(variables map[string]string) *Credentials {
	c := &Credentials{}
	c.variables.Store(&variables)
	return c
}

// Obtain makes Variables complete, or says why it cannot.
func (c *Credentials) Obtain(ctx context.Context) error {
	if c == nil || c.obtain == nil {
		return nil
	}
	_, err := c.obtained.Get(func() (struct{}, error) {
		variables, err := c.obtain(ctx)
		c.variables.Store(&variables)
		return struct{}{}, err
	})
	return err
}

// Variables returns the credentials, or nil before they are obtained.
func (c *Credentials) Variables() map[string]string {
	if c == nil {
		return nil
	}
	variables := c.variables.Load()
	if variables == nil {
		return nil
	}
	return *variables
}
