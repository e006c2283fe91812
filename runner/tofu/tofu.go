// Package tofu is the only code that starts OpenTofu or Terraform.
//
// It uses os/exec because terraform-exec refuses TF_VAR_ variables and sends
// the JSON of plans and outputs, secrets included, to the log.
package tofu

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/terragrunt/download"
	"github.com/mcpenv/mcpenv/runner/internal/unitlog"
)

// DataDir is where init keeps providers, modules and the backend's settings.
const DataDir = ".terraform"

// CLI runs the program in one directory.
type CLI struct {
	Gate    *capability.Gate
	Program string
	Dir     string
	// Defaults are variables that the gate's environment overrides, and Overrides those that override it.
	Defaults, Overrides []string
	// Options go to Init, Plan and Apply, before those that the method itself sets.
	Options []string
	// OnlyOptions keeps TF_CLI_ARGS variables from adding to them.
	OnlyOptions bool
	// StateOptions are the -var, -var-file and -state options that open the state. Each command that only reads gets those that it takes.
	StateOptions []string
	// Unset names variables of the gate's environment that programs do not get.
	Unset []string
	Log   unitlog.Log
}

// DefaultProgram is tofu, or terraform where only that is installed.
func DefaultProgram() string {
	if _, err := exec.LookPath("tofu"); err != nil {
		if _, err := exec.LookPath("terraform"); err == nil {
			return "terraform"
		}
	}
	return "tofu"
}

// Release is a program's name for itself, and its version.
type Release struct {
	Product string
	Version *version.Version
}

// LocksProviderCache reports whether several inits may fill one provider cache at the same time.
func (r Release) LocksProviderCache() bool {
	return r.atLeast("OpenTofu", "1.10")
}

// RechecksVariables reports whether an apply reads the variables again, and must find the values of its plan.
// Earlier releases refuse to be given any.
func (r Release) RechecksVariables() bool {
	return r.atLeast("OpenTofu", "1.9") || r.atLeast("Terraform", "1.10")
}

// ReadsWithVariables reports whether the commands that only read take -var and -var-file.
func (r Release) ReadsWithVariables() bool {
	return r.atLeast("OpenTofu", "1.8")
}

func (r Release) atLeast(product, least string) bool {
	return r.Product == product && r.Version.GreaterThanOrEqual(version.Must(version.NewVersion(least)))
}

var releaseLine = regexp.MustCompile(`(?m)^(OpenTofu|Terraform) v(\S+)`)

// Release asks the program what it is. The JSON answer would not say which of the two.
func (c CLI) Release(ctx context.Context) (Release, error) {
	out, err := c.reading().output(ctx, "version")
	if err != nil {
		return Release{}, err
	}
	match := releaseLine.FindSubmatch(out)
	if match == nil {
		return Release{}, fmt.Errorf("%s is neither OpenTofu nor Terraform; name one of them with --tf-path", c.Program)
	}
	v, err := version.NewVersion(string(match[2]))
	return Release{string(match[1]), v}, err
}

// Init installs providers and modules and connects the backend. backendFile
// may be empty; a file keeps the backend's credentials out of argv.
func (c CLI) Init(ctx context.Context, backendFile string) error {
	args := []string{"init", "-input=false", "-no-color"}
	if backendFile != "" {
		args = append(args, "-backend-config="+backendFile)
	}
	return c.run(ctx, nil, args...)
}

// Backend is where the state is. A setting that was left out is nil.
type Backend struct {
	Type   string
	Config map[string]any
}

// Backend returns the backend that Init connected.
func (c CLI) Backend() (Backend, error) {
	settings := struct{ Backend Backend }{Backend{Type: "local"}}
	data, err := os.ReadFile(filepath.Join(c.Dir, DataDir, "terraform.tfstate"))
	if err == nil {
		err = json.Unmarshal(data, &settings)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Backend{}, fmt.Errorf("read the backend's settings: %w", err)
	}
	return settings.Backend, nil
}

