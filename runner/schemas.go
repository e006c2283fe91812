package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/providers/required"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner/tofu"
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
	s, err := r.newStep("")
	if err != nil {
		return nil, err
	}
	defer s.close()
	read := &run.Schemas{Format: run.Format}
	for _, p := range providers {
		schema, err := s.cachedSchema(ctx, p)
		if schema.Required = p.String(); err != nil {
			schema.Error = r.Gate.Mask(err.Error())
			if !r.Gate.Has(capability.Env) {
				schema.Error += "\nOpenTofu runs with an empty environment; if it needs a mirror or a proxy from it, " + r.Gate.Remedy(capability.Env)
			}
		}
		read.Providers = append(read.Providers, schema)
	}
	return read, ctx.Err()
}

func (s *step) cachedSchema(ctx context.Context, p run.Provider) (run.ProviderSchema, error) {
	if s.SchemaCache == "" || p.Version == "" {
		return s.readSchema(ctx, p)
	}
	file := filepath.Join(s.SchemaCache, strings.ReplaceAll(p.Source, "/", "_")+"_"+p.Version+".json")
	if cached, err := os.ReadFile(file); err == nil && json.Valid(cached) {
		return run.ProviderSchema{Version: p.Version, Schema: cached}, nil
	}
	schema, err := s.readSchema(ctx, p)
	if err == nil {
		// A file that is torn is not valid JSON, and is written again.
		if err := errors.Join(os.MkdirAll(s.SchemaCache, 0o700), os.WriteFile(file, schema.Schema, 0o600)); err != nil {
			s.logger().WarnContext(ctx, "cannot cache a provider's schema", "error", err)
		}
	}
	return schema, err
}

func (s *step) readSchema(ctx context.Context, p run.Provider) (schema run.ProviderSchema, err error) {
	dir := s.scratchFile(p.String(), ".module")
	err = os.Mkdir(dir, 0o700)
	for name, content := range required.Module(p) {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	if err != nil {
		return schema, err
	}
	// Providers can be large, and the next one should have the room.
	defer os.RemoveAll(dir)
	cli := tofu.CLI{Gate: s.Gate, Program: s.Program, Dir: dir, Log: s.logOf(dir)}
	if err := s.runInit(ctx, cli, &workdir{UnitDir: dir}); err != nil {
		return schema, err
	}
	schemas, err := cli.ProviderSchemas(ctx)
	if err != nil {
		return schema, err
	}
	for address, found := range schemas {
		if address == p.Source || strings.HasSuffix(address, "/"+p.Source) {
			lock, _ := os.ReadFile(filepath.Join(dir, required.LockFile)) // the built-in provider has no version
			return run.ProviderSchema{Version: required.LockedVersion(lock, p.Source), Schema: found}, nil
		}
	}
	return schema, fmt.Errorf("%s printed no schema for it", s.Program)
}
