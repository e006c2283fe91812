package process

import (
	"fmt"
	"strings"
	"testing"
)

func run(t *testing.T, env Environment, script string) (string, error) {
	t.Helper()
	cmd, err := Command(t.Context(), env, "sh", "-c", script)
	if err != nil {
		t.Fatal(err)
	}
	return Output(cmd, "sh")
}

func TestWhatProgramsAndConfigurationsSee(t *testing.T) {
	t.Setenv("HOME", "/real")
	t.Setenv("PROXY", "proxy")
	t.Setenv("KEY", "server")
	restricted := Restricted("/empty", []string{"PROXY"})
	unit := func() map[string]string { return map[string]string{"KEY": "unit"} }
	for claim, c := range map[string]struct {
		env                    Environment
		program, configuration string
	}{
		"inherited":               {Inherited(), "/real,proxy,server", "/real,proxy,server"},
		"inherited, with a unit":  {Overlay(Inherited(), unit), "/real,proxy,unit", "/real,proxy,unit"},
		"restricted":              {restricted, "/empty,proxy,", "/empty,,"},
		"restricted, with a unit": {Overlay(restricted, unit), "/empty,proxy,unit", "/empty,,unit"},
	} {
		if got, err := run(t, c.env, `printf %s "$HOME,$PROXY,$KEY"`); got != c.program {
			t.Errorf("%s: a program sees %q (%v), want %q", claim, got, err, c.program)
		}
		var values []string
		for _, name := range []string{"HOME", "PROXY", "KEY"} {
			value, _ := c.env.LookupEnv(name)
			values = append(values, value)
		}
		if got := strings.Join(values, ","); got != c.configuration {
			t.Errorf("%s: a configuration sees %q, want %q", claim, got, c.configuration)
		}
	}
}

func TestOutputIsWholeOrRefused(t *testing.T) {
	if out, err := run(t, Inherited(), fmt.Sprintf("head -c %d /dev/zero", MaxOutputBytes)); len(out) != MaxOutputBytes {
		t.Errorf("at the limit: got %d bytes and %v", len(out), err)
	}
	_, err := run(t, Inherited(), fmt.Sprintf("head -c %d /dev/zero", MaxOutputBytes+1))
	if err == nil || !strings.Contains(err.Error(), "more than the limit") {
		t.Errorf("over the limit: got %v", err)
	}
}
