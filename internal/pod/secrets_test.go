package pod

import (
	"slices"
	"testing"

	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestOnlyTheKeysDeclaredHarmlessAreShown(t *testing.T) {
	secrets, err := readSecrets(mcptest.Write(t, t.TempDir(), mcptest.Files{
		"read/AWS_REGION": "eu-west-1", "read/TOKEN": "read-token", "read/COPY": "read-token", "read/..data/TOKEN": "read-token", "other/AWS_REGION": "us-east-2",
	}))
	if err != nil {
		t.Fatal(err)
	}
	p := &Pod{WorkDir: t.TempDir(), startSecrets: secrets}
	gate, err := p.Gate(protocol.Environment{Name: "a", HarmlessKeys: map[string][]string{"read": {"AWS_REGION", "COPY"}}}, capability.Grants{}, p.WorkDir)
	if err != nil {
		t.Fatal(err)
	}
	want := []capability.Secret{{Value: "read-token", Origin: `key "TOKEN" of Secret "read"`}, {Value: "us-east-2", Origin: `key "AWS_REGION" of Secret "other"`}}
	if got := gate.Find("eu-west-1 read-token us-east-2"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
