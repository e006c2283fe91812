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
	if err != nil {
		return nil, nil, err
	}
	if len(wanted) == 0 {
		return nil, nil, ErrNoProviders
	}
	if err := c.turn.take(ctx); err != nil {
		return nil, nil, err
	}
	defer c.turn.release()
	if err := c.refresh(ctx, wanted, read); err != nil {
		return nil, nil, err
	}

	var loaded []*providers.Provider
	var names []string
	for _, p := range wanted {
		known := c.known[p.String()]
		if known.err != nil {
			gate.Degrade("the schema of %s could not be read: %v", p, known.err)
			continue
		}
		loaded = append(loaded, known.Provider)
		names = append(names, known.Name)
	}
	if len(loaded) == 0 {
		return nil, nil, errors.New("no provider's schema could be read")
	}
	if !slices.Equal(loaded, c.joined) {
		c.catalog = providers.Join(loaded)
		c.joined = loaded
	}
	return c.catalog, names, nil
}

// refresh makes known hold the wanted providers, and no other.
func (c *Providers) refresh(ctx context.Context, wanted []run.Provider, read SchemaReader) error {
	maps.DeleteFunc(c.known, func(name string, known knownProvider) bool {
		isWanted := slices.ContainsFunc(wanted, func(p run.Provider) bool { return p.String() == name })
		mayRetry := known.err != nil && time.Now().After(known.retry)
		return !isWanted || mayRetry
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
	pause := min(max(pausePerAttempt*time.Since(began), minPause), maxPause)
	retry := time.Now().Add(pause)
	for _, p := range missing {
		provider, err := parseSchemaOf(p, schemas)
		c.known[p.String()] = knownProvider{Provider: provider, err: err, retry: retry}
	}
	return nil
}

func parseSchemaOf(p run.Provider, schemas *run.Schemas) (*providers.Provider, error) {
	i := slices.IndexFunc(schemas.Providers, func(s run.ProviderSchema) bool { return s.Required == p.String() })
	if i < 0 {
		return nil, errors.New("as the plan identity evaluates them, the units do not require it")
	}
	found := schemas.Providers[i]
	if found.Error != "" {
		return nil, errors.New(found.Error)
	}
	return providers.ParseProvider(p.Source, found.Version, found.Schema)
}
