package capability

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

func TestAProviderRunsOnceForAUnitAndReachesNoOther(t *testing.T) {
	gate := mustGate(t, Options{
		Grants:       Grants{Capabilities: []Capability{Exec}, Commands: []string{"sh -c *"}},
		AuthProvider: []string{"sh", "-c", `echo >> runs; printf '{"envs": {"UNIT": "%s"}}' "$(cat name)"`},
	})
	var group sync.WaitGroup
	dirs := map[string]string{"first-unit": t.TempDir(), "second-unit": t.TempDir()}
	for name, dir := range dirs {
		if err := os.WriteFile(filepath.Join(dir, "name"), []byte(name), 0o600); err != nil {
			t.Fatal(err)
		}
		unit := gate.ForUnit(dir, true)
		for range 4 {
			group.Go(func() {
				got, err := unit.Output(t.Context(), dir, []string{"sh", "-c", `printf %s "$UNIT"`})
				if got != name || err != nil || !slices.Contains(unit.Environ(), "UNIT="+name) || gate.Mask(name) != Masked {
					t.Errorf("%s: got %q and %v", name, got, err)
				}
			})
		}
	}
	group.Wait()
	for name, dir := range dirs {
		if runs, err := os.ReadFile(filepath.Join(dir, "runs")); len(runs) != 1 {
			t.Errorf("%s: the provider ran %d times: %v", name, len(runs), err)
		}
	}
	if value, ok := gate.LookupEnv("UNIT"); ok {
		t.Errorf("the server's gate has UNIT=%s", value)
	}
}

func TestARefusedProviderFailsOnlyWhereItIsRequired(t *testing.T) {
	for _, required := range []bool{false, true} {
		gate := mustGate(t, Options{Grants: Grants{Capabilities: []Capability{Exec}}, AuthProvider: []string{"echo", "{}"}})
		if err := gate.ForUnit(t.TempDir(), required).Authenticate(t.Context()); isRefusal(err) != required || len(gate.Degraded()) != 1 {
			t.Errorf("required %v: got %v, and %q in degraded", required, err, gate.Degraded())
		}
		gate.Consent(gate.RefusedPrograms()[0].Program)
		if err := gate.ForUnit(t.TempDir(), required).Authenticate(t.Context()); err != nil {
			t.Errorf("after consent: %v", err)
		}
	}
}
