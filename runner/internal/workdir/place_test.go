package workdir

import (
	"strings"
	"testing"
)

func TestAPlaceIsWhereAStateIsAndNoLogin(t *testing.T) {
	type settings = map[string]any
	for claim, c := range map[string]struct {
		first, second settings
		same          bool
	}{
		"another key is another place":        {settings{"bucket": "b", "key": "x"}, settings{"bucket": "b", "key": "y"}, false},
		"other credentials are not":           {settings{"key": "x", "secret_key": "hunter2"}, settings{"key": "x", "profile": "p", "prefix": nil}, true},
		"nor is a login in an address":        {settings{"address": "https://u:hunter2@h/x"}, settings{"address": "https://h/x"}, true},
		"another query is":                    {settings{"address": "https://h/?id=hunter2"}, settings{"address": "https://h/?id=2"}, false},
		"another database is":                 {settings{"conn_str": "postgres://u:hunter2@h/a"}, settings{"conn_str": "postgres://u:hunter2@h/b"}, false},
		"also when it is given by keywords":   {settings{"conn_str": "host=h password=hunter2 dbname=a"}, settings{"conn_str": "host=h dbname=b"}, false},
		"another password for it is not":      {settings{"conn_str": "host=h password=hunter2 dbname=a"}, settings{"conn_str": "host=h dbname=a"}, true},
		"units that name no place share none": {settings{}, settings{}, false},
	} {
		first, second := placeOf("any", c.first, "default", "one"), placeOf("any", c.second, "default", "other")
		if same := first.Fingerprint == second.Fingerprint; same != c.same || strings.Contains(first.Description, "hunter2") {
			t.Errorf("%s: %v and %v", claim, first, second)
		}
	}
	if key := (settings{"key": "x"}); placeOf("s3", key, "default", "one") == placeOf("s3", key, "blue", "one") {
		t.Error("two workspaces have one place")
	}
}
