// Package mcptest is an MCP client and a few fixtures for tests.
package mcptest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/run"
)

// The protocol versions that differ most: with sessions, and without.
const (
	OldProtocol = "2025-11-25"
	NewProtocol = "2026-07-28"
)

// Args are a tool's arguments.
type Args = map[string]any

// Result holds the fields of the tools' results that tests look at.
type Result struct {
	IsError bool `json:"-"`
	// Text is the whole result, or the error's message.
	Text string `json:"-"`
	// Notes are the texts that a bridge adds.
	Notes string `json:"-"`

	Run, Phase, Digest, Commit, Message, Log, Review string
	NextStep                                         string `json:"next_step"`
	NextCursor                                       string `json:"next_cursor"`
	Round, Succeeded, Failed, Excluded               int
	EarlyExit                                        int `json:"early_exit"`
	Appliable                                        bool
	Units                                            []Unit
	Degraded                                         []string
	Runs                                             []struct{ Run, Phase string }
	Changes                                          []run.Change
}

// Unit is a unit in a Result.
type Unit struct {
	Path, Result, Reason, Cause, Deferred, Stdout string
	PlanJSON                                      string `json:"plan_json"`
	Applied                                       bool
	Changes                                       *run.Counts
	Warnings                                      []string
}

// Unit returns the unit with that path, or the zero Unit.
func (r Result) Unit(path string) Unit {
	for _, u := range r.Units {
		if u.Path == path {
			return u
		}
	}
	return Unit{}
}

// Client is a real MCP client that fails its test on a protocol error.
type Client struct {
	*mcp.ClientSession
	t testing.TB
}

// Connect connects with the protocol version, and disconnects when the test ends.
func Connect(t testing.TB, transport mcp.Transport, version string, options *mcp.ClientOptions) *Client {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		t.Fatalf("connect: %v", err)
	}
	t.Cleanup(func() { _ = session.Close() })
	if got := session.InitializeResult().ProtocolVersion; got != version {
		t.Fatalf("settled on protocol %s, want %s", got, version)
	}
	return &Client{session, t}
}

// Call calls a tool.
func (c *Client) Call(tool string, args Args) Result {
	c.t.Helper()
	return c.Decode(c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args}))
}

// Decode reads the answer to a call.
func (c *Client) Decode(answer *mcp.CallToolResult, err error) Result {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("protocol error: %v", err)
	}
	r := Result{IsError: answer.IsError, Text: answer.Content[0].(*mcp.TextContent).Text}
	for _, note := range answer.Content[1:] {
		if text, ok := note.(*mcp.TextContent); ok {
			r.Notes += text.Text + "\n"
		}
	}
	if answer.StructuredContent != nil {
		if err := json.Unmarshal([]byte(r.Text), &r); err != nil {
			c.t.Fatalf("decode %s: %v", r.Text, err)
		}
	}
	return r
}

// Reach calls a tool, and requires that its run is then in the phase.
func (c *Client) Reach(phase run.Phase, tool string, args Args) Result {
	c.t.Helper()
	r := c.Call(tool, args)
	if r.Phase != string(phase) {
		c.t.Fatalf("%s: the phase is %q, want %s: %s", tool, r.Phase, phase, r.Text)
	}
	return r
}

// Refused calls a tool, and requires an error that says all of the words.
func (c *Client) Refused(tool string, args Args, words ...string) {
	c.t.Helper()
	r := c.Call(tool, args)
	if !r.IsError {
		c.t.Fatalf("%s %v was not refused: %s", tool, args, r.Text)
	}
	Says(c.t, r.Text, words...)
}

// ToolNames lists the tools, joined by spaces.
func (c *Client) ToolNames() string {
	c.t.Helper()
	var names []string
	for tool, err := range c.Tools(c.t.Context(), nil) {
		if err != nil {
			c.t.Fatal(err)
		}
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

// Says requires that text holds all of the words.
func Says(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

// Omits requires that text holds none of the words.
func Omits(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Errorf("%q should not be in:\n%s", word, text)
		}
	}
}

// Eventually polls until check returns nil.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	// A check often starts kubectl, which takes the CPU from what is awaited.
	for began := time.Now(); ; time.Sleep(min(50*time.Millisecond+time.Since(began)/5, time.Second)) {
		err := check()
		if err == nil {
			return
		}
		if time.Since(began) > 3*time.Minute {
			t.Fatalf("timed out: %v", err)
		}
	}
}

// EventuallySays polls until the text holds the word.
func EventuallySays(t testing.TB, text func() string, word string) {
	t.Helper()
	Eventually(t, func() error {
		if got := text(); !strings.Contains(got, word) {
			return fmt.Errorf("%q is missing from:\n%s", word, got)
		}
		return nil
	})
}

// Files are contents by slash path.
type Files = map[string]string

// Write writes files under dir, and returns dir.
func Write(t testing.TB, dir string, files Files) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// Read returns a file's content.
func Read(t testing.TB, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// ProjectRoot returns the top of this repository.
func ProjectRoot(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("no go.mod above the test's directory: %v", err)
	return ""
}

// Demo returns a copy of testdata/demo with the files added.
func Demo(t testing.TB, files Files) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(ProjectRoot(t), "testdata", "demo"))); err != nil {
		t.Fatal(err)
	}
	return Write(t, dir, files)
}
