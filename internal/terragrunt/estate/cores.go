package estate

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// OnEveryCore calls work for each unit and its index. A goroutine for each would spend a tenth of the time growing its stack.
func OnEveryCore(units []*Unit, work func(i int, u *Unit)) {
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(units)) {
		workers.Go(func() {
			for i := int(taken.Add(1)) - 1; i < len(units); i = int(taken.Add(1)) - 1 {
				work(i, units[i])
			}
		})
	}
	workers.Wait()
}
