package store

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"filippo.io/age"

	"github.com/mcpenv/mcpenv/internal/run"
)

var smallBudget = Budget{Bytes: 100_000, Blobs: 10}

func newLedger(t *testing.T) *Ledger {
	t.Helper()
	key, _ := age.GenerateX25519Identity()
	store, err := Open(t.Context(), "file://"+t.TempDir()+"?no_tmp_dir=true&metadata=skip", key)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return NewLedger(store, smallBudget)
}

func uploadOf(name string, size int) Upload {
	return Upload{Run: Run{"ns", "uid"}, Step: run.FirstPlan, Name: name, Content: strings.NewReader(strings.Repeat("x", size)), MaxBytes: int64(size)}
}

func TestALedgerHoldsARunToItsBudget(t *testing.T) {
	ledger := newLedger(t)
	expect := func(claim string, upload Upload, want error) {
		t.Helper()
		if err := ledger.Put(t.Context(), upload); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", claim, err, want)
		}
	}
	broken := uploadOf("a.log", 90_000)
	broken.Content = iotest.ErrReader(io.ErrUnexpectedEOF)
	expect("an upload can break", broken, io.ErrUnexpectedEOF)
	expect("which takes no room", uploadOf(run.PlansArtifact, 60_000), nil)
	for range 20 {
		expect("a log that is replaced counts once", uploadOf("a.log", 10_000), nil)
	}
	expect("too many bytes are refused", uploadOf("b.log", 40_000), ErrOverBudget)

	ledger = NewLedger(ledger.store, smallBudget)
	expect("also after a restart", uploadOf("b.log", 40_000), ErrOverBudget)
	nextRound := uploadOf("b.log", 40_000)
	nextRound.Step.Round = 2
	expect("and in another round", nextRound, ErrOverBudget)
	otherRun := uploadOf("b.log", 40_000)
	otherRun.Run.UID = "uid2"
	expect("another run has its own budget", otherRun, nil)

	if err := ledger.store.Delete(t.Context(), nextRound.Run.Key(run.FirstPlan, run.PlansArtifact)); err != nil {
		t.Fatal(err)
	}
	nextRound.Step.Round = 3
	expect("deleted plans make room for the next round", nextRound, nil)

	for i := range smallBudget.Blobs - 2 {
		expect("files up to the limit are taken", uploadOf(fmt.Sprint(i, ".log"), 0), nil)
	}
	expect("one more is not", uploadOf("last.log", 0), ErrOverBudget)
	expect("a report always is", uploadOf(run.ReportArtifact, 200_000), nil)
	expect("and so is a rescued state", uploadOf(run.RescuedArtifact("db"), 200_000), nil)
}

func TestUploadsAtOnceShareTheBudget(t *testing.T) {
	for size, want := range map[int]int{30_000: 3, 1: smallBudget.Blobs} {
		ledger := newLedger(t)
		var uploads sync.WaitGroup
		for i := range 40 {
			uploads.Go(func() {
				if err := ledger.Put(t.Context(), uploadOf(fmt.Sprint(i, ".log"), size)); err != nil && !errors.Is(err, ErrOverBudget) {
					t.Error(err)
				}
			})
		}
		uploads.Wait()
		if keys, err := ledger.store.Keys(t.Context(), Run{"ns", "uid"}, run.FirstPlan); err != nil || len(keys) != want {
			t.Errorf("%d uploads of %d bytes were stored, want %d: %v", len(keys), size, want, err)
		}
	}
}

func TestAnUploadUnderWayHoldsItsRoomAndItsName(t *testing.T) {
	ledger := newLedger(t)
	body, sender := io.Pipe()
	slow := uploadOf(run.ReportArtifact, 90_000)
	slow.Content = body
	result := make(chan error)
	go func() { result <- ledger.Put(t.Context(), slow) }()
	_, _ = io.WriteString(sender, "the first bytes")

	if err := ledger.Put(t.Context(), uploadOf(run.ReportArtifact, 1)); !errors.Is(err, ErrBusy) {
		t.Errorf("a second report at once: got %v", err)
	}
	if err := ledger.Put(t.Context(), uploadOf("a.log", 20_000)); !errors.Is(err, ErrOverBudget) {
		t.Errorf("in the reserved room: got %v", err)
	}
	if err := errors.Join(sender.Close(), <-result, ledger.Put(t.Context(), uploadOf("a.log", 20_000))); err != nil {
		t.Errorf("in the room that was not used: got %v", err)
	}
}
