package scratch

import (
	"errors"
	"os"
	"testing"
)

func TestASuccessServesEveryoneAndAFailureOnlyItsCredentials(t *testing.T) {
	var cache Cache
	t.Cleanup(cache.Close)
	attempts := 0
	download := func(user string) (string, error) {
		dir, _, err := cache.Fill("module", func() string { return user }, func(string) (string, error) {
			attempts++
			if user != "reader" {
				return "", os.ErrPermission
			}
			return "", nil
		})
		return dir, err
	}
	expect := func(user string, wantErr error, wantAttempts int) string {
		t.Helper()
		dir, err := download(user)
		if !errors.Is(err, wantErr) || attempts != wantAttempts {
			t.Fatalf("%s got %v after %d attempts, want %v after %d", user, err, attempts, wantErr, wantAttempts)
		}
		return dir
	}

	expect("stranger", os.ErrPermission, 1)
	expect("stranger", os.ErrPermission, 1)
	cache.ForgetFailures()
	expect("stranger", os.ErrPermission, 2)
	dir := expect("reader", nil, 3)
	if shared := expect("stranger", nil, 3); shared != dir {
		t.Errorf("got %s and %s, want one directory", dir, shared)
	}

	cache.Close()
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the directory outlives Close: %v", err)
	}
	expect("reader", nil, 4)
}
