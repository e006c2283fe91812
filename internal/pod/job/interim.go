package job

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/runner"
)

// interim is the latest news of each unit. It goes to the store while the Job
// works, so that logs can be followed, and outlive a pod that is lost.
type interim struct {
	mu    sync.Mutex
	units []runner.UnitNews
}

func (i *interim) note(news runner.UnitNews) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.units = append(slices.DeleteFunc(slices.Clone(i.units), func(old runner.UnitNews) bool { return old.Path == news.Path }), news)
}

func (i *interim) latest() []runner.UnitNews {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.units
}

// sendInterimUntil finishes an upload that it has begun, so that none overtakes the final logs.
func (j *job) sendInterimUntil(ctx context.Context, stopped <-chan struct{}) {
	sender := interimSender{broker: j.Broker, hashes: map[string]string{}, ended: map[string]run.Unit{}}
	for {
		select {
		case <-stopped:
			return
		case <-time.After(protocol.ProgressInterval):
			sender.send(ctx, j.interim.latest())
		}
	}
}

type interimSender struct {
	broker *protocol.Client
	// hashes holds what was sent of each artifact, and ended the units whose last log was.
	hashes map[string]string
	ended  map[string]run.Unit
}

// send leaves what fails to the next turn.
func (s interimSender) send(ctx context.Context, units []runner.UnitNews) {
	ctx, cancel := context.WithTimeout(ctx, progressTimeout)
	defer cancel()
	report := run.Report{Format: run.Format}
	for _, news := range units {
		unit, ended := s.ended[news.Path]
		if !ended {
			unit = run.Unit{Path: news.Path, Result: news.Result}
			var log string
			if news.Log != nil {
				log, unit.LogTruncated = news.Log()
			}
			name := run.LogArtifact(unit.Path)
			if log != "" {
				// A log for which the run has no room must not keep back the news of the units.
				if err := s.put(ctx, name, []byte(log)); err != nil && !protocol.IsOverLimit(err) {
					return
				}
			}
			unit.HasLog = s.hashes[name] != ""
			if unit.Result != run.ResultRunning {
				s.ended[unit.Path] = unit
			}
		}
		report.Units = append(report.Units, unit)
	}
	if data, err := json.Marshal(report); err == nil && len(units) > 0 {
		_ = s.put(ctx, run.InterimArtifact, data)
	}
}

func (s interimSender) put(ctx context.Context, name string, content []byte) error {
	hash := run.Hash(content)
	if s.hashes[name] == hash {
		return nil
	}
	err := s.broker.Put(ctx, name, bytes.NewReader(content))
	if err == nil {
		s.hashes[name] = hash
	}
	return err
}
