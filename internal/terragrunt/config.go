package terragrunt

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// Config is a unit's configuration, merged with its includes. Every value in
// it is known and unmarked.
type Config struct {
	// Path is the absolute path of the unit's file.
	Path string
	// Terraform, RemoteState, Errors and Exclude are nil if the block is absent.
	Terraform   *Terraform
	RemoteState *RemoteState
	Errors      *Errors
	Exclude     *Exclude
	Generate    []Generate
	// Dependencies are the dependency blocks, disabled ones too.
	Dependencies []Dependency
	Inputs       map[string]cty.Value

	PreventDestroy bool
	Role           capability.AWSRole
	DownloadDir    string

	TerraformVersionConstraint, TerragruntVersionConstraint string

	// Consumed lists every dependency whose outputs entered the evaluation,
	// through includes and read_terragrunt_config too.
	Consumed []Consumption
	// EnvDefaults names the variables for which get_env gave its default.
	EnvDefaults []string
	// RefusedPrograms holds the refusal of each run_cmd that gave "" instead of running.
	RefusedPrograms []string
	// ReadsCommand means that another command could have given other values.
	ReadsCommand bool
	// ReadsFiles means that a function such as file() was called, and RunsPrograms that run_cmd was.
	ReadsFiles, RunsPrograms bool
	// LacksInputs is set by LoadPartly if it left out inputs.
	LacksInputs bool

	doc *document
}

// Terraform is the terraform block.
type Terraform struct {
	Source                              string
	IncludeInCopy, ExcludeFromCopy      []string
	CopyLockFile                        bool
	ExtraArguments                      []ExtraArguments
	BeforeHooks, AfterHooks, ErrorHooks []Hook
}

// ExtraArguments is an extra_arguments block.
type ExtraArguments struct {
	Name                               string
	Commands, Arguments                []string
	RequiredVarFiles, OptionalVarFiles []string
	EnvVars                            map[string]string
}

// Hook is a before_hook, after_hook or error_hook block.
type Hook struct {
	Name              string
	Commands, Execute []string
	// OnErrors holds an error hook's regular expressions.
	OnErrors                   []string
	WorkingDir                 string
	RunOnError, SuppressStdout bool
	// If is false only when the block says so.
	If bool
}

// RemoteState is the remote_state block.
type RemoteState struct {
	Backend     string
	Config      map[string]cty.Value
	Generate    *BackendFile
	DisableInit bool
	Encryption  map[string]cty.Value
	// Role is the unit's, under which the state is read.
	Role capability.AWSRole
}

// BackendFile says where remote_state writes its backend block.
type BackendFile = struct{ Path, IfExists string }

// Generate is a generate block, with its defaults filled in.
type Generate struct {
	Name, Path, IfExists, IfDisabled string
	Contents, CommentPrefix          string
	Disable, DisableSignature        bool
	HCLFmt                           bool
}

// Dependency is a dependency block.
type Dependency struct {
	Name string
	// ConfigPath is as the block gives it, often relative to the unit.
	ConfigPath string
}

// Errors is the errors block.
type Errors struct {
	Retry  []Retry
	Ignore []Ignore
}

// Retry is a retry rule of the errors block.
type Retry struct {
	Name                          string
	RetryableErrors               []string
	MaxAttempts, SleepIntervalSec int
}

// Ignore is an ignore rule of the errors block.
type Ignore struct {
	Name, Message   string
	IgnorableErrors []string
	Signals         map[string]cty.Value
}

// Exclude is the exclude block.
type Exclude struct {
	If, ExcludeDependencies, NoRun bool
	Actions                        []string
}

// Applies reports whether the block drops its unit from a run of command.
func (x *Exclude) Applies(command string) bool {
	return x != nil && x.If && slices.ContainsFunc(x.Actions, func(action string) bool {
		return action == command || action == "all" || action == "all_except_output" && command != "output"
	})
}

func (d *document) config(path string) *Config {
	c := &Config{
		Path:                        path,
		Terraform:                   d.terraform(),
		RemoteState:                 d.remoteState(),
		Errors:                      d.errors(),
		Exclude:                     d.exclude(),
		Inputs:                      d.inputs.values(),
		PreventDestroy:              d.attrs.flag("prevent_destroy", false),
		DownloadDir:                 d.attrs.text("download_dir"),
		TerraformVersionConstraint:  d.attrs.text("terraform_version_constraint"),
		TerragruntVersionConstraint: d.attrs.text("terragrunt_version_constraint"),
		Generate:                    d.generate(),
		doc:                         d,
	}
	for _, b := range d.blocks[dependencyBlock] {
		c.Dependencies = append(c.Dependencies, Dependency{Name: b.label, ConfigPath: b.text("config_path")})
	}
	return c
}

