package main

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// smallDisk mounts a file system of a few megabytes, which takes root.
func smallDisk(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=4m"); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("a full disk needs the right to mount one: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return dir
}

func TestAStateThatAFullDiskDoesNotTakeIsKeptForTheUserAlone(t *testing.T) {
	t.Parallel()
	for name, temporaryToo := range map[string]bool{"the tree": false, "the tree and TMPDIR": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			disk := smallDisk(t)
			m := newMachine(t, nil).withTofu()
			m.root = filepath.Join(disk, "repo")
			files{"terragrunt.hcl": "", "main.tf": `
resource "terraform_data" "filler" {
  provisioner "local-exec" { command = "cat /dev/zero > ` + disk + `/filler; true" }
}
resource "terraform_data" "large" {
  depends_on = [terraform_data.filler]
  input      = [for i in range(1000) : "${terraform_data.filler.id}-unsaved"]
}`}.writeIn(t, m.root)
			if temporaryToo {
				m = m.with("TMPDIR=" + disk)
			}
			m.clientOptions = &sdk.ClientOptions{ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
				return &sdk.ElicitResult{Action: "accept"}, nil
			}}
			c := m.serve("--allow=exec,env", "--dangerously-allow-apply")

			applied := c.call("apply", nil)
			mcptest.Says(t, applied.text, `"phase":"Failed"`, `"succeeded":0`, "the state was not saved")
			kept := regexp.MustCompile(`rescued as (\S+);`).FindStringSubmatch(applied.text)
			if kept == nil {
				t.Fatalf("no copy is named: %s", applied.text)
			}
			mcptest.Says(t, mcptest.Read(t, kept[1]), "lineage", "-unsaved")
			name := regexp.MustCompile(`"run":"([^"]+)"`).FindStringSubmatch(applied.text)[1]
			mcptest.Omits(t, applied.text+c.call("get_run", map[string]any{"run": name, "view": "log", "limit": 100000}).text, "lineage", "-unsaved")

			if err := os.Remove(filepath.Join(disk, "filler")); err != nil {
				t.Fatal(err)
			}
			mcptest.Says(t, c.call("plan", nil).text, "an earlier apply could not", "tofu state push")
		})
	}
}
