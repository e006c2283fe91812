package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/providers/required"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
)

// readRequiredSchemas does the work of a Schema run. It finds the providers
// itself: if a run could name one, whoever may plan could start any program.
func (r *Runner) readRequiredSchemas(ctx context.Context) (*run.Schemas, error) {
	providers, err := new(required.Finder).Providers(ctx, r.newEvaluator("validate", nil), r.Root)
	if err != nil {
		return nil, err
	}
	return r.ReadSchemas(ctx, providers)
}

// ReadSchemas installs and starts each provider by itself, so that one that fails hides no other.
func (r *Runner) ReadSchemas(ctx context.Context, providers []run.Provider) (*run.Schemas, error) {
	host := r.newHost(run.Schema.Command())
	if err := host.OpenScratch(); err != nil {
		return nil, err
	}
	defer host.CloseScratch()

	reader := schemaReader{host: host, cacheDir: r.SchemaCache, log: r.logger()}
	read := &run.Schemas{Format: run.Format}
	for _, p := range providers {
		schema, err := reader.readCached(ctx, p)
		schema.Required = p.String()
		if err != nil {
			schema.Error = r.explainSchemaFailure(err)
		}
		read.Providers = append(read.Providers, schema)
	}
	return read, ctx.Err()
}

func (r *Runner) explainSchemaFailure(err error) string {
	message := r.Gate.Mask(err.Error())
	if r.Gate.Has(capability.Env) {
		return message
	}
	return message + "\nOpenTofu runs with an empty environment; if it needs a mirror or a proxy from it, " + r.Gate.Remedy(capability.Env)
}

// schemaReader reads a provider's schema in a scratch module that requires nothing else.
type schemaReader struct {
	host *workdir.Host
	// cacheDir may be empty.
	cacheDir string
	log      *slog.Logger
}

// readCached keeps the schema of a provider whose version is locked.
func (s schemaReader) readCached(ctx context.Context, p run.Provider) (run.ProviderSchema, error) {
	if s.cacheDir == "" || p.Version == "" {
		return s.read(ctx, p)
	}
	file := filepath.Join(s.cacheDir, strings.ReplaceAll(p.Source, "/", "_")+"_"+p.Version+".json")
	// A file that is torn is not valid JSON, and is written again.
	if cached, err := os.ReadFile(file); err == nil && json.Valid(cached) {
		return run.ProviderSchema{Version: p.Version, Schema: cached}, nil
	}
	schema, err := s.read(ctx, p)
	if err != nil {
		return schema, err
	}
	if err := errors.Join(os.MkdirAll(s.cacheDir, 0o700), os.WriteFile(file, schema.Schema, 0o600)); err != nil {
		s.log.WarnContext(ctx, "cannot cache a provider's schema", "error", err)
	}
	return schema, nil
}

func (s schemaReader) read(ctx context.Context, p run.Provider) (run.ProviderSchema, error) {
	dir := s.host.ScratchFile(p.String(), ".module")
	if err := writeModule(dir, required.Module(p)); err != nil {
		return run.ProviderSchema{}, err
	}
	// Providers can be large, and the next one should have the room.
	defer os.RemoveAll(dir)
	scratch, err := s.host.InitScratch(ctx, dir)
	if err != nil {
		return run.ProviderSchema{}, err
	}
	schemas, err := scratch.ProviderSchemas(ctx)
	if err != nil {
		return run.ProviderSchema{}, err
	}
	for address, schema := range schemas {
		if address == p.Source || strings.HasSuffix(address, "/"+p.Source) {
			lock, _ := os.ReadFile(filepath.Join(dir, required.LockFile)) // The built-in provider has no version.
			return run.ProviderSchema{Version: required.LockedVersion(lock, p.Source), Schema: schema}, nil
		}
	}
	return run.ProviderSchema{}, fmt.Errorf("%s printed no schema for it", s.host.Program)
}

func writeModule(dir string, files map[string][]byte) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
