package repository

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
	"unicode"
)

// inherited is all that git sees of this process's environment.
var inherited = []string{
	"PATH", "TMPDIR", "http_proxy", "https_proxy", "no_proxy", "HTTPS_PROXY", "NO_PROXY", "GIT_SSL_CAINFO",
}

// gitError is a git that ran and failed.
type gitError struct {
	command string
	exit    *exec.ExitError
}

func (e *gitError) Error() string {
	return fmt.Sprintf("git %s: %v: %s", e.command, e.exit, oneLine(string(e.exit.Stderr)))
}

func (e *gitError) Unwrap() error { return e.exit }

// git runs git in dir and returns its trimmed output. Variables in env override the defaults.
func git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.hooksPath=" + os.DevNull}, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{
		"HOME=" + os.DevNull, // No .gitconfig and no .netrc.
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_ATTR_NOSYSTEM=1",
		"GIT_TERMINAL_PROMPT=0",
		"GIT_ALLOW_PROTOCOL=http:https:ssh",
		"LC_ALL=C", // Failures are told apart by their text.
	}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Env = append(cmd.Env, env...)
	// In a session of its own git has no terminal to prompt on, and its transport can be stopped with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second

	out, err := cmd.Output()
	var exit *exec.ExitError
	switch {
	case err == nil:
		return strings.TrimSpace(string(out)), nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.As(err, &exit):
		return "", &gitError{command: args[0], exit: exit}
	}
	return "", fmt.Errorf("git %s: %w", args[0], err)
}

// oneLine fits git's output, some of which a server wrote, for a status message.
func oneLine(output string) string {
	const limit = 300
	words := strings.FieldsFunc(output, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > limit {
		return string(line[:limit]) + "..."
	}
	return string(line)
}
