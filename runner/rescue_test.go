package runner

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/runner/internal/workdir"
)

func TestAStateThatAPodsDiskDoesNotTakeIsUploadedAtOnce(t *testing.T) {
	const state = `{"lineage":"unsaved"}`
	for name, c := range map[string]struct {
		uploadErr error
		says      string
	}{
		"the upload works": {nil, "is rescued as " + run.RescuedArtifact("db")},
		"the upload fails": {errors.New("the broker is gone"), "neither pushed nor rescued"},
	} {
		t.Run(name, func(t *testing.T) {
			uploads := map[string]string{}
			upload := func(artifact string, state []byte) error {
				uploads[artifact] = string(state)
				return c.uploadErr
			}
			unwritable := filepath.Join(t.TempDir(), "gone")
			a := &applier{step: &step{Runner: &Runner{EphemeralDisk: true, Rescue: upload}, out: unwritable}}

			err := a.rescuer().rescue("db", workdir.ErroredState, []byte(state), false)

			mcptest.Says(t, err.Error(), c.says)
			mcptest.Omits(t, err.Error(), "unsaved")
			if got := uploads[run.RescuedArtifact("db")]; got != state {
				t.Errorf("uploaded %q, want the state", got)
			}
		})
	}
}
