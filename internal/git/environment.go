package git

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
)

const (
	noPrompt       = "GIT_TERMINAL_PROMPT=0"
	noSystemConfig = "GIT_CONFIG_NOSYSTEM=1"
	// inEnglish is for the callers that tell failures apart by their text.
	inEnglish = "LC_ALL=C"
)

// inherited is all that an isolated git sees of this process's environment.
var inherited = []string{
	"PATH", "TMPDIR", "http_proxy", "https_proxy", "no_proxy", "HTTPS_PROXY", "NO_PROXY", "GIT_SSL_CAINFO",
}

// redirections would point git at another repository, as they do when a hook starts us, or change its diffs.
var redirections = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_DIFF_OPTS",
}

// Isolated returns a runner for a repository of our own, where no setting of the machine counts.
// It checks no grant: on behalf of a configuration, use a capability.Gate's Git.
func Isolated(dir string) Runner {
	// Without a HOME, git finds no .gitconfig and no .netrc.
	environ := []string{"HOME=" + os.DevNull, noSystemConfig, "GIT_ATTR_NOSYSTEM=1", inEnglish}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			environ = append(environ, name+"="+value)
		}
	}
	return withEnviron(dir, environ)
}

// AsUser returns a runner for a person's own checkout, with that person's environment and settings.
func AsUser(dir string) Runner {
	runner := withEnviron(dir, append(os.Environ(), inEnglish))
	runner.Attended = true
	return runner
}

func withEnviron(dir string, environ []string) Runner {
	prepare := func(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Env = environ
		return cmd, nil
	}
	return Runner{Prepare: prepare, Dir: dir}
}

func withoutRedirections(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(redirections, name)
	})
}
