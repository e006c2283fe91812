package audit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/protocol/auditlog"
)

func newStore(t *testing.T) (blobs *store.Store, dir string) {
	dir = t.TempDir()
	key, _ := age.GenerateX25519Identity()
	blobs, err := store.Open(t.Context(), "file://"+dir+"?no_tmp_dir=true&metadata=skip", key)
	if err != nil {
		t.Fatal(err)
	}
	return blobs, dir
}

// users lists the users of an environment's records.
func users(t *testing.T, l *Log, environment string, since time.Time) string {
	t.Helper()
	var stream bytes.Buffer
	err := l.Copy(t.Context(), &stream, "ns", environment, since)
	records, collectErr := auditlog.Collect(&stream, since)
	if err := errors.Join(err, collectErr); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, r := range records {
		names = append(names, r.User)
	}
	return strings.Join(names, " ")
}

func TestRecordsComeOnceAndInOrderWhateverRestartsAndSweeps(t *testing.T) {
	store, dir := newStore(t)
	const day = 24 * time.Hour
	noon := time.Now().Truncate(day).Add(day / 2)
	record := func(user string, kind auditlog.Kind, age time.Duration) auditlog.Record {
		return auditlog.Record{ID: user, User: user, Kind: kind, Time: noon.Add(-age), Namespace: "ns", Environment: "a"}
	}
	records := []auditlog.Record{record("result", auditlog.Result, 2*day), record("request", auditlog.Request, 2*day), record("old", auditlog.Grant, 9*day), record("recent", auditlog.Call, day)}
	records = append(records, auditlog.Record{ID: "other", User: "other", Time: noon, Namespace: "ns", Environment: "ab"})
	for range 2 {
		restarted := NewLog(store, 0)
		if err := errors.Join(restarted.Write(t.Context(), records...), restarted.sweep(t.Context())); err != nil {
			t.Fatal(err)
		}
	}
	l := NewLog(store, 5*day)
	expect := func(claim string, since time.Time, want string) {
		if got := users(t, l, "a", since); got != want {
			t.Errorf("%s: got %q, want %q", claim, got, want)
		}
	}
	if err := l.Note(auditlog.Record{User: "now", Kind: auditlog.Call, Namespace: "ns", Environment: "a"}); err != nil {
		t.Fatal(err)
	}
	expect("all", time.Time{}, "old request result recent now")
	expect("since", noon.Add(-2*day+time.Second), "recent now")
	if err := errors.Join(l.sweep(t.Context()), l.Write(t.Context(), records[2])); err != nil {
		t.Fatal(err)
	}
	expect("after the retention", time.Time{}, "request result recent now")
	if files, _ := filepath.Glob(filepath.Join(dir, prefix, "ns/a/*/*")); len(files) != 3 {
		t.Errorf("want a file for each of three days, got %v", files)
	}
}

