package run

import (
	"sync"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
)

// turnQueue gives the workers one run of each environment at a time.
//
// One apply at a time and the bound on planning rest on this: no other pass of
// the environment runs between the check and the write. A run that waits for its
// turn holds no worker, so a slow environment takes only one from the others.
type turnQueue struct {
	priorityqueue.PriorityQueue[ctrl.Request]
	environmentOf func(ctrl.Request) string

	mu sync.Mutex
	// turns holds the environment of each run whose turn it is.
	turns map[ctrl.Request]client.ObjectKey
	// waiting holds, for each of those environments, the runs that wait for their turn. To the inner
	// queue these are being worked on, so it yields none of them twice and keeps their backoff.
	waiting map[client.ObjectKey][]ctrl.Request
}

func newTurnQueue(name string, limiter workqueue.TypedRateLimiter[ctrl.Request], environmentOf func(ctrl.Request) string) *turnQueue {
	return &turnQueue{
		PriorityQueue: priorityqueue.New(name, func(o *priorityqueue.Opts[ctrl.Request]) { o.RateLimiter = limiter }),
		environmentOf: environmentOf,
		turns:         map[ctrl.Request]client.ObjectKey{},
		waiting:       map[client.ObjectKey][]ctrl.Request{},
	}
}

// Get returns the next run whose turn it is.
func (q *turnQueue) Get() (request ctrl.Request, shutdown bool) {
	request, _, shutdown = q.GetWithPriority()
	return request, shutdown
}

// GetWithPriority is Get, as the controller calls it.
func (q *turnQueue) GetWithPriority() (request ctrl.Request, priority int, shutdown bool) {
	for {
		request, priority, shutdown = q.PriorityQueue.GetWithPriority()
		if shutdown || q.takeTurn(request) {
			return request, priority, shutdown
		}
	}
}

// takeTurn reports whether it is the run's turn, and otherwise makes it wait.
func (q *turnQueue) takeTurn(request ctrl.Request) bool {
	environment := client.ObjectKey{Namespace: request.Namespace, Name: q.environmentOf(request)}
	q.mu.Lock()
	defer q.mu.Unlock()
	if _, given := q.turns[request]; given {
		return true
	}
	if waiting, busy := q.waiting[environment]; busy {
		q.waiting[environment] = append(waiting, request)
		return false
	}
	q.turns[request] = environment
	q.waiting[environment] = nil
	return true
}

// Done gives the turn to the run that has waited longest, which queues behind the other environments' runs.
func (q *turnQueue) Done(request ctrl.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	environment := q.turns[request]
	delete(q.turns, request)
	q.PriorityQueue.Done(request)

	waiting := q.waiting[environment]
	if len(waiting) == 0 {
		delete(q.waiting, environment)
		return
	}
	next := waiting[0]
	q.turns[next] = environment
	q.waiting[environment] = waiting[1:]
	q.Add(next)
	q.PriorityQueue.Done(next)
}

// hasTurn reports whether the run has the turn of its own environment.
func (q *turnQueue) hasTurn(run *v1alpha1.McpRun) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.turns[ctrl.Request{NamespacedName: client.ObjectKeyFromObject(run)}].Name == run.Spec.Environment
}
