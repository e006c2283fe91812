package store

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"filippo.io/age"

	"github.com/mcpenv/mcpenv/internal/run"
)

var plansKey = Run{"ns", "uid"}.Key(run.FirstPlan, run.PlansArtifact)

// largePlans are all of one size, so that only a blob's head tells them apart.
func largePlans(letter string) string { return strings.Repeat(letter, 2*minRememberedBytes) }

func uploadPlans(t *testing.T, to *Store, content io.Reader) error {
	upload := Upload{Run: Run{"ns", "uid"}, Step: run.FirstPlan, Name: run.PlansArtifact, Content: content, MaxBytes: 1 << 20}
	return NewLedger(to, DefaultBudget).Put(t.Context(), upload)
}

func TestAHashIsThatOfWhatIsStoredNow(t *testing.T) {
	first := newLedger(t).store
	replica := func() *Store { return New(first.bucket, first.dir, first.key) }
	second := replica()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	expect := func(claim, content string) {
		t.Helper()
		for name, asked := range map[string]*Store{"first": first, "second": second, "restarted": replica()} {
			if got, err := asked.Hash(t.Context(), plansKey); err != nil || got != run.Hash([]byte(content)) {
				t.Errorf("%s: the %s replica gives %s, %v", claim, name, got, err)
			}
		}
	}

	must(uploadPlans(t, first, strings.NewReader(largePlans("a"))))
	expect("one upload", largePlans("a"))
	must(uploadPlans(t, first, strings.NewReader(largePlans("b"))))
	expect("another to the same replica", largePlans("b"))
	must(uploadPlans(t, second, strings.NewReader(largePlans("c"))))
	expect("one to another replica", largePlans("c"))
	if uploadPlans(t, second, io.MultiReader(strings.NewReader(largePlans("d")), iotest.ErrReader(io.ErrUnexpectedEOF))) == nil {
		t.Fatal("a broken upload succeeded")
	}
	expect("one that broke", largePlans("c"))
	must(uploadPlans(t, second, strings.NewReader("small")))
	expect("one that is too small to be remembered", "small")
	file := filepath.Join(first.dir, plansKey)
	must(os.WriteFile(file, encrypt(t, first.key, largePlans("e")), 0o600))
	expect("a plain age file, as every release has stored", largePlans("e"))

	must(uploadPlans(t, first, strings.NewReader(largePlans("f"))))
	must(os.Truncate(file, minRememberedBytes))
	if _, err := first.Hash(t.Context(), plansKey); !errors.Is(err, ErrAltered) {
		t.Errorf("a truncated blob: got %v", err)
	}
	must(first.Delete(t.Context(), plansKey))
	if _, err := first.Hash(t.Context(), plansKey); !errors.Is(err, ErrNotFound) {
		t.Errorf("a deleted blob: got %v", err)
	}
}

func TestOnlyTheHeadOfAnUploadIsReadBack(t *testing.T) {
	var mu sync.Mutex
	var blob []byte
	var ranges []string
	key, _ := age.GenerateX25519Identity()
	store := serveS3(t, key, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case r.Method == http.MethodPut:
			blob, _ = io.ReadAll(r.Body)
		case r.URL.Query().Has("list-type"):
			_, _ = io.WriteString(w, "<ListBucketResult/>")
		default:
			ranges = append(ranges, r.Header.Get("Range"))
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(blob))
		}
	})
	if err := uploadPlans(t, store, strings.NewReader(largePlans("a"))); err != nil {
		t.Fatal(err)
	}
	if got, err := store.Hash(t.Context(), plansKey); err != nil || got != run.Hash([]byte(largePlans("a"))) {
		t.Errorf("got %s, %v", got, err)
	}
	mu.Lock()
	defer mu.Unlock()
	if !slices.Equal(ranges, []string{"bytes=0-255"}) {
		t.Errorf("the reads asked for %q", ranges)
	}
}
