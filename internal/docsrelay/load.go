package docsrelay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// listingTimeout is how long an attempt may hold up listings, counted from its start.
	listingTimeout = 3 * time.Second
	// maxDoublings takes the pause between attempts from a second to about four minutes.
	maxDoublings = 8
	// maxEntries and maxEntryBytes bound each of the upstream's lists.
	maxEntries    = 100
	maxEntryBytes = 16 << 10
)

var (
	toolName = regexp.MustCompile(`^[\w.-]{1,100}$`)
	// A template that starts with a variable could match mcpenv's own URIs.
	literalScheme = regexp.MustCompile(`^[A-Za-z][\w+.-]*:`)
)

// attempt is one try to learn what the upstream offers.
type attempt struct {
	started time.Time
	done    chan struct{}
	// err is guarded by Relay.mu until done is closed.
	err error
}

func (a *attempt) wait(ctx context.Context) error {
	select {
	case <-a.done:
		return a.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (a *attempt) waitBriefly(ctx context.Context) {
	ctx, cancel := context.WithDeadline(ctx, a.started.Add(listingTimeout))
	defer cancel()
	_ = a.wait(ctx) // a listing goes on without the documentation
}

// Start begins to learn what the upstream offers, if ctx's caller is granted that. It does not wait.
func (r *Relay) Start(ctx context.Context) {
	if r.require(ctx, "") == nil {
		r.load(ctx)
	}
}

// load returns the attempt that succeeded or is under way, or else starts one.
func (r *Relay) load(ctx context.Context) *attempt {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest == nil || r.latest.err != nil {
		r.latest = &attempt{started: time.Now(), done: make(chan struct{})}
		go r.try(context.WithoutCancel(ctx), r.latest)
	}
	return r.latest
}

func (r *Relay) try(ctx context.Context, a *attempt) {
	defer close(a.done)
	err := r.upstream.ask(ctx, r.register)
	r.mu.Lock()
	defer r.mu.Unlock()
	a.err = err
	if err == nil || r.upstream.lifetime.Err() != nil {
		return
	}
	if r.failures == 0 {
		r.log.WarnContext(ctx, "no docs tools until the documentation server answers; it is retried", "error", err)
	}
	// Clients rarely list twice, so the relay retries for this caller, while the grant lasts.
	time.AfterFunc(time.Second<<min(r.failures, maxDoublings), func() {
		r.mu.Lock()
		superseded := r.latest != a
		r.mu.Unlock()
		if !superseded {
			r.Start(ctx)
		}
	})
	r.failures++
}

// register adds the upstream's offer to the server, which tells its clients.
func (r *Relay) register(ctx context.Context, session *mcp.ClientSession) error {
	offers := session.InitializeResult().Capabilities
	if offers.Tools != nil {
		if err := addEach(r, session.Tools(ctx, nil), r.addTool); err != nil {
			return err
		}
	}
	if offers.Resources == nil {
		return nil
	}
	if err := addEach(r, session.Resources(ctx, nil), r.addResource); err != nil {
		return err
	}
	// Many servers with resources do not know this method.
	if err := addEach(r, session.ResourceTemplates(ctx, nil), r.addTemplate); !isUnknownMethod(err) {
		return err
	}
	return nil
}

func addEach[T any](r *Relay, entries iter.Seq2[T, error], add func(T) error) error {
	count := 0
	for entry, err := range entries {
		if err != nil {
			return err
		}
		count++
		if count > maxEntries {
			r.log.Warn("the rest of a list of the documentation server is left out", "limit", maxEntries)
			break
		}
		encoded, _ := json.Marshal(entry) // it was decoded from JSON
		if len(encoded) > maxEntryBytes {
			err = fmt.Errorf("the limit is %d bytes", maxEntryBytes)
		} else {
			err = catch(func() error { return add(entry) })
		}
		if err != nil {
			r.log.Warn("an entry of the documentation server is left out", "entry", fmt.Sprintf("%.200s", encoded), "error", err)
		}
	}
	return nil
}

func (r *Relay) addTool(theirs *mcp.Tool) error {
	if !toolName.MatchString(theirs.Name) {
		return errors.New("its name is not valid")
	}
	hints := mcp.ToolAnnotations{}
	if theirs.Annotations != nil {
		hints = *theirs.Annotations
	}
	hints.OpenWorldHint = new(true)
	// It has no output schema, because an answer that is cut would break one.
	r.server.AddTool(&mcp.Tool{
		Name: toolPrefix + theirs.Name, Title: theirs.Title, InputSchema: theirs.InputSchema, Annotations: &hints,
		Description: strings.TrimSpace(fmt.Sprintf("%s\n\nThe arguments are sent to %s: put no secret or private code in them.", theirs.Description, r.upstream.url.Host)),
	}, r.upstream.callTool)
	return nil
}

func (r *Relay) addResource(theirs *mcp.Resource) error {
	err := checkURI(theirs.URI)
	if err == nil {
		r.server.AddResource(theirs, r.upstream.readResource)
	}
	return err
}

func (r *Relay) addTemplate(theirs *mcp.ResourceTemplate) error {
	err := checkURI(theirs.URITemplate)
	if err == nil {
		r.server.AddResourceTemplate(theirs, r.upstream.readResource)
	}
	return err
}

func checkURI(uri string) error {
	if !literalScheme.MatchString(uri) || !isRelayedURI(uri) {
		return fmt.Errorf("its URI needs a scheme other than %q", ownScheme)
	}
	return nil
}