// Plan saves a plan and reports whether it changes anything. It takes no state
// lock, so read-only credentials are enough.
func (c CLI) Plan(ctx context.Context, planFile string, destroy bool) (changes bool, err error) {
	args := []string{"plan", "-input=false", "-no-color", "-lock=false", "-detailed-exitcode", "-out=" + planFile}
	if destroy {
		args = append(args, "-destroy")
	}
	err = c.run(ctx, nil, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 2 {
		return true, nil
	}
	return false, err
}

// Show returns a saved plan and its JSON document, secrets and all.
func (c CLI) Show(ctx context.Context, planFile string) (*tfjson.Plan, []byte, error) {
	document, err := c.reading("var", "var-file").output(ctx, "show", "-json", "-no-color", planFile)
	if err != nil {
		return nil, nil, err
	}
	var plan tfjson.Plan
	plan.UseJSONNumber(true)
	if err := json.Unmarshal(document, &plan); err != nil {
		return nil, nil, fmt.Errorf("decode the plan: %w", err)
	}
	return &plan, document, nil
}

// Apply applies a saved plan. There is no way to apply without one.
func (c CLI) Apply(ctx context.Context, planFile string) error {
	return c.run(ctx, nil, "apply", "-input=false", "-no-color", planFile)
}

// Output is one output in a state.
type Output struct {
	Sensitive bool            `json:"sensitive"`
	Type      json.RawMessage `json:"type"`
	Value     json.RawMessage `json:"value"`
}

// Outputs reads the state's outputs.
func (c CLI) Outputs(ctx context.Context) (map[string]Output, error) {
	out, err := c.reading("var", "var-file", "state").output(ctx, "output", "-json", "-no-color")
	if err != nil {
		return nil, err
	}
	var outputs map[string]Output
	if err := json.Unmarshal(out, &outputs); err != nil {
		return nil, fmt.Errorf("decode the outputs: %w", err)
	}
	return outputs, nil
}

// ProviderSchemas returns the schemas of the installed providers, by address.
func (c CLI) ProviderSchemas(ctx context.Context) (map[string]json.RawMessage, error) {
	out, err := c.reading().output(ctx, "providers", "schema", "-json")
	if err != nil {
		return nil, err
	}
	var document struct {
		Providers map[string]json.RawMessage `json:"provider_schemas"`
	}
	if err := json.Unmarshal(out, &document); err != nil {
		return nil, fmt.Errorf("decode the schemas: %w", err)
	}
	return document.Providers, nil
}

// Environ returns the variables that the program gets, given the gate's.
func (c CLI) Environ(granted []string) []string {
	granted = slices.DeleteFunc(slices.Clone(granted), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(c.Unset, name)
	})
	return slices.Concat(c.Defaults, granted, c.Overrides, []string{"TF_DATA_DIR=" + DataDir, "TF_IN_AUTOMATION=1", "CHECKPOINT_DISABLE=1"})
}

// Variables returns the program's environment by name.
func (c CLI) Variables(ctx context.Context) (map[string]string, error) {
	if err := c.Gate.Authenticate(ctx); err != nil {
		return nil, err
	}
	variables := map[string]string{}
	for _, variable := range c.Environ(c.Gate.Environ()) {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	return variables, nil
}

// reading returns the CLI for a command that only reads, and takes the StateOptions with these names.
func (c CLI) reading(names ...string) CLI {
	c.Options, c.OnlyOptions = nil, true
	for _, option := range c.StateOptions {
		if name, _, _ := strings.Cut(strings.TrimLeft(option, "-"), "="); slices.Contains(names, name) {
			c.Options = append(c.Options, option)
		}
	}
	return c
}

// output returns what a command printed.
func (c CLI) output(ctx context.Context, args ...string) ([]byte, error) {
	var out bytes.Buffer
	err := c.run(ctx, &out, args...)
	return out.Bytes(), err
}

// run starts the program and waits for it, however long an interrupt takes. With a nil stdout, that goes to the log.
func (c CLI) run(ctx context.Context, stdout io.Writer, args ...string) error {
	cmd, err := c.Gate.Tool(ctx, c.Program, args...)
	if err != nil {
		return err
	}
	// Only init fetches modules, so providers never see the logins in their environment.
	if args[0] == "init" {
		logins, err := download.InitVariables(c.Gate)
		if err != nil {
			return fmt.Errorf("prepare the credentials for modules: %w", err)
		}
		cmd.Env = append(cmd.Env, logins...)
	}
	cmd.Dir, cmd.Stdout, cmd.Env = c.Dir, stdout, c.Environ(cmd.Env)
	command := commandOf(args)
	if c.OnlyOptions {
		cmd.Env = append(cmd.Env, "TF_CLI_ARGS=", "TF_CLI_ARGS_"+command+"=")
	}
	if len(c.Options) > 0 {
		cmd.Env = withOptions(cmd.Env, command, c.Options)
	}
	return c.Log.Run(filepath.Base(c.Program)+" "+args[0], cmd)
}

// commandOf spells a command as the name of its TF_CLI_ARGS variable does.
func commandOf(args []string) string {
	if slices.Contains([]string{"state", "workspace", "providers"}, args[0]) {
		return args[0] + "_" + args[1]
	}
	return strings.ReplaceAll(args[0], "-", "_")
}

// withOptions adds to a command's TF_CLI_ARGS variable. In argv, a secret in a -var would be there for every user to see.
func withOptions(environ []string, command string, options []string) []string {
	prefix := "TF_CLI_ARGS_" + command + "="
	variable := prefix
	for _, set := range environ {
		if strings.HasPrefix(set, prefix) {
			variable = set
		}
	}
	for _, option := range options {
		variable += " '" + strings.ReplaceAll(option, "'", `'"'"'`) + "'"
	}
	return append(environ, variable)
}
