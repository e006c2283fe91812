package schedule

import (
	"testing"
	"testing/fstest"
)

func TestTheDefaultParallelismFitsTheCPUsAndTheMemory(t *testing.T) {
	const machine = "MemTotal:        8000000 kB\nMemFree: 1 kB\n"
	for name, c := range map[string]struct {
		files map[string]string
		want  int
	}{
		"with no word on memory, the CPUs decide": {nil, 16},
		"the machine's memory bounds it":          {map[string]string{"proc/meminfo": machine, "sys/fs/cgroup/memory.max": "max\n"}, 10},
		"a container's limit bounds it":           {map[string]string{"proc/meminfo": machine, "sys/fs/cgroup/memory.max": "2147483648\n"}, 2},
		"one unit runs however little there is":   {map[string]string{"sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n"}, 1},
		"no limit in cgroup v1 is a huge one":     {map[string]string{"sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n"}, 16},
	} {
		files := fstest.MapFS{}
		for file, content := range c.files {
			files[file] = &fstest.MapFile{Data: []byte(content)}
		}
		if got := parallelismFor(8, files); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestAMemoryRequestBoundsTheParallelism(t *testing.T) {
	for name, c := range map[string]struct {
		memory      int64
		asked, want int
	}{
		"a call cannot ask for more than fits":  {2 << 30, 64, 2},
		"a call can ask for less":               {8 << 30, 3, 3},
		"more memory lets more units run":       {8 << 30, 64, 10},
		"one unit runs however little there is": {128 << 20, 0, 1},
		"ample memory leaves the default":       {1 << 50, 0, defaultParallelism()},
	} {
		if got := ParallelismWithin(c.memory, c.asked); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
