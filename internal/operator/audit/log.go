// Package audit keeps the record of calls, grants, approvals and results. It outlives runs and environments.
package audit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/lru"

	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/protocol/auditlog"
)

const (
	// prefix is followed by <namespace>/<environment>/<day>/<time>-<hash>.jsonl.
	prefix    = "v1/audit/"
	extension = ".jsonl"

	flushInterval = time.Second
	sweepInterval = 6 * time.Hour
	// writeTimeout keeps a store that hangs from holding a controller's worker, or the records of later calls.
	writeTimeout = 15 * time.Second
	// maxPending bounds the calls that wait in memory while the store takes nothing.
	maxPending = 10_000
	// maxPendingForOutcome keeps outcomes from taking the room without which no call is served.
	maxPendingForOutcome = maxPending / 2
	// rememberedKeys spares the store most questions about what it already holds.
	rememberedKeys = 20_000
)

// ErrBacklog means that the store has taken no records for too long.
var ErrBacklog = errors.New("the audit log cannot be written, so no call is served; make room in the operator's store")

// Log keeps records in the store.
type Log struct {
	store *store.Store
	// retention is zero to keep records for ever.
	retention time.Duration
	written   *lru.Cache

	flushing sync.Mutex
	mu       sync.Mutex
	pending  []auditlog.Record
}

// NewLog returns a log whose records are deleted, a day at a time, after retention. Zero keeps them.
func NewLog(store *store.Store, retention time.Duration) *Log {
	return &Log{store: store, retention: retention, written: lru.New(rememberedKeys)}
}

// Write stores the records that are not stored yet. So a controller can derive them from a status on every pass.
func (l *Log) Write(ctx context.Context, records ...auditlog.Record) error {
	return l.write(ctx, records, func(*auditlog.Record) error { return nil })
}

// write has complete fill in each record that is about to be stored, so that later passes are spared that work.
func (l *Log) write(ctx context.Context, records []auditlog.Record, complete func(*auditlog.Record) error) error {
	for _, r := range records {
		key := keyOf(r)
		_, known := l.written.Get(key)
		if known || l.outlived(r.Time) {
			continue
		}
		if err := complete(&r); err != nil {
			return fmt.Errorf("write the audit log: %w", err)
		}
		if err := l.putOnce(ctx, r); err != nil {
			return fmt.Errorf("write the audit log: %w", err)
		}
		l.written.Add(key, nil)
	}
	return nil
}

func (l *Log) putOnce(ctx context.Context, r auditlog.Record) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	exists, err := l.store.Exists(ctx, keyOf(r))
	if err != nil || exists {
		return err
	}
	return l.put(ctx, r)
}

// Note takes a record of now, which is stored with others within a second. A call should not wait for a bucket.
func (l *Log) Note(r auditlog.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	limit := maxPending
	if r.Kind == auditlog.CallEnd {
		limit = maxPendingForOutcome
	}
	if len(l.pending) >= limit {
		return ErrBacklog
	}
	r.ID = cmp.Or(r.ID, rand.Text())
	r.Time = time.Now()
	l.pending = append(l.pending, r)
	return nil
}

// Backlog counts the records that Note took and the store has not.
func (l *Log) Backlog() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.pending)
}

// flush keeps every record unless all are stored. Those that then are stored twice are read once.
func (l *Log) flush(ctx context.Context) error {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	l.mu.Lock()
	taken := l.pending
	l.mu.Unlock()
	byDay := map[string][]auditlog.Record{}
	for _, r := range taken {
		day := path.Dir(keyOf(r))
		byDay[day] = append(byDay[day], r)
	}
	for _, records := range byDay {
		if err := l.put(ctx, records...); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending = l.pending[len(taken):]
	return nil
}

func (l *Log) put(ctx context.Context, records ...auditlog.Record) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	var lines bytes.Buffer
	for _, r := range records {
		r.Format = auditlog.Format
		r.Time = r.Time.UTC()
		if err := json.NewEncoder(&lines).Encode(r); err != nil {
			return err
		}
	}
	return l.store.Put(ctx, keyOf(records[0]), &lines)
}

// keyOf depends only on the record, so one that is written twice is stored once.
func keyOf(r auditlog.Record) string {
	at := r.Time.UTC()
	name := fmt.Sprintf("%s-%.8x%s", at.Format("150405"), sha256.Sum256([]byte(r.ID)), extension)
	return path.Join(prefix, r.Namespace, r.Environment, at.Format(time.DateOnly), name)
}

// endOfDay is after every record under the key. It is zero for any other file, such as one that is being written.
func endOfDay(key string) time.Time {
	day, err := time.Parse(time.DateOnly, path.Base(path.Dir(key)))
	if err != nil || path.Ext(key) != extension {
		return time.Time{}
	}
	return day.AddDate(0, 0, 1)
}

// Copy writes an environment's records from the day of since on, for Collect.
func (l *Log) Copy(ctx context.Context, w io.Writer, namespace, environment string, since time.Time) error {
	_ = l.flush(ctx) // A store that is full can still be read.
	for key, err := range l.store.Walk(ctx, path.Join(prefix, namespace, environment)+"/") {
		if err == nil && endOfDay(key).After(since) {
			err = l.copyBlob(ctx, w, key, auditlog.Record{Namespace: namespace, Environment: environment})
		}
		if err != nil {
			return fmt.Errorf("read the audit log: %w", err)
		}
	}
	return nil
}

// copyBlob reads the blob once first, so that one damaged by a crash leaves no half line and hides no other.
func (l *Log) copyBlob(ctx context.Context, w io.Writer, key string, damage auditlog.Record) error {
	err := l.store.Get(ctx, key, io.Discard)
	if err == nil {
		return l.store.Get(ctx, key, w)
	}
	if !errors.Is(err, store.ErrAltered) {
		return err
	}
	damage.Format = auditlog.Format
	damage.ID = key
	damage.Kind = auditlog.Damage
	damage.Time = endOfDay(key).Add(-time.Second)
	damage.Message = "Records of this day are missing, because " + key + " is damaged in the store"
	return json.NewEncoder(w).Encode(damage)
}

func (l *Log) outlived(t time.Time) bool { return l.retention > 0 && time.Since(t) > l.retention }

// Start stores what Note takes and tidies the past days, until ctx ends.
func (l *Log) Start(ctx context.Context) error {
	every := func(interval time.Duration, work func(context.Context) error, failure string) {
		for ctx.Err() == nil {
			if err := work(ctx); err != nil && ctx.Err() == nil {
				logr.FromContextOrDiscard(ctx).Error(err, failure)
			}
			select {
			case <-ctx.Done():
			case <-time.After(interval):
			}
		}
	}
	go every(sweepInterval, l.sweep, "Failed to tidy the audit log")
	every(flushInterval, l.flush, "Failed to write the audit log")
	return nil
}

// Close stores what is left. Call it once nothing notes calls any more.
func (l *Log) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return l.flush(ctx)
}

// NeedLeaderElection is false, because every replica takes calls.
func (*Log) NeedLeaderElection() bool { return false }
