package terragrunt

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/mcpenv/mcpenv/internal/capability"
)

type runFlags struct{ globalCache, noCache bool }

func parseRunFlags(args []string) (runFlags, []string, error) {
	var flags runFlags
	named := map[string]*bool{
		"--terragrunt-quiet":        new(bool), // the output is never logged
		"--terragrunt-global-cache": &flags.globalCache,
		"--terragrunt-no-cache":     &flags.noCache,
	}
	for len(args) > 0 && named[args[0]] != nil {
		*named[args[0]] = true
		args = args[1:]
	}
	if flags.globalCache && flags.noCache {
		return flags, nil, errors.New("use --terragrunt-global-cache or --terragrunt-no-cache, not both")
	}
	return flags, args, nil
}

func (s *scope) runCmd(args []string) (cty.Value, error) {
	flags, argv, err := parseRunFlags(args)
	if err != nil {
		return cty.NilVal, err
	}
	var refusal *capability.Refusal
	if err := s.opts.Gate.CheckProgram(argv); errors.As(err, &refusal) {
		return s.refusedProgram(refusal)
	} else if err != nil {
		return cty.NilVal, err
	}
	run := func() (string, error) { return s.runProgram(argv) }
	var stdout string
	switch {
	case flags.noCache:
		stdout, err = run()
	case flags.globalCache:
		stdout, err = s.programs.get(fmt.Sprintf("%q", argv), run)
	default:
		stdout, err = s.programs.get(fmt.Sprintf("%q %q", s.dir, argv), run)
	}
	return cty.StringVal(stdout), err
}

func (s *scope) refusedProgram(refusal *capability.Refusal) (cty.Value, error) {
	s.opts.Gate.Degrade("run_cmd gave no output: %v", refusal)
	switch {
	case s.mode == tolerant && s.opts.Command == "validate":
		// What "" would break further on is not a mistake in the configuration.
		return cty.UnknownVal(cty.String), nil
	case s.mode != tolerant && (s.opts.Command == "apply" || s.opts.Command == "destroy"):
		return cty.NilVal, s.fail(fmt.Errorf("run_cmd in %s: %w", s.file.path, refusal))
	}
	s.refusedPrograms[refusal.Error()] = true
	return emptyString, nil
}

func (s *scope) runProgram(argv []string) (string, error) {
	cmd, err := s.opts.Gate.Program(s.ctx, s.dir, argv)
	if err != nil {
		return "", err
	}
	stdout, stderr := &cappedBuffer{limit: maxFileBytes}, &cappedBuffer{limit: 4 << 10}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	// A child that outlives the program would otherwise hold the pipes open.
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("run %s: %w: %s", argv[0], err, strings.TrimSpace(stderr.kept.String()))
	}
	if stdout.overflowed {
		return "", fmt.Errorf("%s printed more than the limit of %d MiB", argv[0], maxFileBytes>>20)
	}
	return strings.TrimSuffix(stdout.kept.String(), "\n"), nil
}

// cappedBuffer keeps the start of what is written to it.
type cappedBuffer struct {
	kept       bytes.Buffer
	limit      int
	overflowed bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	room := b.limit - b.kept.Len()
	b.overflowed = b.overflowed || len(p) > room
	b.kept.Write(p[:min(len(p), room)])
	return len(p), nil
}
