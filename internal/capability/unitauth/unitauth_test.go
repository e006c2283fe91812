package unitauth

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability/mask"
)

func TestCredentialsAreObtainedOnceAlsoIfThatFails(t *testing.T) {
	for _, want := range []error{nil, os.ErrPermission} {
		calls := 0
		credentials := Lazy(func(context.Context) (map[string]string, error) {
			calls++
			return map[string]string{"KEY": "value"}, want
		})
		if early := credentials.Variables(); early != nil {
			t.Errorf("got %v before Obtain", early)
		}
		for range 2 {
			if err := credentials.Obtain(t.Context()); !errors.Is(err, want) || calls != 1 {
				t.Errorf("got %v after %d calls, want %v after one", err, calls, want)
			}
		}
		if want == nil && credentials.Variables()["KEY"] != "value" {
			t.Errorf("got the variables %v", credentials.Variables())
		}
	}
}

func TestAProvidersOutputIsConcealedAndNeverQuoted(t *testing.T) {
	var masker mask.Masker
	output, err := ParseProviderOutput("login", `{"envs": {"TOKEN": "s3cret-value"}}`, &masker)
	if err != nil || output.Variables["TOKEN"] != "s3cret-value" || masker.Mask("s3cret-value") != mask.Placeholder {
		t.Errorf("got %v and %v", output, err)
	}
	for stdout, want := range map[string]string{
		`{"envs": {"TOKEN": 12345678}}`:   "login must print a JSON object",
		`{"awsRole": {"duration": 3600}}`: "needs a roleARN",
	} {
		_, err := ParseProviderOutput("login", stdout, &masker)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "12345678") {
			t.Errorf("%s: got %v, want %q", stdout, err, want)
		}
	}
}
