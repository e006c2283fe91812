//go:build e2e

package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestAPlanOfOver10MiBIsApplied(t *testing.T) {
	t.Parallel()
	// Noise, because plans are compressed.
	noise := make([]byte, 11<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	payload := base64.StdEncoding.EncodeToString(noise)
	files := unit("large", "", `
resource "terraform_data" "large" { triggers_replace = file("payload") }
output "sum" { value = sha256(terraform_data.large.triggers_replace) }`)
	files["live/staging/large/payload"] = payload
	s := newSite(t, files)
	c := s.serve("")

	r := request(c, "large")
	if size, _ := strconv.Atoi(s.inOperator("stat -c %s " + s.stored(r) + "/" + run.PlansArtifact)); size <= 10<<20 {
		t.Fatalf("the stored plan has only %d bytes", size)
	}
	s.approve(r)
	outcome(c, r, run.Succeeded)
	if err := with(s.state("large"), fmt.Sprintf("%x", sha256.Sum256([]byte(payload)))); err != nil {
		t.Error("the state lacks the payload's hash")
	}
	mcptest.Omits(t, s.stateKeys(), "tflock")
}
