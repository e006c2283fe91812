package auditlog

import (
	"strings"
	"testing"
	"time"
)

// The first three records are as format 1 was released.
const stream = `
{"format":1,"id":"old-call","time":"2026-01-01T00:00:01Z","kind":"call","user":"agent","tool":"validate","arguments":{"working_dir":"./net/vpc/"}}
{"format":1,"id":"old-request","time":"2026-01-01T00:00:02Z","kind":"request","user":"agent","run":"old","arguments":{"working_dir":"db"}}
{"format":1,"id":"old-apply","time":"2026-01-01T00:00:03Z","kind":"apply","user":"agent","run":"old"}
{"format":1,"id":"second-end","time":"2026-01-01T00:00:05Z","kind":"call_end","call_id":"call","outcome":{"status":"failed"}}
{"format":1,"id":"end","time":"2026-01-01T00:00:04.5Z","kind":"call_end","call_id":"call","outcome":{"status":"succeeded","run":"r"}}
{"format":1,"id":"call","time":"2026-01-01T00:00:04Z","kind":"call","user":"agent","tool":"apply"}
{"format":1,"id":"stray-end","time":"2026-01-01T00:00:05Z","kind":"call_end","call_id":"approve","outcome":{"status":"failed"}}
{"format":1,"id":"approve","time":"2026-01-01T00:00:06Z","kind":"approve","user":"reviewer","run":"r"}
{"format":1,"id":"apply-1","time":"2026-01-01T00:00:07Z","kind":"apply","user":"agent","run":"r","units":[{"path":"net/vpc"}]}
{"format":1,"id":"apply-2","time":"2026-01-01T00:00:08Z","kind":"apply","user":"agent","run":"r","units":[{"path":"net/vpc2"}]}
{"format":1,"id":"look","time":"2026-01-01T00:00:09Z","kind":"call","user":"other","tool":"get_run","arguments":{"run":"r"}}
{"format":1,"id":"damage","time":"2026-01-01T00:00:10Z","kind":"damage"}
`

func collected(t *testing.T) []Record {
	records, err := Collect(strings.NewReader(stream), time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func TestOnlyACallGetsAnOutcomeAndOnlyItsFirst(t *testing.T) {
	var got []string
	for _, r := range collected(t) {
		if r.Outcome != nil {
			got = append(got, r.ID+" "+string(r.Outcome.Status))
		}
	}
	if strings.Join(got, ";") != "call succeeded" {
		t.Errorf("got %q", got)
	}
}

func TestFilters(t *testing.T) {
	for claim, c := range map[string]struct {
		filter Filter
		want   string
	}{
		"none selects all":                       {Filter{}, "old-call old-request old-apply call approve apply-1 apply-2 look damage"},
		"a user":                                 {Filter{User: "reviewer"}, "approve damage"},
		"a run brings its calls":                 {Filter{Run: "r"}, "call approve apply-1 apply-2 look damage"},
		"a unit is no prefix of a name":          {Filter{Unit: "net/vpc"}, "old-call call approve apply-1 look damage"},
		"a directory has the units under it":     {Filter{Unit: "./net/", Kinds: []Kind{Apply}}, "apply-1 apply-2"},
		"an apply without units has its request": {Filter{Unit: "db"}, "old-request old-apply damage"},
		"all must hold":                          {Filter{User: "agent", Unit: "net", Run: "r", Kinds: []Kind{Call, Approve}}, "call"},
	} {
		var ids []string
		for _, r := range c.filter.Select(collected(t)) {
			ids = append(ids, r.ID)
		}
		if got := strings.Join(ids, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", claim, got, c.want)
		}
	}
}
