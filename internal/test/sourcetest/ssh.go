package sourcetest

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Key is an SSH key pair.
type Key struct {
	// Identity is the private key, as a file holds it.
	Identity string
	signer   ssh.Signer
}

// NewKey makes a key pair.
func NewKey(t testing.TB) Key {
	t.Helper()
	_, private, _ := ed25519.GenerateKey(nil) // it cannot fail with the default reader
	signer, err := ssh.NewSignerFromKey(private)
	block, marshalErr := ssh.MarshalPrivateKey(private, "")
	if err = errors.Join(err, marshalErr); err != nil {
		t.Fatal(err)
	}
	return Key{string(pem.EncodeToMemory(block)), signer}
}

// KnownHosts is the line that makes k the key of the host at address.
func (k Key) KnownHosts(address string) string {
	return knownhosts.Line([]string{address}, k.signer.PublicKey()) + "\n"
}

// SSH serves the repositories under dir. readers gives, by path prefix, the key that may read them.
func SSH(t testing.TB, dir string, host Key, readers map[string]Key) (address string) {
	t.Helper()
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
		for prefix, key := range readers {
			if bytes.Equal(offered.Marshal(), key.signer.PublicKey().Marshal()) {
				return &ssh.Permissions{Extensions: map[string]string{"prefix": prefix}}, nil
			}
		}
		return nil, errors.New("unknown key")
	}}
	config.AddHostKey(host.signer)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go answerSSH(conn, config, dir)
		}
	}()
	return listener.Addr().String()
}

func answerSSH(conn net.Conn, config *ssh.ServerConfig, dir string) {
	defer conn.Close()
	session, channels, global, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		for request := range requests {
			_ = request.Reply(request.Type == "exec", nil)
			if request.Type != "exec" {
				continue
			}
			// The command is git-upload-pack '/path'.
			_, path, _ := strings.Cut(strings.TrimSuffix(string(request.Payload), "'"), "'")
			status := byte(1)
			if strings.HasPrefix(path, session.Permissions.Extensions["prefix"]) && uploadPack(channel, filepath.Join(dir, path)) == nil {
				status = 0
			}
			_, _ = channel.SendRequest("exit-status", false, []byte{0, 0, 0, status})
			_ = channel.Close()
		}
	}
}

func uploadPack(channel ssh.Channel, dir string) error {
	cmd := exec.Command("git", "upload-pack", dir)
	cmd.Stdout = channel
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	}()
	return cmd.Run()
}
