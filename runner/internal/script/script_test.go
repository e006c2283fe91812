package script

import (
	"strings"
	"testing"
)

func TestWhatATextShows(t *testing.T) {
	for text, want := range map[string]struct {
		inert, steers bool
		written       string
	}{
		"echo applying >&2; tflint 2>/dev/null":      {inert: true},
		"cat terraform.tfvars # > a.tfvars":          {inert: true},
		"# tofu workspace select blue":               {inert: true},
		"echo $(tofu workspace select blue)":         {steers: true},
		"tofu init -reconfigure -backend-config=a=b": {steers: true},
		`echo 'a = 1' >> "$DIR/a.auto.tfvars"; true`: {written: "a.auto.tfvars"},
		"cp -f ../terraform.tfvars . && make":        {written: "terraform.tfvars"},
		"cp terraform.tfvars /tmp/backup":            {written: "backup"},
		"zip -r function.zip src | tee log":          {written: "function.zip log"},
		"sops -d --output b.tfvars b.enc":            {written: "b.tfvars"},
	} {
		if inert, steers, written := IsInert(text), SteersState(text), strings.Join(Written(text), " "); inert != want.inert || steers != want.steers || written != want.written {
			t.Errorf("%s: inert %v, steers %v, writes %q; want %+v", text, inert, steers, written, want)
		}
	}
}
