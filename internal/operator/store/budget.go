package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"sync"
	"time"

	"github.com/mcpenv/mcpenv/internal/run"
)

// recountInterval is how long an account is trusted. Another replica's uploads show only in a new count.
const recountInterval = 10 * time.Second

// Budget is what one run may hold in the store at a time.
type Budget struct {
	Bytes int64
	Blobs int
}

// DefaultBudget has room for the largest saved plans twice, as a split plan needs, and for as many bytes of logs.
var DefaultBudget = Budget{Bytes: 3 << 30, Blobs: 50_000}

var (
	// ErrOverBudget is the error for an upload that its run has no room for.
	ErrOverBudget = errors.New("the run is over its budget in the operator's store")
	// ErrBusy is the error for an upload that must wait for another of the same artifact.
	ErrBusy = errors.New("an earlier upload of it has not ended")
)

// Ledger holds each run to a budget. It counts what lies in the store, so a restart forgets nothing.
type Ledger struct {
	store  *Store
	budget Budget

	mu       sync.Mutex
	accounts map[Run]*account
}

// account is one run's use of the store.
type account struct {
	// users and lastUsed are guarded by the ledger's mutex.
	users    int
	lastUsed time.Time

	mu sync.Mutex
	// stored and uploading hold sizes by key, and bytes is the sum of stored.
	stored    map[string]int64
	uploading map[string]int64
	bytes     int64
	// The count was made at countedAt, during countedStep. The operator deletes plans between steps.
	countedAt   time.Time
	countedStep run.Step
}

// NewLedger returns a ledger that gives every run the same budget.
func NewLedger(store *Store, budget Budget) *Ledger {
	return &Ledger{store: store, budget: budget, accounts: map[Run]*account{}}
}

// Upload is an artifact that a Job sends.
type Upload struct {
	Run  Run
	Step run.Step
	Name string
	// Content holds at most MaxBytes. That much is reserved before any of it is read.
	Content  io.Reader
	MaxBytes int64
}

// Put stores an upload if its run has room. A report and a rescued state always
// have room: the first tells how the step went, and the second cannot be made again.
func (l *Ledger) Put(ctx context.Context, upload Upload) error {
	key := upload.Run.Key(upload.Step, upload.Name)
	if run.IsRescued(upload.Name) {
		return l.store.Put(ctx, key, upload.Content)
	}
	a := l.acquire(upload.Run)
	defer l.release(a)
	if err := l.reserve(ctx, a, key, upload); err != nil {
		return err
	}
	content := &countingReader{reader: upload.Content}
	err := l.store.putHashed(ctx, key, content)

	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.uploading, key)
	if err == nil {
		a.note(key, encryptedSize(content.count))
	}
	return err
}

// acquire returns the run's account, and drops those that would have to be counted again anyway.
func (l *Ledger) acquire(r Run) *account {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.accounts, func(_ Run, a *account) bool {
		return a.users == 0 && time.Since(a.lastUsed) > recountInterval
	})
	if l.accounts[r] == nil {
		l.accounts[r] = &account{stored: map[string]int64{}, uploading: map[string]int64{}}
	}
	l.accounts[r].users++
	return l.accounts[r]
}

func (l *Ledger) release(a *account) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a.users--
	a.lastUsed = time.Now()
}

// reserve holds room for an upload until Put has ended.
func (l *Ledger) reserve(ctx context.Context, a *account, key string, upload Upload) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	// Without this rule, many uploads of a report at once could fill a volume.
	if _, busy := a.uploading[key]; busy {
		return fmt.Errorf("%s: %w", upload.Name, ErrBusy)
	}
	size := encryptedSize(upload.MaxBytes)
	if upload.Name != run.ReportArtifact {
		if err := l.recount(ctx, a, upload); err != nil {
			return fmt.Errorf("count what the run has stored: %w", err)
		}
		use := a.useWith(key, size)
		if use.Bytes > l.budget.Bytes || use.Blobs > l.budget.Blobs {
			return fmt.Errorf("%w, which is %d MiB and %d files: with %s it would hold %d MiB and %d files",
				ErrOverBudget, l.budget.Bytes>>20, l.budget.Blobs, upload.Name, use.Bytes>>20, use.Blobs)
		}
	}
	a.uploading[key] = size
	return nil
}

// recount lists the run's blobs, unless the last count still holds.
func (l *Ledger) recount(ctx context.Context, a *account, upload Upload) error {
	if a.countedStep == upload.Step && time.Since(a.countedAt) < recountInterval {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, l.store.stallTimeout)
	defer cancel()
	// Until the listing is whole, the account counts as out of date.
	a.countedAt = time.Time{}
	a.stored = map[string]int64{}
	a.bytes = 0
	for object, err := range l.store.objects(ctx, upload.Run.prefix()) {
		if err != nil {
			return err
		}
		// A volume also lists the files of uploads under way, whose room is reserved.
		if path.Ext(object.Key) != ".tmp" {
			a.note(object.Key, object.Size)
		}
	}
	a.countedAt = time.Now()
	a.countedStep = upload.Step
	return nil
}

func (a *account) note(key string, size int64) {
	a.bytes += size - a.stored[key]
	a.stored[key] = size
}

// useWith is the use with one more upload. A blob that is being replaced takes its room until the new one is whole.
func (a *account) useWith(key string, size int64) Budget {
	use := Budget{Bytes: a.bytes, Blobs: len(a.stored)}
	add := func(key string, size int64) {
		use.Bytes += size
		if _, replaces := a.stored[key]; !replaces {
			use.Blobs++
		}
	}
	add(key, size)
	for key, size := range a.uploading {
		add(key, size)
	}
	return use
}

// encryptedSize bounds the size of an age file, which has a header and a tag for every chunk.
func encryptedSize(plain int64) int64 {
	const headerBytes, chunkBytes, tagBytes = 256, 64 << 10, 16
	return headerBytes + plain + (plain/chunkBytes+1)*tagBytes
}

type countingReader struct {
	reader io.Reader
	count  int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.reader.Read(p)
	r.count += int64(n)
	return n, err
}
