package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"filippo.io/age"
	_ "gocloud.dev/blob/s3blob"
)

// serveS3 returns a store that reaches the handler through the real S3 client, with that client's own retries off.
func serveS3(t *testing.T, key *age.X25519Identity, handler http.HandlerFunc) *Store {
	t.Helper()
	for name, value := range map[string]string{"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "AWS_MAX_ATTEMPTS": "1", "AWS_EC2_METADATA_DISABLED": "true"} {
		t.Setenv(name, value)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	store, err := Open(t.Context(), "s3://bucket?region=us-east-1&use_path_style=true&endpoint="+server.URL, key)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func encrypt(t *testing.T, key *age.X25519Identity, plain string) []byte {
	t.Helper()
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, key.Recipient())
	if err != nil {
		t.Fatal(err)
	}
	_, err = io.WriteString(w, plain)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return sealed.Bytes()
}

// sendPart promises the whole blob and sends its first bytes.
func sendPart(w http.ResponseWriter, blob []byte, n int) {
	w.Header().Set("Content-Length", strconv.Itoa(len(blob)))
	_, _ = w.Write(blob[:n])
	_ = http.NewResponseController(w).Flush()
}

var connectionFaults = map[string]http.HandlerFunc{
	"closed": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	"reset": func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_ = conn.(*net.TCPConn).SetLinger(0)
		_ = conn.Close()
	},
}

func isPassing(err error) bool {
	return err != nil && !errors.Is(err, ErrAltered) && !errors.Is(err, ErrNotFound)
}

func TestAConnectionThatBreaksIsRetriedAndIsNeverTampering(t *testing.T) {
	key, _ := age.GenerateX25519Identity()
	plain := strings.Repeat("0123456789", 20_000)
	blob := encrypt(t, key, plain)
	for kind, fault := range connectionFaults {
		// The cuts are before the body, in the header, in the first chunk, in a later one and in the last tag.
		for _, cut := range []int{0, 40, 1000, 100_000, len(blob) - 1} {
			t.Run(fmt.Sprint(kind, " at ", cut), func(t *testing.T) {
				var faultsLeft atomic.Int32
				store := serveS3(t, key, func(w http.ResponseWriter, r *http.Request) {
					if faultsLeft.Add(-1) < 0 {
						sendPart(w, blob, len(blob))
						return
					}
					sendPart(w, blob, cut)
					fault(w, r)
				})
				var got strings.Builder
				faultsLeft.Store(1)
				if err := store.Get(t.Context(), "plans", &got); err != nil || got.String() != plain {
					t.Errorf("after one fault: got %d bytes, %v", got.Len(), err)
				}
				faultsLeft.Store(100)
				if err := store.Get(t.Context(), "plans", io.Discard); !isPassing(err) {
					t.Errorf("while the faults last: got %v", err)
				}
			})
		}
	}
}

func TestWhatAStoreSendsWholeIsJudgedByItsContent(t *testing.T) {
	key, _ := age.GenerateX25519Identity()
	other, _ := age.GenerateX25519Identity()
	plain := strings.Repeat("0123456789", 20_000)
	blob := encrypt(t, key, plain)
	flipped := bytes.Clone(blob)
	flipped[150_000] ^= 1
	for name, altered := range map[string][]byte{
		"empty": {}, "truncated": blob[:100_000], "flipped": flipped, "extended": append(bytes.Clone(blob), 0), "of another key": encrypt(t, other, plain),
	} {
		var requests atomic.Int32
		store := serveS3(t, key, func(w http.ResponseWriter, r *http.Request) {
			// A fault that has passed does not excuse the blob.
			if requests.Add(1) == 1 {
				sendPart(w, altered, len(altered)/2)
				connectionFaults["closed"](w, r)
			}
			sendPart(w, altered, len(altered))
		})
		if err := store.Get(t.Context(), "plans", io.Discard); !errors.Is(err, ErrAltered) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestABlobThatIsReplacedBetweenTwoTriesIsNotTampering(t *testing.T) {
	key, _ := age.GenerateX25519Identity()
	old, replaced := encrypt(t, key, "one line"), encrypt(t, key, "one line and another")
	var requests atomic.Int32
	store := serveS3(t, key, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			sendPart(w, old, len(old)-5)
			connectionFaults["closed"](w, r)
		}
		sendPart(w, replaced, len(replaced))
	})
	if err := store.Get(t.Context(), "log", io.Discard); !isPassing(err) {
		t.Errorf("got %v", err)
	}
}

func TestAStoreThatHangsIsGivenUpOn(t *testing.T) {
	key, _ := age.GenerateX25519Identity()
	blob := encrypt(t, key, "plans")
	for _, cut := range []int{-1, 40} {
		store := serveS3(t, key, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if cut >= 0 && r.Method == http.MethodGet {
				sendPart(w, blob, cut)
			}
			<-r.Context().Done()
		})
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if err := store.Get(ctx, "plans", io.Discard); !isPassing(err) {
			t.Errorf("at the caller's deadline: got %v", err)
		}
		cancel()
		store.stallTimeout = 50 * time.Millisecond
		for _, err := range []error{store.Get(t.Context(), "plans", io.Discard), store.Put(t.Context(), "plans", strings.NewReader("plans"))} {
			if !isPassing(err) || !strings.Contains(err.Error(), "did not answer") {
				t.Errorf("without a deadline: got %v", err)
			}
		}
	}
}
