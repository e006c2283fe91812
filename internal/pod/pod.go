// Package pod is what a server pod and a Job's pod both know of themselves.
package pod

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpenv/mcpenv/internal/broker"
	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/source"
	"github.com/mcpenv/mcpenv/internal/source/download"
)

// CheckoutName is the name of a checkout's top directory.
const CheckoutName = "repository"

// Pod is the broker and the directories that the operator gives a pod.
type Pod struct {
	Broker *broker.Client
	// WorkDir is writable, and has the same path in every pod.
	WorkDir         string
	SourceSecretDir string
	CredentialsDir  string
	SecretsDir      string
	NotifyDir       string
	IsJob           bool
	// Confine is the Command of capability.Sandbox. It is nil on a kernel without Landlock.
	Confine []string
	// Helper is that of capability.Options.
	Helper []string

	// startSecrets are the values that the variables keep when a Secret is rotated and its files change.
	startSecrets []string
}

// Current returns the pod that this process runs in.
func Current(brokerURL string) (*Pod, error) {
	client, err := broker.NewClient(brokerURL, broker.CAFile, broker.TokenFile)
	if err != nil {
		return nil, err
	}
	p := &Pod{Broker: client, WorkDir: broker.WorkDir, SourceSecretDir: broker.SourceSecretDir, CredentialsDir: broker.CredentialsDir, SecretsDir: broker.SecretsDir, NotifyDir: broker.NotifyDir}
	p.startSecrets, err = p.secrets()
	return p, errors.Join(err, p.trust(broker.CABundleFile, broker.PrivateCAFile))
}

// Repository returns the environment's repository, not yet fetched.
func (p *Pod) Repository(env broker.Environment) (*source.Repository, error) {
	return source.Open(filepath.Join(p.WorkDir, "git"), source.Git{URL: env.URL, Ref: env.Ref, SecretName: env.SecretName, SecretDir: p.SourceSecretDir})
}

// Gate returns a gate that masks the variables which come from Secrets.
func (p *Pod) Gate(env broker.Environment, grants capability.Grants, root string) (*capability.Gate, error) {
	home, always := p.emptyHome(), networkVariables
	if env.ProviderMirror != "" {
		always = append(slices.Clone(always), cliConfigVariable)
	}
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, fmt.Errorf("prepare the pod: %w", err)
	}
	return capability.NewGate(capability.Options{
		Grants: grants, Root: root, EmptyHome: home, Environment: env.Name, Secrets: p.startSecrets,
		Helper: p.Helper, RoleARN: os.Getenv(broker.RoleVariable), Logins: p.logins(env),
		Program: env.Program, Always: always, Sandbox: p.sandbox(env),
	})
}

func (p *Pod) emptyHome() string { return filepath.Join(p.WorkDir, "empty-home") }

// logins reads the Secrets each time, so that a rotation needs no restart.
func (p *Pod) logins(env broker.Environment) capability.Logins {
	var logins capability.Logins
	for _, url := range slices.Sorted(maps.Keys(env.Credentials)) {
		name := env.Credentials[url]
		logins = append(logins, download.ReadLogin(url, name, filepath.Join(p.CredentialsDir, name)))
	}
	return logins
}

func (p *Pod) secrets() ([]string, error) {
	files, err := filepath.Glob(filepath.Join(p.SecretsDir, "*", "*"))
	if err != nil {
		return nil, err
	}
	var values []string
	for _, file := range files {
		// The kubelet's own entries start with two dots.
		if strings.HasPrefix(filepath.Base(file), "..") {
			continue
		}
		value, err := os.ReadFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		values = append(values, string(value))
	}
	return values, nil
}
