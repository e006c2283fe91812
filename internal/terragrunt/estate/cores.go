package estate

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// OnEveryCore calls work for each unit and its index.
// A goroutine for each unit would spend a tenth of the time growing its stack.
func OnEveryCore(units []*Unit, work func(i int, u *Unit)) {
	var taken atomic.Int64
	takeNext := func() int { return int(taken.Add(1)) - 1 }
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(units)) {
		workers.Go(func() {
			for i := takeNext(); i < len(units); i = takeNext() {
				work(i, units[i])
			}
		})
	}
	workers.Wait()
}
