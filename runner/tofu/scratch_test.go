package tofu

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/runner/internal/unitlog"
)

const libraryAgent = "HashiCorp-terraform-exec"

func newScratch(tb testing.TB, program string, granted ...capability.Capability) Scratch {
	tb.Helper()
	dir := tb.TempDir()
	gate, err := capability.NewGate(capability.Options{Root: dir, EmptyHome: tb.TempDir(), Grants: capability.Grants{Capabilities: granted}})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(gate.Close)
	log := unitlog.Log{Path: filepath.Join(tb.TempDir(), "log"), Mask: gate.Mask}
	return Scratch{Gate: gate, Program: program, Dir: dir, OnlyOptions: true, Log: log}
}

// standIn returns a program that answers the version probe, writes its environment to a file, and then runs the script.
func standIn(t *testing.T, script string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "tofu")
	text := "#!/bin/sh\n" + `if [ "$1" = version ]; then echo '{"terraform_version": "1.11.0"}'; exit; fi` + "\nenv >environment\n" + script + "\n"
	if err := os.WriteFile(program, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return program
}

func require(tb testing.TB, s Scratch, source string) {
	tb.Helper()
	module := "terraform {\nrequired_providers {\np = { source = \"" + source + "\" }\n}\n}"
	if err := os.WriteFile(filepath.Join(s.Dir, "main.tf"), []byte(module), 0o600); err != nil {
		tb.Fatal(err)
	}
	if err := s.Init(tb.Context()); err != nil {
		tb.Fatal(err)
	}
}

func TestAScratchSchemaIsTheOneThatTheProgramPrints(t *testing.T) {
	for _, program := range []string{"tofu", "terraform"} {
		t.Run(program, func(t *testing.T) {
			mcptest.Need(t, program)
			s := newScratch(t, program, capability.Exec, capability.Env)
			require(t, s, "hashicorp/random")
			got, err := s.ProviderSchemas(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			want, err := CLI(s).ProviderSchemas(t.Context())
			if err != nil || len(want) != 1 {
				t.Fatalf("%d schemas without the library: %v", len(want), err)
			}
			for address := range want {
				if !bytes.Equal(got[address], want[address]) {
					t.Errorf("the schema of %s differs", address)
				}
			}
		})
	}
}

func TestAScratchSchemaKeepsWhatTheLibraryCannotDecode(t *testing.T) {
	const schema = `{"novel":1,"provider":{"block":{"attributes":{"a":{"type":"novel"}}}}}`
	program := standIn(t, `echo '{"format_version":"1.0","provider_schemas":{"p":`+schema+`}}'`)
	s := newScratch(t, program, capability.Exec)
	got, err := s.ProviderSchemas(t.Context())
	if err != nil || string(got["p"]) != schema {
		t.Errorf("got %s, %v", got, err)
	}
	mcptest.Says(t, mcptest.Read(t, s.Dir, "environment"), libraryAgent)
}

func TestAScratchInitGetsWhatTheGateGives(t *testing.T) {
	for claim, c := range map[string]struct {
		variable   string
		options    []string
		hidden     bool
		seen       string
		viaLibrary bool
	}{
		"a granted variable arrives":               {variable: "MIRROR", seen: "MIRROR=planted", viaLibrary: true},
		"one that is not granted does not":         {variable: "MIRROR", hidden: true, viaLibrary: true},
		"an input is left out":                     {variable: "TF_VAR_region", viaLibrary: true},
		"so are another command's arguments":       {variable: "TF_CLI_ARGS_plan", viaLibrary: true},
		"logging is kept":                          {variable: "TF_LOG", seen: "TF_LOG=planted"},
		"options are kept":                         {variable: "TF_CLI_ARGS_init", options: []string{"-plugin-dir=/mirror"}, seen: "-plugin-dir=/mirror"},
		"a user agent does not slip past the gate": {variable: "TF_APPEND_USER_AGENT", hidden: true},
	} {
		t.Run(claim, func(t *testing.T) {
			t.Setenv(c.variable, "planted")
			granted := []capability.Capability{capability.Exec}
			if !c.hidden {
				granted = append(granted, capability.Env)
			}
			s := newScratch(t, standIn(t, ""), granted...)
			s.Options = c.options
			if err := s.Init(t.Context()); err != nil {
				t.Fatal(err)
			}
			environment := mcptest.Read(t, s.Dir, "environment")
			if c.seen == "" {
				mcptest.Omits(t, environment, "planted")
			} else {
				mcptest.Says(t, environment, c.seen)
			}
			if got := strings.Contains(environment, libraryAgent); got != c.viaLibrary {
				t.Errorf("it ran through the library: %t", got)
			}
		})
	}
}

func TestAScratchCommandNeedsTheExecGrant(t *testing.T) {
	s := newScratch(t, standIn(t, ""))
	_, schemasErr := s.ProviderSchemas(t.Context())
	for _, err := range []error{s.Init(t.Context()), schemasErr} {
		if _, refused := errors.AsType[*capability.Refusal](err); !refused {
			t.Errorf("got %v, want a refusal", err)
		}
	}
}

func TestAScratchFailureIsMaskedAndReadsAsAnyOther(t *testing.T) {
	s := newScratch(t, standIn(t, "echo '{}'; echo 'Error: bad planted-token' >&2; exit 1"), capability.Exec)
	s.Gate.Conceal("planted-token")
	_, schemasErr := s.ProviderSchemas(t.Context())
	for command, err := range map[string]error{"init": s.Init(t.Context()), "providers": schemasErr} {
		if want := "tofu " + command + ": exit status 1\nError: bad (sensitive)"; err == nil || err.Error() != want {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}

func TestACancelledScratchInitIsInterruptedAndWaitedFor(t *testing.T) {
	program := standIn(t, "trap 'echo tidied >ended; exit 0' INT; touch started; while :; do sleep 0.1; done")
	s := newScratch(t, program, capability.Exec)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- s.Init(ctx) }()
	mcptest.Eventually(t, func() error {
		_, err := os.Stat(filepath.Join(s.Dir, "started"))
		return err
	})
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) || err.Error() != "tofu init: context canceled" {
		t.Errorf("got %v", err)
	}
	mcptest.Says(t, mcptest.Read(t, s.Dir, "ended"), "tidied")
}
