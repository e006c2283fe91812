package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-version"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// initialize runs init, and checks that the state is where it should be.
func (s *step) initialize(ctx context.Context, w *workdir) error {
	dir := s.dirOf(w)
	if unpushed := filepath.Join(dir, erroredState); exists(unpushed) {
		return unpushedEarlier(unpushed)
	}
	hadLock := exists(filepath.Join(dir, lockFile))
	err := s.retrying(ctx, w, func() error {
		return s.withHooks(ctx, w, "init", func(cli tofu.CLI) error {
			s.concealVariables(ctx, cli, w)
			return s.runInit(ctx, cli, w)
		})
	})
	if err != nil {
		return err
	}
	w.unlocked = !hadLock && exists(filepath.Join(dir, lockFile))
	switch w.backend, err = s.cli(w).Backend(); {
	case err != nil:
		return err
	case w.Backend != "" && w.backend.Type != w.Backend:
		return fmt.Errorf("remote_state asks for the %q backend, but the module uses %q; add `generate` to remote_state, or a backend %q block to the module", w.Backend, w.backend.Type, w.Backend)
	case s.EphemeralDisk && (w.backend.Type == "local" || w.backend.Type == "inmem"):
		return errors.New("this unit keeps local state, which would be lost with the pod; give it a remote backend with remote_state")
	}
	w.initialized = hashBackend(w.backend)
	return nil
}

func (s *step) runInit(ctx context.Context, cli tofu.CLI, w *workdir) (err error) {
	if cli.Options, err = w.Rules.initOptions(ctx, cli, s.applying); err != nil {
		return err
	}
	cli.OnlyOptions = true
	settings := ""
	if w.BackendSettings != "" {
		settings = s.scratchFile(w.UnitDir, ".tfbackend")
		if err := os.WriteFile(settings, []byte(w.BackendSettings), 0o600); err != nil {
			return err
		}
	}
	if s.ProviderCache == "" {
		return cli.Init(ctx, settings)
	}
	return s.initWithCache(ctx, cli, w, settings)
}

// release asks the program what it is, once in a step.
func (s *step) release(ctx context.Context, cli tofu.CLI) (tofu.Release, error) {
	return s.releases.Get(s.Program, func() (tofu.Release, error) {
		// No one unit's credentials, variables or directory may decide the answer for all.
		return tofu.CLI{Gate: s.Gate, Program: s.Program, Dir: s.scratch, Log: cli.Log}.Release(ctx)
	})
}

// keepLockFile gives the unit the lock file that init wrote, as Terragrunt does.
func (s *step) keepLockFile(cfg *terragrunt.Config, w *workdir) error {
	if s.detached || s.EphemeralDisk || cfg.Terraform != nil && !cfg.Terraform.CopyLockFile {
		return nil
	}
	made, err := os.ReadFile(filepath.Join(s.dirOf(w), lockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	own := filepath.Join(w.UnitDir, lockFile)
	if old, _ := os.ReadFile(own); err != nil || bytes.Equal(old, made) {
		return err
	}
	return s.replaceFile(own, made, 0o644)
}

// terragruntVersions are the release that runs are compared with, and the one whose language is read.
var terragruntVersions = []string{"1.0.6", "1.1.3"}

func (s *step) checkVersions(ctx context.Context, cfg *terragrunt.Config, w *workdir) error {
	if constraint := cfg.TerragruntVersionConstraint; constraint != "" {
		allowed, err := version.NewConstraint(constraint)
		if err != nil {
			return fmt.Errorf("terragrunt_version_constraint: %w", err)
		}
		if !slices.ContainsFunc(terragruntVersions, func(v string) bool { return allowed.Check(version.Must(version.NewVersion(v))) }) {
			return fmt.Errorf("terragrunt_version_constraint is %q, and mcpenv stands in for Terragrunt %v; widen the constraint", constraint, terragruntVersions)
		}
	}
	constraint := cfg.TerraformVersionConstraint
	if constraint == "" {
		return nil
	}
	allowed, err := version.NewConstraint(constraint)
	if err != nil {
		return fmt.Errorf("terraform_version_constraint: %w", err)
	}
	release, err := s.release(ctx, s.cli(w))
	if err == nil && !allowed.Check(release.Version) {
		err = fmt.Errorf("terraform_version_constraint is %q, but %s is %s %s; name another program with --tf-path, or widen the constraint", constraint, s.Program, release.Product, release.Version)
	}
	return err
}
