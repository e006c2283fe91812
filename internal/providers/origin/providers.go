package origin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/providers"
	"github.com/mcpenv/mcpenv/internal/providers/required"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terragrunt"
)

// Look-ups wait while a provider is tried again, so the pause grows with the time that the attempt took.
const (
	minPause        = 30 * time.Second
	maxPause        = 15 * time.Minute
	pausePerAttempt = 20
)

// ErrNoProviders means that there is no schema to read.
var ErrNoProviders = errors.New("no module under the server root requires a provider")

// SchemaReader reads the schemas of at least the providers that it is given.
type SchemaReader func(ctx context.Context, providers []run.Provider) (*run.Schemas, error)

// Providers keeps the schemas of the providers that were last required. The zero value is ready for use.
type Providers struct {
	finder required.Finder

	turn turn
	// known are by the required provider's string.
	known map[string]knownProvider
	// catalog joins those in joined.
	catalog *providers.Providers
	joined  []*providers.Provider
}

type knownProvider struct {
	*providers.Provider
	err error
	// retry is when err expires.
	retry time.Time
}

// Open returns the catalog of the providers that the units under root require, and their names.
// One that cannot be read is noted at the gate, unless none can.
func (c *Providers) Open(ctx context.Context, ev *terragrunt.Evaluator, root string, read SchemaReader) (*providers.Providers, []string, error) {
	gate := ev.Gate()
	if err := gate.Require(capability.Exec, "reading the providers' schemas"); err != nil {
		return nil, nil, err
	}
	wanted, err := c.finder.Providers(ctx, ev, root)
	if err == nil && len(wanted) == 0 {
		err = ErrNoProviders
	}
	if err == nil {
		err = c.turn.take(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	defer c.turn.release()
	if err := c.refresh(ctx, wanted, read); err != nil {
		return nil, nil, err
	}

	var loaded []*providers.Provider
	var names []string
	for _, p := range wanted {
		if known := c.known[p.String()]; known.err != nil {
			gate.Degrade("the schema of %s could not be read: %v", p, known.err)
		} else {
			loaded, names = append(loaded, known.Provider), append(names, known.Name)
		}
	}
	if len(loaded) == 0 {
		return nil, nil, errors.New("no provider's schema could be read")
	}
	if !slices.Equal(loaded, c.joined) {
		c.catalog, c.joined = providers.Join(loaded), loaded
	}
	return c.catalog, names, nil
}

// refresh makes known hold the wanted providers, and no other.
func (c *Providers) refresh(ctx context.Context, wanted []run.Provider, read SchemaReader) error {
	maps.DeleteFunc(c.known, func(name string, known knownProvider) bool {
		return known.err != nil && time.Now().After(known.retry) ||
			!slices.ContainsFunc(wanted, func(p run.Provider) bool { return p.String() == name })
	})
	missing := slices.DeleteFunc(slices.Clone(wanted), func(p run.Provider) bool {
		_, known := c.known[p.String()]
		return known
	})
	if len(missing) == 0 {
		return nil
	}
	began := time.Now()
	schemas, err := read(ctx, missing)
	if err != nil {
		return fmt.Errorf("read the providers' schemas: %w", err)
	}
	if c.known == nil {
		c.known = map[string]knownProvider{}
	}
	retry := time.Now().Add(min(max(pausePerAttempt*time.Since(began), minPause), maxPause))
	for _, p := range missing {
		known := knownProvider{retry: retry}
		switch i := slices.IndexFunc(schemas.Providers, func(s run.ProviderSchema) bool { return s.Required == p.String() }); {
		case i < 0:
			known.err = errors.New("as the plan identity evaluates them, the units do not require it")
		case schemas.Providers[i].Error != "":
			known.err = errors.New(schemas.Providers[i].Error)
		default:
			known.Provider, known.err = providers.ParseProvider(p.Source, schemas.Providers[i].Version, schemas.Providers[i].Schema)
		}
		c.known[p.String()] = known
	}
	return nil
}
