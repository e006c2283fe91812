package tofu

import (
	"bytes"
	"compress/flate"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"
)

// Scratch is a CLI for a module that only requires providers, and so has no inputs, workspace or state.
//
// Its commands run through terraform-exec, with the program and the environment that the gate gives.
// Where that library cannot pass on all that the command is given, such as -plugin-dir in
// TF_CLI_ARGS_init or TF_LOG, they run as those of a CLI do.
type Scratch CLI

// Init installs the module's providers.
func (s Scratch) Init(ctx context.Context) error {
	tf, faithful, err := s.open(ctx, "init")
	if err != nil {
		return err
	}
	if !faithful || !answersVersionProbe(ctx, tf) {
		return CLI(s).Init(ctx, "")
	}
	var stdout, stderr bytes.Buffer
	tf.SetStdout(&stdout)
	tf.SetStderr(&stderr)
	// The library adds -backend=true, -get=true and -upgrade=false, which are the defaults.
	if err := tf.Init(ctx); err != nil {
		return s.failure(ctx, "init", err, stdout.String()+stderr.String())
	}
	return nil
}

// ProviderSchemas returns the schemas of the installed providers, by address, exactly as the program prints them.
func (s Scratch) ProviderSchemas(ctx context.Context) (map[string]json.RawMessage, error) {
	tf, faithful, err := Scratch(CLI(s).reading()).open(ctx, "providers", "schema")
	if err != nil {
		return nil, err
	}
	if !faithful {
		return CLI(s).ProviderSchemas(ctx)
	}
	// What the library decodes lacks the fields that it does not know, so the printed document is kept instead.
	// That decoding cannot be turned off and takes much memory, so our copy waits for it compressed.
	// A file would not do: the library stops reading after a failed write, and the program would hang.
	var compressed, stderr bytes.Buffer
	compressor, err := flate.NewWriter(&compressed, flate.BestSpeed)
	if err != nil {
		return nil, err
	}
	tf.SetStdout(compressor)
	tf.SetStderr(&stderr)
	_, libraryErr := tf.ProvidersSchema(ctx)
	// Otherwise the heap would grow to twice the size of the library's result, which is garbage by now.
	runtime.GC()

	if err := compressor.Close(); err != nil {
		return nil, err
	}
	printed, err := io.ReadAll(flate.NewReader(&compressed))
	if err != nil {
		return nil, err
	}
	// It is no failure if only the library cannot decode the document.
	_, exited := errors.AsType[*exec.ExitError](libraryErr)
	printedWhole := !exited && ctx.Err() == nil && len(printed) > 0
	if libraryErr != nil && !printedWhole {
		return nil, s.failure(ctx, "providers", libraryErr, stderr.String())
	}
	return decodeSchemas(printed)
}

// open asks the gate for the command, and sets the library up to run it, if it can do that faithfully.
func (s Scratch) open(ctx context.Context, args ...string) (tf *tfexec.Terraform, faithful bool, err error) {
	cmd, err := CLI(s).command(ctx, args)
	if err != nil {
		return nil, false, err
	}
	variables, faithful := libraryVariables(cmd.Env, commandOf(args))
	if !faithful {
		return nil, false, nil
	}
	if tf, err = tfexec.NewTerraform(cmd.Dir, cmd.Path); err != nil {
		return nil, false, err
	}
	// With no delay, an interrupted program is waited for and not killed.
	return tf, true, errors.Join(tf.SetEnv(variables), tf.SetWaitDelay(0))
}

// libraryVariables returns the environment without the variables that the library refuses.
// That is faithful only if none of them has a bearing on the command.
func libraryVariables(environ []string, command string) (variables map[string]string, faithful bool) {
	// The library reads this one from our own environment, whether or not the gate passes it on.
	if os.Getenv("TF_APPEND_USER_AGENT") != "" {
		return nil, false
	}
	variables = byName(environ)
	for _, name := range tfexec.ProhibitedEnv(variables) {
		if variables[name] != "" && bearsOnScratch(name, command) {
			return nil, false
		}
		delete(variables, name)
	}
	return variables, true
}

// bearsOnScratch reports whether a variable that the library refuses can change what the command does in a scratch module.
func bearsOnScratch(name, command string) bool {
	switch {
	case strings.HasPrefix(name, "TF_VAR_"), name == WorkspaceVariable:
		return false
	case name == "TF_INPUT", name == "TF_IN_AUTOMATION":
		return false // The library turns input off and automation on, as a CLI does.
	case strings.HasPrefix(name, "TF_CLI_ARGS_"):
		return name == "TF_CLI_ARGS_"+command
	}
	return true
}

// answersVersionProbe runs the `version -json` with which the library chooses the flags of init.
// The library keeps the answer, so that it does not end up among what init prints.
func answersVersionProbe(ctx context.Context, tf *tfexec.Terraform) bool {
	_, _, err := tf.Version(ctx, false)
	return err == nil
}

// failure returns the error that a CLI would. The library's own text is never used: it quotes
// all of stderr unmasked and, for a cancelled command that did not fail, panics.
func (s Scratch) failure(ctx context.Context, command string, err error, printed string) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = exit
	} else if ctx.Err() != nil {
		err = ctx.Err()
	}
	return s.Log.Failure(CLI(s).nameOf(command), err, printed)
}
