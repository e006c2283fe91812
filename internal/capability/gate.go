package capability

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/mcpenv/mcpenv/internal/capability/mask"
	"github.com/mcpenv/mcpenv/internal/once"
)

// Options configure a Gate.
type Options struct {
	Grants Grants
	// Root is the server root: absolute and free of symlinks.
	Root string
	// AllowRead lists paths outside the work tree that configurations may read.
	AllowRead []string
	// EmptyHome is an existing empty directory: HOME while Env is denied.
	EmptyHome string
	// Environment is the McpEnvironment's name, or "" outside a cluster. It
	// decides whether a refusal names a flag or a field.
	Environment string
	// Secrets are the values known to be secret from the start.
	Secrets []string
	// NamedSecrets are more of them, each with its origin.
	NamedSecrets []Secret
	// OnRead, if set, is told each path that is checked for reading. It is called concurrently.
	OnRead func(path string)
	// AuthProvider is the command line of a program that prints a unit's credentials.
	AuthProvider []string
	// RoleARN, if set, is the AWS role that every unit assumes instead of its iam_role.
	RoleARN string
	// Helper is the command line of a process that runs helper.Serve. Without
	// it, nothing can be decrypted and AWS cannot be asked.
	Helper []string
	// Logins serve the downloads of sources, and of the modules that they call.
	Logins Logins
	// Program is tofu or terraform, or a path to either. It decides the default module registry.
	Program string
	// Always names the variables that programs get even while Env is denied.
	Always []string
	// Sandbox is nil where named programs run unconfined.
	Sandbox *Sandbox
}

// Gate enforces the grants of one tool call or run, and remembers what its
// denials changed. It is safe for concurrent use.
type Gate struct {
	opts     Options
	patterns []pattern
	bounds   readBounds
	// unit is nil unless an auth provider or a role gives the gate credentials.
	unit *unitCredentials
	// history and delegation are nil outside a cluster.
	history    History
	delegation *delegation
	*record
}

// record is what a gate shares with the gates of its units.
type record struct {
	mu       sync.RWMutex
	degraded map[string]struct{}
	secrets  mask.Set
	// refused holds a command line for each refused program.
	refused   map[string]string
	consented []string
	// answers holds the helper's, by request and credentials.
	answers once.Map[[sha256.Size]byte, HelperAnswer]
	// told holds the latest by questionKey.
	told    map[string]HelperAnswer
	scratch scratch
}

// NewGate returns a gate for opts. It fails on a malformed command pattern or
// an AllowRead path that does not exist. Grants that have no effect, which
// Grants.Validate reports, are tolerated: they remain when exec expires first.
func NewGate(opts Options) (*Gate, error) {
	patterns, err := parsePatterns(opts.Grants.Commands)
	if err != nil {
		return nil, err
	}
	bounds, err := newReadBounds(opts)
	if err != nil {
		return nil, err
	}
	g := &Gate{
		opts:     opts,
		patterns: patterns,
		bounds:   bounds,
		record:   &record{degraded: map[string]struct{}{}, refused: map[string]string{}, told: map[string]HelperAnswer{}},
	}
	for _, secret := range opts.Secrets {
		g.Conceal(secret)
	}
	for _, secret := range opts.NamedSecrets {
		g.ConcealFrom(secret.Origin, secret.Value)
	}
	g.concealLogins()
	return g, nil
}

// Refusal is the error for an action that no grant allows.
type Refusal struct { //nolint:errname // the word is the one that the docs and messages use
	Action string
	// Capability is the missing one. It is empty when an allowed command or a
	// readable path is missing instead.
	Capability Capability
	// Remedy says how to lift the refusal.
	Remedy string
}

func (r *Refusal) Error() string {
	if r.Capability == "" {
		return fmt.Sprintf("%s is not allowed: %s", r.Action, r.Remedy)
	}
	return fmt.Sprintf("%s needs the %q capability: %s", r.Action, r.Capability, r.Remedy)
}

// Has reports whether c is granted.
func (g *Gate) Has(c Capability) bool {
	return g.opts.Grants.Has(c)
}

// Require returns a *Refusal of action unless c is granted.
func (g *Gate) Require(c Capability, action string) error {
	if g.Has(c) {
		return nil
	}
	return &Refusal{Action: action, Capability: c, Remedy: g.Remedy(c)}
}

// Remedy says how to grant c to this server.
func (g *Gate) Remedy(c Capability) string {
	switch {
	case g.inCluster():
		return fmt.Sprintf("add %q to spec.capabilities of McpEnvironment %q (for a while: kubectl mcpenv grant %[2]s %[1]s --for 1h)", c, g.opts.Environment)
	case c == Apply || c == Destroy:
		return "start the server with --dangerously-allow-apply"
	case c == Sensitive:
		return "start the server without --deny-sensitive"
	case c == Patch:
		return "only a McpEnvironment grants it; with a local server, edit the files"
	}
	return "start the server with --allow=" + string(c)
}

func (g *Gate) inCluster() bool {
	return g.opts.Environment != ""
}

// Degrade records that a denial changed the answer.
func (g *Gate) Degrade(format string, args ...any) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.degraded[fmt.Sprintf(format, args...)] = struct{}{}
}

// Degraded returns what Degrade recorded: sorted, unique, with known secrets masked.
func (g *Gate) Degraded() []string {
	g.mu.RLock()
	notes := slices.Collect(maps.Keys(g.degraded))
	g.mu.RUnlock()
	for i, note := range notes {
		notes[i] = g.Mask(note)
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}
