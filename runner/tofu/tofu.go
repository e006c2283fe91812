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
	"strings"
	"syscall"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// DataDir is where init keeps providers, modules and the backend's settings.
const DataDir = ".terraform"

// maxErrorBytes bounds how much of the log an error quotes.
const maxErrorBytes = 4 << 10

// CLI runs the program in one directory.
type CLI struct {
	Gate    *capability.Gate
	Program string
	Dir     string
	// Defaults are variables that the gate's environment overrides.
	Defaults []string
	// LogPath is the file that output is appended to.
	LogPath string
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

// Version returns the program's version.
func (c CLI) Version(ctx context.Context) (string, error) {
	var v tfjson.VersionOutput
	err := c.decode(ctx, &v, "version", "-json")
	return v.Version, err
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

// Backend returns the type of the backend that Init connected.
func (c CLI) Backend() (string, error) {
	data, err := os.ReadFile(filepath.Join(c.Dir, DataDir, "terraform.tfstate"))
	if errors.Is(err, fs.ErrNotExist) {
		return "local", nil
	}
	if err != nil {
		return "", err
	}
	var settings struct{ Backend struct{ Type string } }
	settings.Backend.Type = "local"
	if err := json.Unmarshal(data, &settings); err != nil {
		return "", fmt.Errorf("decode the backend's settings: %w", err)
	}
	return settings.Backend.Type, nil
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
	var out bytes.Buffer
	if err := c.run(ctx, &out, "show", "-json", "-no-color", planFile); err != nil {
		return nil, nil, err
	}
	var plan tfjson.Plan
	plan.UseJSONNumber(true)
	if err := json.Unmarshal(out.Bytes(), &plan); err != nil {
		return nil, nil, fmt.Errorf("decode the plan: %w", err)
	}
	return &plan, out.Bytes(), nil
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
	var outputs map[string]Output
	err := c.decode(ctx, &outputs, "output", "-json", "-no-color")
	return outputs, err
}

// StateIsEmpty reports whether the state holds no resource and no output.
func (c CLI) StateIsEmpty(ctx context.Context) (bool, error) {
	var out bytes.Buffer
	if err := c.run(ctx, &out, "state", "pull"); err != nil {
		return false, err
	}
	var state struct {
		Resources []json.RawMessage
		Outputs   map[string]json.RawMessage
	}
	// Nothing is printed for a state that was never written.
	if err := json.NewDecoder(&out).Decode(&state); err != nil && !errors.Is(err, io.EOF) {
		return false, fmt.Errorf("decode the state: %w", err)
	}
	return len(state.Resources)+len(state.Outputs) == 0, nil
}

func (c CLI) decode(ctx context.Context, into any, args ...string) error {
	var out bytes.Buffer
	if err := c.run(ctx, &out, args...); err != nil {
		return err
	}
	if err := json.Unmarshal(out.Bytes(), into); err != nil {
		return fmt.Errorf("decode the answer of %s %s: %w", c.Program, args[0], err)
	}
	return nil
}

// run starts the program and waits for it. With a nil stdout, that goes to the log too.
func (c CLI) run(ctx context.Context, stdout io.Writer, args ...string) error {
	cmd, err := c.Gate.Tool(ctx, c.Program, args...)
	if err != nil {
		return err
	}
	// A file and not a pipe: should this process die, an apply is not killed by SIGPIPE.
	log, err := os.OpenFile(c.LogPath, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	start, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}

	cmd.Dir = c.Dir
	cmd.Env = append(append([]string{}, c.Defaults...), cmd.Env...)
	cmd.Env = append(cmd.Env, "TF_DATA_DIR="+DataDir, "TF_IN_AUTOMATION=1", "CHECKPOINT_DISABLE=1")
	cmd.Stdout, cmd.Stderr = log, log
	if stdout != nil {
		cmd.Stdout = stdout
	}
	// One interrupt makes OpenTofu save state and unlock; a second, or a kill,
	// loses both. Its own process group keeps a terminal's Ctrl-C from being the second.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 0

	err = cmd.Run()
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return nil
	}
	return fmt.Errorf("%s %s: %w%s", filepath.Base(c.Program), args[0], err, c.complaint(log, start))
}

// complaint quotes the log from the first error that was printed after offset.
func (c CLI) complaint(log *os.File, offset int64) string {
	printed, err := ReadTail(log, offset, 1<<20)
	if err != nil {
		return ""
	}
	text := c.Gate.Mask(string(printed))
	if i := strings.Index("\n"+text, "\nError: "); i >= 0 {
		text = text[i:min(len(text), i+maxErrorBytes)]
	} else {
		text = text[max(0, len(text)-maxErrorBytes):]
	}
	return strings.TrimRight("\n"+strings.TrimSpace(strings.ToValidUTF8(text, "")), "\n")
}

// ReadTail reads a file from offset on, or only its last limit bytes if that is less.
func ReadTail(f *os.File, offset, limit int64) ([]byte, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(f, max(offset, info.Size()-limit), limit))
}
