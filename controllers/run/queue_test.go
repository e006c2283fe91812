package run

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// newTestQueue takes the first letter of a run's name for its environment.
func newTestQueue() *turnQueue {
	return newTurnQueue("", workqueue.DefaultTypedControllerRateLimiter[ctrl.Request](), func(r ctrl.Request) string { return r.Name[:1] })
}

func requestFor(name string) ctrl.Request {
	return ctrl.Request{NamespacedName: client.ObjectKey{Namespace: "ns", Name: name}}
}

func TestRunsOfOneEnvironmentTakeTurnsAndLetOthersBy(t *testing.T) {
	q := newTestQueue()
	defer q.ShutDown()
	expect := func(want string) {
		t.Helper()
		if got, _ := q.Get(); got.Name != want {
			t.Fatalf("got %s, want %s", got.Name, want)
		}
	}
	for _, name := range []string{"a1", "a2", "a3", "b1", "c1"} {
		q.Add(requestFor(name))
	}
	expect("a1")
	expect("b1")
	q.Done(requestFor("a1"))
	expect("c1")
	expect("a2")
	q.Add(requestFor("a1"))
	q.Done(requestFor("a2"))
	expect("a3")
	q.Done(requestFor("a3"))
	expect("a1")
}

func TestManyWorkersLoseNoRunAndNeverShareAnEnvironment(t *testing.T) {
	q := newTestQueue()
	var busy [3]atomic.Bool
	var unserved, workers sync.WaitGroup
	var served sync.Map
	for range 8 {
		workers.Go(func() {
			for request, shutdown := q.Get(); !shutdown; request, shutdown = q.Get() {
				environment := &busy[request.Name[0]-'a']
				if environment.Swap(true) {
					t.Errorf("%s shares its environment's turn", request.Name)
				}
				runtime.Gosched()
				environment.Store(false)
				if _, again := served.LoadOrStore(request, true); !again {
					q.Add(request)
					unserved.Done()
				}
				q.Done(request)
			}
		})
	}
	unserved.Add(600)
	for i := range 600 {
		q.Add(requestFor(fmt.Sprintf("%c%d", 'a'+i%3, i)))
	}
	unserved.Wait()
	q.ShutDown()
	workers.Wait()
}
