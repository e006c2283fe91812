package remote

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/pod"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestTheCacheDropsWhatWasUnusedForLongestAndNothingInUse(t *testing.T) {
	c := newCache(mcptest.Write(t, t.TempDir(), mcptest.Files{"left/key": "left by an earlier container"}), 350<<10)
	var built []string
	get := func(key string) *checkout {
		found, err := c.get(t.Context(), key, func(dir string) (*pod.Checkout, error) {
			built = append(built, key)
			mcptest.Write(t, dir, mcptest.Files{"key": key, "filler": strings.Repeat("x", 90<<10)})
			return &pod.Checkout{}, map[string]error{"broken": errors.New("broken")}[key]
		})
		if (err != nil) != (key == "broken") {
			t.Fatalf("%s: %v", key, err)
		}
		return found
	}
	requireOnDisk := func(want string, full bool) {
		t.Helper()
		var keys []string
		entries, _ := os.ReadDir(c.dir)
		for _, entry := range entries {
			keys = append(keys, mcptest.Read(t, c.dir, entry.Name(), "key"))
		}
		if slices.Sort(keys); strings.Join(keys, "") != want || c.full() != full {
			t.Errorf("on disk are %v, want %s; full is %v", keys, want, c.full())
		}
	}

	a := get("a")
	for _, key := range []string{"b", "c", "b", "d"} {
		get(key).release()
	}
	get("broken")
	requireOnDisk("abd", false)
	if want := []string{"a", "b", "c", "d", "broken"}; !slices.Equal(built, want) {
		t.Errorf("built %v, want %v", built, want)
	}

	get("e")
	get("f")
	get("g")
	requireOnDisk("aefg", true)
	a.release()
	requireOnDisk("efg", false)
}