func TestCallsWaitForABrokenStoreUpToABound(t *testing.T) {
	store, dir := newStore(t)
	obstacle := filepath.Join(dir, "v1")
	if err := os.WriteFile(obstacle, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	l := NewLog(store, 0)
	for i := range maxPending {
		if err := l.Note(auditlog.Record{User: fmt.Sprint(i), Kind: auditlog.Call, Namespace: "ns", Environment: "a"}); err != nil {
			t.Fatal(err)
		}
	}
	if l.Close() == nil || !errors.Is(l.Note(auditlog.Record{}), ErrBacklog) {
		t.Error("a call was taken that cannot be recorded")
	}
	if err := errors.Join(os.Remove(obstacle), l.Close(), l.Note(auditlog.Record{Namespace: "ns", Environment: "a", User: "next"})); err != nil {
		t.Fatal(err)
	}
	if got := len(strings.Fields(users(t, l, "a", time.Time{}))); got != maxPending+1 {
		t.Errorf("%d records are left", got)
	}
}

func TestADamagedBlobIsNamedAndHidesNoOther(t *testing.T) {
	store, dir := newStore(t)
	l, then := NewLog(store, 0), time.Now().Add(-48*time.Hour).Truncate(24*time.Hour)
	var records []auditlog.Record
	for i, user := range []string{"first", "lost", "last"} {
		records = append(records, auditlog.Record{ID: user, User: user, Kind: auditlog.Request, Time: then.Add(time.Duration(i) * time.Minute), Namespace: "ns", Environment: "a"})
	}
	if err := errors.Join(l.Write(t.Context(), records...), os.Truncate(filepath.Join(dir, keyOf(records[1])), 200), l.sweep(t.Context())); err != nil {
		t.Fatal(err)
	}
	// The record of the damage has no user.
	if got := users(t, l, "a", time.Time{}); got != "first last " {
		t.Errorf("got %q", got)
	}
}

func TestAGrantThatLosesAPartIsRevokedAndNotGrantedAgain(t *testing.T) {
	var env v1alpha1.McpEnvironment
	for _, step := range []struct {
		capabilities []v1alpha1.Capability
		want         string
	}{
		{[]v1alpha1.Capability{"sops", "env"}, "grant on-call [sops env];"},
		{[]v1alpha1.Capability{"env", "sops"}, ""},
		{[]v1alpha1.Capability{"env"}, "revoke  [sops];"},
		{[]v1alpha1.Capability{"http"}, "grant on-call [http];revoke  [env];"},
	} {
		env.Spec.Grants = []v1alpha1.Grant{{Name: "debug", GrantedBy: "on-call", Capabilities: step.capabilities}}
		var records []auditlog.Record
		var got strings.Builder
		env.Status.RecordedGrants, records = OfGrants(&env, time.Now())
		for _, r := range records {
			fmt.Fprintf(&got, "%s %s %s;", r.Kind, r.User, r.Capabilities)
		}
		if got.String() != step.want {
			t.Errorf("with %s: got %q, want %q", step.capabilities, &got, step.want)
		}
	}
}

func TestOutcomesLeaveRoomForCalls(t *testing.T) {
	l := NewLog(nil, 0)
	for range maxPendingForOutcome {
		if err := l.Note(auditlog.Record{Kind: auditlog.CallEnd}); err != nil {
			t.Fatal(err)
		}
	}
	if err := l.Note(auditlog.Record{Kind: auditlog.CallEnd}); !errors.Is(err, ErrBacklog) {
		t.Errorf("one outcome too many: %v", err)
	}
	if err := l.Note(auditlog.Record{Kind: auditlog.Call}); err != nil {
		t.Errorf("a call: %v", err)
	}
}

func TestEachPartOfAGrantIsRevokedByWhoeverTookIt(t *testing.T) {
	var env v1alpha1.McpEnvironment
	env.UID = "this"
	env.Status.RecordedGeneration = 4
	env.Status.RecordedGrants = []v1alpha1.Grant{{Name: "debug", Capabilities: []v1alpha1.Capability{"sops", "env", "http"}}}
	only := func(c v1alpha1.Capability) []v1alpha1.Capability { return []v1alpha1.Capability{c} }
	env.Spec.Revocations = []v1alpha1.Revocation{
		{Grant: "debug", Capabilities: only("http"), RevokedBy: "earlier", Generation: 4, EnvironmentUID: "this"},
		{Grant: "debug", Capabilities: only("http"), RevokedBy: "restored", Generation: 5, EnvironmentUID: "backup"},
		{Grant: "other", Capabilities: only("http"), RevokedBy: "elsewhere", Generation: 5, EnvironmentUID: "this"},
		{Grant: "debug", Capabilities: only("sops"), RevokedBy: "first", Generation: 5, EnvironmentUID: "this"},
		{Grant: "debug", Capabilities: only("env"), RevokedBy: "second", Generation: 6, EnvironmentUID: "this"},
	}
	_, records := OfGrants(&env, time.Now())
	var got strings.Builder
	for _, r := range records {
		fmt.Fprintf(&got, "%s %s;", r.User, r.Capabilities)
	}
	if want := "first [sops];second [env]; [http];"; got.String() != want {
		t.Errorf("got %q, want %q", &got, want)
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	if _, err := auditlog.Collect(strings.NewReader(`{"format":2}`), time.Time{}); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}
