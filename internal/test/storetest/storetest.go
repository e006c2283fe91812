// Package storetest starts object stores on loopback for tests: SeaweedFS for
// S3, fake-gcs-server and Azurite. Each ends with the test that started it, so
// start one for a group of subtests.
package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// Bucket is the bucket, or container, that every store has.
const Bucket = "state"

// Store is a running server.
type Store struct {
	// URL is its scheme, host and port.
	URL string
	// Env holds the NAME=value entries that point SDKs at it and let them in.
	Env []string

	put func(ctx context.Context, key string, content []byte) error
}

// Put writes an object into Bucket.
func (s *Store) Put(t testing.TB, key string, content []byte) {
	t.Helper()
	if err := s.put(t.Context(), key, content); err != nil {
		t.Fatalf("put %s: %v", key, err)
	}
}

// server says how to run one.
type server struct {
	ports int
	env   []string
	// command is given a directory of its own and free ports. Clients use the first.
	command func(dir string, ports []string) []string
	// prepare makes Bucket. It is tried until it succeeds.
	prepare func(ctx context.Context, url string) error
}

// start returns the server's URL.
func (s server) start(t testing.TB) string {
	t.Helper()
	var err error
	// Another process can take a port between our finding it free and the server's binding it.
	for range 3 {
		var url string
		if url, err = s.try(t); err == nil {
			return url
		}
	}
	t.Fatal(err)
	return ""
}

func (s server) try(t testing.TB) (url string, err error) {
	dir, ports := t.TempDir(), freePorts(t, s.ports)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		return "", err
	}
	defer log.Close()
	argv := s.command(dir, ports)
	cmd := exec.CommandContext(context.Background(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append([]string{"HOME=" + dir, "TMPDIR=" + dir}, s.env...), log, log
	if err := cmd.Start(); err != nil {
		return "", err
	}
	running, ended := context.WithCancel(context.Background())
	go func() { _ = cmd.Wait(); ended() }()
	t.Cleanup(func() { _ = cmd.Process.Kill(); <-running.Done() })

	url = "http://127.0.0.1:" + ports[0]
	mcptest.Eventually(t, func() error {
		ctx, cancel := context.WithTimeout(running, 30*time.Second)
		defer cancel()
		if err = s.prepare(ctx, url); running.Err() != nil {
			err = fmt.Errorf("%s ended while starting:\n%s", argv[0], mcptest.Read(t, log.Name()))
			return nil
		}
		return err
	})
	return url, err
}

func freePorts(t testing.TB, count int) []string {
	t.Helper()
	ports := make([]string, count)
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		ports[i] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

func send(ctx context.Context, method, address string, header http.Header, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	maps.Copy(request.Header, header)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return errors.New(response.Status)
	}
	return nil
}
