package capability

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// unitCredentials are the variables that the auth provider or a role gives one unit.
type unitCredentials struct {
	obtain func(context.Context) (map[string]string, error)

	once      sync.Once
	variables atomic.Pointer[map[string]string]
	err       error
}

// ForUnit returns the gate for the unit in dir. It is g, with the credentials
// that the auth provider prints in that directory: providers choose an account
// by it. Each such gate runs the provider once, when something first needs it.
//
// A provider that no pattern allows is noted in Degraded, and the unit goes on
// without it, unless it is required, as in an apply.
func (g *Gate) ForUnit(dir string, required bool) *Gate {
	if len(g.opts.AuthProvider) == 0 {
		return g
	}
	return g.with(&unitCredentials{obtain: func(ctx context.Context) (map[string]string, error) {
		variables, err := g.with(nil).askProvider(ctx, dir)
		if _, refused := errors.AsType[*Refusal](err); refused {
			g.Degrade("the auth provider gave no credentials: %v", err)
			if !required {
				err = nil
			}
		}
		if err != nil {
			return nil, fmt.Errorf("get credentials from --auth-provider-cmd: %w", err)
		}
		return variables, nil
	}})
}

// CheckAuthProvider returns a *Refusal if there is an auth provider that no pattern allows.
func (g *Gate) CheckAuthProvider() error {
	if !g.HasAuthProvider() {
		return nil
	}
	return g.CheckProgram(g.opts.AuthProvider)
}

func (g *Gate) with(unit *unitCredentials) *Gate {
	derived := *g
	derived.unit = unit
	return &derived
}

// withVariables returns a gate whose provider has already answered.
func (g *Gate) withVariables(variables map[string]string) *Gate {
	unit := &unitCredentials{}
	unit.once.Do(func() { unit.variables.Store(&variables) })
	return g.with(unit)
}

// HasAuthProvider reports whether units may differ in what ForUnit gives them.
func (g *Gate) HasAuthProvider() bool {
	return len(g.opts.AuthProvider) > 0
}

// Authenticate gives Environ and LookupEnv the unit's credentials. The methods
// that take a context call it themselves.
func (g *Gate) Authenticate(ctx context.Context) error {
	unit := g.unit
	if unit == nil {
		return nil
	}
	unit.once.Do(func() {
		var variables map[string]string
		variables, unit.err = unit.obtain(ctx)
		unit.variables.Store(&variables)
	})
	return unit.err
}

func (g *Gate) provided() map[string]string {
	if g.unit == nil || g.unit.variables.Load() == nil {
		return nil
	}
	return *g.unit.variables.Load()
}

// providerAnswer is the format that Terragrunt defines.
type providerAnswer struct {
	Credentials *AWSCredentials   `json:"awsCredentials"`
	Role        *AWSRole          `json:"awsRole"`
	Variables   map[string]string `json:"envs"`
}

func (g *Gate) askProvider(ctx context.Context, dir string) (map[string]string, error) {
	stdout, err := g.Output(ctx, dir, g.opts.AuthProvider)
	if err != nil {
		return nil, err
	}
	var answer providerAnswer
	if json.Unmarshal([]byte(stdout), &answer) != nil {
		// The decoder's error can quote the output, which holds credentials.
		return nil, fmt.Errorf(`%s must print a JSON object with "awsCredentials", "awsRole" or "envs", whose values are strings`, g.opts.AuthProvider[0])
	}
	for _, name := range slices.Sorted(maps.Keys(answer.Variables)) {
		g.ConcealFrom(fmt.Sprintf("variable %q of the auth provider", name), answer.Variables[name])
	}
	if answer.Credentials == nil && answer.Role != nil {
		if answer.Role.ARN == "" {
			return nil, errors.New(`"awsRole" needs a roleARN`)
		}
		if answer.Credentials, err = g.withVariables(answer.Variables).sessionOf(ctx, *answer.Role); err != nil {
			return nil, err
		}
	}
	if answer.Credentials == nil {
		return answer.Variables, nil
	}
	return g.withKeys(answer.Variables, answer.Credentials)
}
