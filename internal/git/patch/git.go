package patch

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mcpenv/mcpenv/internal/git"
)

// settings keep git from writing beside an index, from refusing a file for its line endings,
// from printing a name that is not ASCII, and from refusing a new file beside a sparse checkout.
var settings = []git.Setting{
	{Key: "core.splitIndex", Value: "false"},
	{Key: "core.safecrlf", Value: "false"},
	{Key: "core.quotePath", Value: "true"},
	{Key: "core.sparseCheckout", Value: "false"},
}

// repository is a work tree. Its runner's directory is the tree's top.
type repository struct {
	runner git.Runner
}

// podRepository is a checkout of ours, where no setting of the machine counts.
func podRepository(top string) repository {
	return repository{git.Isolated(top).WithSettings(settings...)}
}

// userRepository is a person's checkout, where that person's settings count.
func userRepository(top string) repository {
	return repository{git.AsUser(top).WithSettings(settings...)}
}

func (r repository) top() string { return r.runner.Dir }

func (r repository) pipe(ctx context.Context, input string, args ...string) (string, error) {
	out, err := r.runner.Pipe(ctx, input, args...)
	return out, reword(err)
}

func (r repository) line(ctx context.Context, args ...string) (string, error) {
	line, err := r.runner.Line(ctx, args...)
	return line, reword(err)
}

func (r repository) list(ctx context.Context, args ...string) ([]string, error) {
	entries, err := r.runner.List(ctx, args...)
	return entries, reword(err)
}

// apply applies all of a patch or none of it, byte for byte whatever the settings say of white space.
func (r repository) apply(ctx context.Context, text string, flags ...string) error {
	args := append([]string{"apply", "--whitespace=nowarn", "--no-ignore-whitespace"}, flags...)
	_, err := r.pipe(ctx, text, args...)
	return err
}

// gitError is git's failure, worded to stand inside a sentence for the patch's author.
type gitError struct {
	failed *git.Error
}

func reword(err error) error {
	if failed, ok := errors.AsType[*git.Error](err); ok {
		return &gitError{failed}
	}
	return err
}

func (e *gitError) Error() string { return fmt.Sprintf("git %s: %s", e.failed.Command, e.cause()) }

var severities = strings.NewReplacer("\nerror:", ";", "error:", "", "fatal:", "")

// cause is what git printed, on one line and without its labels of severity.
func (e *gitError) cause() string {
	words := strings.Fields(severities.Replace(e.failed.Stderr))
	return fmt.Sprintf("%.500s", strings.Join(words, " "))
}
