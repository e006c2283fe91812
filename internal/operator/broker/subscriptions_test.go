package broker

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache/informertest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// A wait also looks at its run when its caller's verdict expires, so only this test can tell that the informer wakes it.
func TestTheInformerWakesThoseWhoWaitForTheRun(t *testing.T) {
	informers := &informertest.FakeInformers{Scheme: runtime.NewScheme()}
	if err := v1alpha1.AddToScheme(informers.Scheme); err != nil {
		t.Fatal(err)
	}
	s := &Server{Informers: informers}
	if err := s.watchRuns(t.Context()); err != nil {
		t.Fatal(err)
	}
	r := &v1alpha1.McpRun{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "r"}}
	informer, err := informers.FakeInformerFor(t.Context(), r)
	if err != nil {
		t.Fatal(err)
	}
	for event, send := range map[string]func(){
		"a creation":  func() { informer.Add(r) },
		"two updates": func() { informer.Update(r, r); informer.Update(r, r) },
		"a deletion":  func() { informer.Delete(r) },
	} {
		first, endFirst := s.runChanges.subscribe(client.ObjectKeyFromObject(r))
		second, endSecond := s.runChanges.subscribe(client.ObjectKeyFromObject(r))
		other, endOther := s.runChanges.subscribe(client.ObjectKey{Namespace: "other", Name: "r"})
		send()
		if len(first) != 1 || len(second) != 1 || len(other) != 0 {
			t.Errorf("%s woke %d, %d and %d; want 1, 1 and 0", event, len(first), len(second), len(other))
		}
		endFirst()
		endSecond()
		endOther()
	}
	if left := len(s.runChanges.byObject); left > 0 {
		t.Errorf("%d runs are still subscribed to", left)
	}
}
