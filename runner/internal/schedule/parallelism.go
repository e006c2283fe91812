package schedule

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"runtime"
)

// unitMemory is what a unit with a large provider takes.
const unitMemory = 768 << 20

// memorySources say how much memory there is: a container's limit in either cgroup version, and the machine's own.
var memorySources = []struct {
	file, format string
	unit         int64
}{
	{"sys/fs/cgroup/memory.max", "%d", 1},
	{"sys/fs/cgroup/memory/memory.limit_in_bytes", "%d", 1},
	{"proc/meminfo", "MemTotal: %d", 1 << 10},
}

func defaultParallelism() int { return parallelismFor(runtime.GOMAXPROCS(0), os.DirFS("/")) }

// ParallelismWithin is how many units may run at once in that many bytes of
// memory. It is never more than was asked for, where zero asks for the default.
func ParallelismWithin(memory int64, asked int) int {
	fitting := int(max(1, memory/unitMemory))
	return min(fitting, cmp.Or(asked, defaultParallelism()))
}

// parallelismFor runs two units to a CPU, since they mostly wait for a cloud.
// Memory bounds that: an apply that is killed for it can lose state.
func parallelismFor(cpus int, machine fs.FS) int {
	bound := 2 * int64(cpus)
	for _, source := range memorySources {
		text, _ := fs.ReadFile(machine, source.file) // An absent file sets no bound, nor does "max".
		var amount int64
		if _, err := fmt.Sscanf(string(text), source.format, &amount); err == nil {
			bound = min(bound, amount*source.unit/unitMemory)
		}
	}
	return int(max(1, bound))
}
