package records

import (
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/run/record"
)

var staging = &v1alpha1.McpEnvironment{
	ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "staging"},
	Spec:       v1alpha1.McpEnvironmentSpec{Source: v1alpha1.Source{URL: "https://git.example.com/infra.git", Path: "live"}},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// replica is an operator that has just started on the directory.
func replica(t *testing.T, dir string, key *age.X25519Identity) *Keeper {
	s := must(store.Open(t.Context(), "file://"+dir+"?no_tmp_dir=1&metadata=skip", key))
	t.Cleanup(func() { _ = s.Close() })
	return New(s)
}

func (k *Keeper) put(t *testing.T, unit string, r record.Record, meanwhile func()) {
	err := k.Update(t.Context(), staging, func(set record.Set) bool {
		meanwhile()
		r.Version = set[unit].Version + 1
		set[unit] = r
		return true
	})
	if err != nil {
		t.Error(err)
	}
}

func (k *Keeper) keys(t *testing.T) (keys []string) {
	for key, err := range k.store.Walk(t.Context(), "v1/units/") {
		keys = append(keys, must(key, err))
	}
	return keys
}

func TestReplicasThatWriteSideBySideLoseNothing(t *testing.T) {
	dir, key := t.TempDir(), must(age.GenerateX25519Identity())
	first, second := replica(t, dir, key), replica(t, dir, key)
	first.put(t, "gone", record.Record{}, func() {})
	first.put(t, "a", record.Record{}, func() {
		second.put(t, "gone", record.Record{Dropped: true, Latest: record.Event{Time: time.Now()}}, func() {})
	})
	second.put(t, "c", record.Record{}, func() {
		first.put(t, "d", record.Record{}, func() {})
		first.put(t, "e", record.Record{}, func() {})
	})

	restarted := replica(t, dir, key)
	restarted.put(t, "b", record.Record{}, func() {})
	set := must(restarted.Read(t.Context(), staging))
	if _, counts := set.Of("gone"); counts || len(set) != 6 || len(restarted.keys(t)) != 1 {
		t.Errorf("%d records in %v; the dropped one counts: %t", len(set), restarted.keys(t), counts)
	}
}

func TestAWriteThatWasCutShortDoesNotCount(t *testing.T) {
	k := replica(t, t.TempDir(), must(age.GenerateX25519Identity()))
	if err := k.store.Put(t.Context(), prefixOf(staging)+"1.json.tmp", strings.NewReader("{")); err != nil {
		t.Fatal(err)
	}
	if set, err := k.Read(t.Context(), staging); err != nil || len(set) > 0 {
		t.Errorf("got %v, %v", set, err)
	}
}

func TestRecordsBelongToANameAndASource(t *testing.T) {
	k := replica(t, t.TempDir(), must(age.GenerateX25519Identity()))
	k.put(t, "a", record.Record{}, func() {})
	for claim, edit := range map[string]func(*v1alpha1.McpEnvironment){
		"kept by a restored environment": func(e *v1alpha1.McpEnvironment) { e.UID = "new" },
		"kept under another ref":         func(e *v1alpha1.McpEnvironment) { e.Spec.Source.Ref = "release" },
		"not of another namespace":       func(e *v1alpha1.McpEnvironment) { e.Namespace = "other" },
		"not of another name":            func(e *v1alpha1.McpEnvironment) { e.Name = "stag" },
		"not of another path":            func(e *v1alpha1.McpEnvironment) { e.Spec.Source.Path = "live/eu" },
		"not of another repository":      func(e *v1alpha1.McpEnvironment) { e.Spec.Source.URL += "2" },
	} {
		env := staging.DeepCopy()
		edit(env)
		if has := len(must(k.Read(t.Context(), env))) > 0; has != strings.HasPrefix(claim, "kept") {
			t.Errorf("%s: it has records: %t", claim, has)
		}
	}
}

func TestRecordsUnderAnotherKeyStopNothingAndAreKept(t *testing.T) {
	dir, key := t.TempDir(), must(age.GenerateX25519Identity())
	replica(t, dir, key).put(t, "a", record.Record{}, func() {})
	rekeyed := replica(t, dir, must(age.GenerateX25519Identity()))
	rekeyed.put(t, "b", record.Record{}, func() {})
	if _, kept := must(replica(t, dir, key).Read(t.Context(), staging))["a"]; !kept {
		t.Error("the records were lost, though the key came back")
	}
}