func (d *document) generate() (blocks []Generate) {
	for _, b := range d.blocks[generateBlock] {
		attrs := b.withDefaults(generateBlock)
		blocks = append(blocks, Generate{
			Name:             b.label,
			Path:             attrs.text("path"),
			IfExists:         attrs.text("if_exists"),
			IfDisabled:       attrs.text("if_disabled"),
			Contents:         attrs.text("contents"),
			CommentPrefix:    attrs.text("comment_prefix"),
			Disable:          attrs.flag("disable", false),
			DisableSignature: attrs.flag("disable_signature", false),
			HCLFmt:           attrs.flag("hcl_fmt", true),
		})
	}
	return blocks
}

func (d *document) terraform() *Terraform {
	b, ok := d.single(terraformBlock)
	if !ok {
		return nil
	}
	t := &Terraform{
		Source:          b.text("source"),
		IncludeInCopy:   b.texts("include_in_copy"),
		ExcludeFromCopy: b.texts("exclude_from_copy"),
		CopyLockFile:    b.flag("copy_terraform_lock_file", true),
		BeforeHooks:     d.hooks(beforeHookBlock),
		AfterHooks:      d.hooks(afterHookBlock),
		ErrorHooks:      d.hooks(errorHookBlock),
	}
	for _, b := range d.blocks[extraArgumentsBlock] {
		env := map[string]string{}
		for name, value := range b.object("env_vars") {
			env[name] = value.AsString()
		}
		t.ExtraArguments = append(t.ExtraArguments, ExtraArguments{
			Name:             b.label,
			Commands:         b.texts("commands"),
			Arguments:        b.texts("arguments"),
			RequiredVarFiles: b.texts("required_var_files"),
			OptionalVarFiles: b.texts("optional_var_files"),
			EnvVars:          env,
		})
	}
	return t
}

func (d *document) hooks(kind *blockKind) []Hook {
	var hooks []Hook
	for _, b := range d.blocks[kind] {
		hooks = append(hooks, Hook{
			Name:           b.label,
			Commands:       b.texts("commands"),
			Execute:        b.texts("execute"),
			OnErrors:       b.texts("on_errors"),
			WorkingDir:     b.text("working_dir"),
			RunOnError:     b.flag("run_on_error", false),
			SuppressStdout: b.flag("suppress_stdout", false),
			If:             b.flag("if", true),
		})
	}
	return hooks
}

func (d *document) remoteState() *RemoteState {
	b, ok := d.single(remoteStateBlock)
	if !ok {
		return nil
	}
	state := &RemoteState{
		Backend:     b.text("backend"),
		Config:      b.object("config"),
		DisableInit: b.flag("disable_init", false),
		Encryption:  b.object("encryption"),
	}
	if generate := b.object("generate"); generate != nil {
		state.Generate = &BackendFile{Path: generate["path"].AsString(), IfExists: generate["if_exists"].AsString()}
	}
	return state
}

func (d *document) errors() *Errors {
	if _, ok := d.single(errorsBlock); !ok {
		return nil
	}
	rules := &Errors{}
	for _, b := range d.blocks[retryBlock] {
		rules.Retry = append(rules.Retry, Retry{
			Name:             b.label,
			RetryableErrors:  b.texts("retryable_errors"),
			MaxAttempts:      b.number("max_attempts"),
			SleepIntervalSec: b.number("sleep_interval_sec"),
		})
	}
	for _, b := range d.blocks[ignoreBlock] {
		rules.Ignore = append(rules.Ignore, Ignore{
			Name:            b.label,
			Message:         b.text("message"),
			IgnorableErrors: b.texts("ignorable_errors"),
			Signals:         b.object("signals"),
		})
	}
	return rules
}

func (d *document) exclude() *Exclude {
	b, ok := d.single(excludeBlock)
	if !ok {
		return nil
	}
	return &Exclude{
		If:                  b.flag("if", false),
		ExcludeDependencies: b.flag("exclude_dependencies", false),
		NoRun:               b.flag("no_run", false),
		Actions:             b.texts("actions"),
	}
}
