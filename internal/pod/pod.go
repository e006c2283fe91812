// Package pod is what a server pod and a Job's pod both know of themselves.
package pod

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpenv/mcpenv/internal/broker"
	"github.com/mcpenv/mcpenv/internal/capability"
	"github.com/mcpenv/mcpenv/internal/source"
	"github.com/mcpenv/mcpenv/internal/source/download"
)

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
	startSecrets []secretKey
}

// Current returns the pod that this process runs in.
func Current(brokerURL string) (*Pod, error) {
	client, err := broker.NewClient(brokerURL, broker.CAFile, broker.TokenFile)
	if err != nil {
		return nil, err
	}
	p := &Pod{Broker: client, WorkDir: broker.WorkDir, SourceSecretDir: broker.SourceSecretDir, CredentialsDir: broker.CredentialsDir, SecretsDir: broker.SecretsDir, NotifyDir: broker.NotifyDir}
	p.startSecrets, err = readSecrets(p.SecretsDir)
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
		Grants: grants, Root: root, EmptyHome: home, Environment: env.Name, NamedSecrets: p.secretsToMask(env),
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
