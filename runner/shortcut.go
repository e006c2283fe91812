package runner

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/terragrunt"
	"github.com/mcpenv/mcpenv/internal/terragrunt/download"
	"github.com/mcpenv/mcpenv/runner/internal/declared"
	"github.com/mcpenv/mcpenv/runner/internal/script"
	"github.com/mcpenv/mcpenv/runner/tofu"
)

// Reading a state with nothing but its backend block spares the unit's providers, and its own dependencies.

// shortCut returns the unit's placement if remote_state alone leads to the state that its apply writes, or else nil.
func (l *loader) shortCut(ctx context.Context, configPath string) *terragrunt.Config {
	cfg, err := l.evaluator.LoadPlacement(ctx, configPath)
	if err != nil || cfg == nil {
		return nil // The whole evaluation tells of a mistake.
	}
	rs := cfg.RemoteState
	if rs.Generate == nil {
		return nil // The module's own block may hold further settings.
	}
	if rs.Backend == "local" {
		workspace, _ := l.Gate.LookupEnv(tofu.WorkspaceVariable)
		if !filepath.IsAbs(textSetting(rs.Config, "path")) || workspace != "" && !filepath.IsAbs(textSetting(rs.Config, "workspace_dir")) {
			return nil
		}
	}
	if l.doubtPlacement(ctx, cfg) != "" {
		return nil
	}
	return cfg
}

// doubtPlacement names something other than remote_state that can decide where the unit's state is, or is empty.
func (s *step) doubtPlacement(ctx context.Context, cfg *terragrunt.Config) string {
	if tf := cfg.Terraform; tf != nil {
		if doubt := doubtCommands(tf); doubt != "" {
			return doubt
		}
	}
	if arguments, _ := s.Gate.LookupEnv(argumentsVariable + "_init"); strings.Contains(arguments, "backend-config") {
		return argumentsVariable + "_init can say where the state is"
	}
	for _, block := range cfg.Generate {
		if isUnknown(block.Path) || declared.IsOverride(block.Path) || strings.Contains(block.Path, tofu.DataDir+"/") {
			return fmt.Sprintf("generate %q can say where the state is", block.Name)
		}
	}
	w, err := s.describeWorkdir(cfg)
	if err != nil {
		return err.Error()
	}
	if workspace, _ := tofu.SelectedWorkspace(s.dirOf(w)); workspace != tofu.DefaultWorkspace {
		return fmt.Sprintf("the workspace %q is selected", workspace)
	}
	backendFile := cfg.RemoteState.Generate
	for _, dir := range s.codeDirs(ctx, cfg, w) {
		kept := backendFile != nil && backendFile.IfExists == "skip" && exists(filepath.Join(dir, backendFile.Path))
		if kept || declared.BackendOf(dir).Overridden {
			return "the module has a backend of its own"
		}
	}
	return ""
}

func doubtCommands(tf *terragrunt.Terraform) string {
	isFor := func(commands []string, wanted ...string) bool {
		return slices.ContainsFunc(commands, func(command string) bool { return slices.Contains(wanted, command) || isUnknown(command) })
	}
	mayAct := func(h terragrunt.Hook) bool { return !script.IsInert(script.Of(h.Execute)) }
	for _, h := range tf.BeforeHooks {
		if isFor(h.Commands, initFromModule, "init", "output", "apply") && mayAct(h) {
			return fmt.Sprintf("before_hook %q can say where the state is", h.Name)
		}
	}
	for _, h := range tf.AfterHooks {
		if isFor(h.Commands, readConfig, initFromModule, "init") && mayAct(h) {
			return fmt.Sprintf("after_hook %q can say where the state is", h.Name)
		}
	}
	for _, block := range tf.ExtraArguments {
		setsEnvironment := slices.ContainsFunc(slices.Collect(maps.Keys(block.EnvVars)), func(name string) bool { return !strings.HasPrefix(name, inputPrefix) })
		placesState := slices.ContainsFunc(block.Arguments, func(word string) bool {
			return named("backend-config", "state")(word) || strings.HasPrefix(word, terragrunt.Unknown)
		})
		if (setsEnvironment || placesState) && isFor(block.Commands, "init", "output", "plan", "apply") {
			return fmt.Sprintf("extra_arguments %q can say where the state is", block.Name)
		}
	}
	return ""
}

// codeDirs returns the directories that the unit's root module is copied from.
func (s *step) codeDirs(ctx context.Context, cfg *terragrunt.Config, w *workdir) []string {
	dirs := []string{w.UnitDir}
	if sourceOf(cfg) == "" {
		return dirs
	}
	source, err := terragrunt.UnitSource(w.UnitDir, sourceOf(cfg))
	top := source.Root
	if err == nil && source.Local() {
		err = s.Gate.CheckRead(filepath.Join(top, source.Subdir))
	} else if err == nil {
		top, err = download.Fetch(ctx, s.unitGate(w), source)
	}
	if err != nil {
		s.Gate.Degrade("the state of %s was read where remote_state says; its module, which could override that, was not looked at: %v", s.nameOf(w), err)
		return dirs
	}
	return append(dirs, filepath.Join(top, source.Subdir))
}

// withBackend calls use with a workdir that holds only the unit's backend.
func (l *loader) withBackend(ctx context.Context, cfg *terragrunt.Config, use func(*workdir) error) error {
	unit, rs := l.opened(cfg.Path), cfg.RemoteState
	unit.mu.Lock()
	defer unit.mu.Unlock()
	if unit.backend != nil {
		return use(unit.backend)
	}
	block, err := backendBlock(rs)
	if err != nil {
		return err
	}
	w := &workdir{UnitDir: filepath.Dir(cfg.Path), Subdir: ".", Backend: rs.Backend, Rules: rules{Role: rs.Role}, generated: []string{string(block)}}
	if err := populate(l.step, w, map[string]moduleFile{"backend.tf": {content: block}}, nil); err != nil {
		return err
	}
	if err := l.initialize(ctx, w); err != nil {
		return err
	}
	unit.backend = w
	return use(w)
}
