package origin

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpenv/mcpenv/internal/run"
)

func TestAProviderThatFailedIsTriedAgainAfterAPause(t *testing.T) {
	for attempt, pause := range map[time.Duration]time.Duration{time.Second: 30 * time.Second, 30 * time.Second: 10 * time.Minute, time.Hour: 15 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			var providers Providers
			attempts := 0
			fail := func(context.Context, []run.Provider) (*run.Schemas, error) {
				attempts++
				time.Sleep(attempt)
				return &run.Schemas{}, nil
			}
			for _, step := range []struct {
				wait time.Duration
				want int
			}{{0, 1}, {pause, 1}, {time.Second, 2}} {
				time.Sleep(step.wait)
				if err := providers.refresh(t.Context(), []run.Provider{{Source: "example/absent"}}, fail); err != nil || attempts != step.want {
					t.Fatalf("with attempts of %s: %d of them, want %d; %v", attempt, attempts, step.want, err)
				}
			}
		})
	}
}
