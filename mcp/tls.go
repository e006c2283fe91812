package mcp

import (
	"crypto/tls"
	"fmt"
	"net"
	"path/filepath"
)

// ListenTLS listens with tls.crt and tls.key of dir. Each handshake reads them, so a renewal needs no restart.
func ListenTLS(address, dir string) (net.Listener, error) {
	load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		certificate, err := tls.LoadX509KeyPair(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
		return &certificate, err
	}
	if _, err := load(nil); err != nil {
		return nil, fmt.Errorf("the Secret of spec.callers.tlsSecretRef must exist and hold a matching tls.crt and tls.key: %w", err)
	}
	return tls.Listen("tcp", address, &tls.Config{GetCertificate: load, MinVersion: tls.VersionTLS12})
}
