package patch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// settings keep git from starting programs, from writing beside an index, from
// printing a name that is not ASCII, and from refusing a new file beside a sparse checkout.
var settings = []string{
	"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false",
	"-c", "core.safecrlf=false", "-c", "core.quotePath=true", "-c", "core.sparseCheckout=false",
}

// repository is a work tree, and the environment in which git runs there.
type repository struct {
	top string
	env []string
}

// podRepository is a checkout of ours, where no setting of the machine counts.
func podRepository(top string) repository {
	return repository{top, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1"}}
}

func (r repository) with(variables ...string) repository {
	return repository{r.top, slices.Concat(r.env, variables)}
}

// gitError is a git that ran and failed.
type gitError struct {
	command, stderr string
}

func (e *gitError) Error() string { return fmt.Sprintf("git %s: %s", e.command, e.stderr) }

func (e *gitError) says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(e.stderr, phrase) })
}

func (r repository) git(ctx context.Context, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(settings, args)...)
	// Failures are told apart by their text.
	cmd.Dir, cmd.Env, cmd.Stdin = r.top, r.with("LC_ALL=C").env, strings.NewReader(input)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		words := strings.Fields(strings.NewReplacer("\nerror:", ";", "error:", "", "fatal:", "").Replace(string(exit.Stderr)))
		return "", &gitError{args[0], fmt.Sprintf("%.500s", strings.Join(words, " "))}
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], errors.Join(ctx.Err(), err))
	}
	return string(out), nil
}

// line is git for a command that prints one line.
func (r repository) line(ctx context.Context, args ...string) (string, error) {
	out, err := r.git(ctx, "", args...)
	return strings.TrimSuffix(out, "\n"), err
}

// list is git for a command that ends its entries in zero bytes.
func (r repository) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.git(ctx, "", args...)
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 }), err
}

// apply applies all of a patch or none of it, byte for byte whatever the settings say of white space.
func (r repository) apply(ctx context.Context, text string, flags ...string) error {
	_, err := r.git(ctx, text, append([]string{"apply", "--whitespace=nowarn", "--no-ignore-whitespace"}, flags...)...)
	return err
}
