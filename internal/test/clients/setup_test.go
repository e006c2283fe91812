// Package clients tests the built mcpenv with MCP clients that share no code with it.
package clients

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	// Built by TestMain's helper. The import makes Go's test cache see when the server changes.
	_ "github.com/mcpenv/mcpenv/mcp"
	_ "github.com/mcpenv/mcpenv/mcp/local"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

var (
	// top is the checkout, and binDir receives the program under test.
	top, binDir string

	build = sync.OnceValue(func() error {
		cmd := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-o", binDir, "./cmd/mcpenv")
		cmd.Dir, cmd.Env = top, append(os.Environ(), "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("build mcpenv: %w\n%s", err, out)
		}
		// For the test cache again: a program's own package cannot be imported.
		_, err := os.ReadDir(filepath.Join(top, "cmd", "mcpenv"))
		return err
	})
)

func TestMain(m *testing.M) {
	var absErr, dirErr error
	top, absErr = filepath.Abs("../../..")
	binDir, dirErr = os.MkdirTemp("", "mcpenv-clients-")
	if err := errors.Join(absErr, dirErr); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

func tool(path ...string) string {
	return filepath.Join(top, ".tools", filepath.Join(path...))
}

// workspace is a copy of the demo, and the environment of what runs on it.
type workspace struct {
	t    *testing.T
	root string
	env  []string
}

func newWorkspace(t *testing.T) workspace {
	t.Helper()
	// `make tools` installs the Node clients with OpenTofu.
	mcptest.Need(t, "tofu")
	t.Parallel()
	root := t.TempDir()
	if err := errors.Join(build(), os.CopyFS(root, os.DirFS(filepath.Join(top, "testdata", "demo")))); err != nil {
		t.Fatal(err)
	}
	return workspace{t: t, root: root, env: []string{
		"PATH=" + strings.Join([]string{tool("bin"), os.Getenv("PATH")}, ":"), "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(),
		"TF_CLI_CONFIG_FILE=" + tool("tofurc"), "AWS_EC2_METADATA_DISABLED=true", "CHECKPOINT_DISABLE=1",
	}}
}

func (w workspace) serveCommand() []string {
	return []string{filepath.Join(binDir, "mcpenv"), "serve", "--working-dir=" + w.root, "--allow=exec", "--allow=env", "--dangerously-allow-apply"}
}

// listen starts the server on a free port of loopback, and returns its URL.
func (w workspace) listen() string {
	w.t.Helper()
	argv := append(w.serveCommand(), "--listen=127.0.0.1:0")
	cmd := exec.CommandContext(w.t.Context(), argv[0], argv[1:]...)
	cmd.Env, cmd.WaitDelay = w.env, time.Minute
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { _ = cmd.Wait() })
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if url := regexp.MustCompile(`http://\S+/mcp`).FindString(lines.Text()); url != "" {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return url
		}
		w.t.Log(lines.Text())
	}
	w.t.Fatal("the server ended without listening")
	return ""
}

// node returns what a Node program prints. It starts among the packages, where a script given inline finds them.
func (w workspace) node(args ...string) []byte {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), 5*time.Minute)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, tool("node", "bin", "node"), args...)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = tool("clients"), w.env, &stderr, time.Minute
	out, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("node: %v\n%s\n%s", err, out, stderr.String())
	}
	return out
}
