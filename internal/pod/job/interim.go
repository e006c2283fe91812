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
	// The sender may be reading the slice that latest gave it.
	i.units = slices.Clone(i.units)
	i.units = slices.DeleteFunc(i.units, func(old runner.UnitNews) bool { return old.Path == news.Path })
	i.units = append(i.units, news)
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
	// hashes holds the hash of what was last sent of each artifact.
	hashes map[string]string
	// ended holds the units whose final log has been sent.
	ended map[string]run.Unit
}

// send uploads the logs that have grown, and then the report. It leaves what fails to the next turn.
func (s interimSender) send(ctx context.Context, units []runner.UnitNews) {
	if len(units) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, progressTimeout)
	defer cancel()
	report := run.Report{Format: run.Format}
	for _, news := range units {
		unit, err := s.sendLog(ctx, news)
		if err != nil {
			return
		}
		report.Units = append(report.Units, unit)
	}
	if data, err := json.Marshal(report); err == nil {
		_ = s.put(ctx, run.InterimArtifact, data)
	}
}

// sendLog uploads a unit's log so far, and returns the unit's entry in the report.
func (s interimSender) sendLog(ctx context.Context, news runner.UnitNews) (run.Unit, error) {
	if unit, ended := s.ended[news.Path]; ended {
		return unit, nil
	}
	unit := run.Unit{Path: news.Path, Result: news.Result}
	var log string
	if news.Log != nil {
		log, unit.LogTruncated = news.Log()
	}
	name := run.LogArtifact(unit.Path)
	if log != "" {
		// A log for which the run has no room must not keep back the news of the units.
		err := s.put(ctx, name, []byte(log))
		if err != nil && !protocol.IsOverLimit(err) {
			return unit, err
		}
	}
	unit.HasLog = s.hashes[name] != ""
	if unit.Result != run.ResultRunning {
		s.ended[unit.Path] = unit
	}
	return unit, nil
}

func (s interimSender) put(ctx context.Context, name string, content []byte) error {
	hash := run.Hash(content)
	if s.hashes[name] == hash {
		return nil
	}
	if err := s.broker.Put(ctx, name, bytes.NewReader(content)); err != nil {
		return err
	}
	s.hashes[name] = hash
	return nil
}
