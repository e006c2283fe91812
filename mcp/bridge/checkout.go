package bridge

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpenv/mcpenv/internal/git/patch"
)

// Checkout makes a server's tools work on a local work tree: it sends the
// tree's difference with each call, and applies the patches that come back.
type Checkout struct {
	tree   *patch.WorkTree
	server Doer
	// address is the server's, without a path.
	address string
}

// OpenCheckout returns the checkout whose top is dir, for the server at address.
func OpenCheckout(ctx context.Context, dir string, server Doer, address string) (*Checkout, error) {
	tree, err := patch.OpenWorkTree(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("--checkout: %w", err)
	}
	return &Checkout{tree: tree, server: server, address: address}, nil
}

// Intercept is a Middleware.
func (c *Checkout) Intercept(next Exchange) Exchange {
	return func(ctx context.Context, request *jsonrpc.Request) (*jsonrpc.Response, error) {
		params, arguments, ok := onWorkTree(request)
		if !ok {
			return next(ctx, request)
		}
		sent, err := c.difference(ctx)
		if err != nil {
			return refusal(request, err), nil
		}
		if sent.patch != "" {
			arguments.set(patch.Argument, sent.patch)
			params.set("arguments", arguments)
			request = &jsonrpc.Request{ID: request.ID, Method: request.Method, Params: encode(params)}
		}
		response, err := next(ctx, request)
		if err != nil || response.Error != nil {
			return response, err
		}
		result := decodeResult(response.Result)
		if result == nil {
			return response, nil
		}
		if returned := result.takePatch(); returned != "" {
			if err := c.tree.Apply(ctx, returned); err != nil {
				return refusal(request, fmt.Errorf("nothing was written to %s: %w", c.tree.Top(), err)), nil
			}
			result.note("there is no patch left to apply; these files are written in %s: %s.", c.tree.Top(), patch.Summary(returned))
		}
		if sent.patch != "" && result.failed() {
			result.note("the call's patch was what differs in %s from the pushed commit %.12s: %s.", c.tree.Top(), sent.base, patch.Summary(sent.patch))
		}
		if sent.lacks != "" {
			result.note("%s lacks commits of the server's %s. The answer is for that with your changes on top; pull to see the same files.", c.tree.Top(), sent.lacks)
		}
		response.Result = encode(result.fields)
		return response, nil
	}
}

// onWorkTree decodes a tool call, unless it needs no workspace or names its own.
func onWorkTree(request *jsonrpc.Request) (params, arguments object, ok bool) {
	if request.Method != "tools/call" || json.Unmarshal(request.Params, &params) != nil || params == nil {
		return nil, nil, false
	}
	if given := params["arguments"]; given != nil && json.Unmarshal(given, &arguments) != nil {
		return nil, nil, false
	}
	if arguments == nil {
		arguments = object{}
	}
	namesOwn := arguments.text(patch.RefArgument) != "" || arguments.text(patch.Argument) != "" || patch.NamesRun(arguments)
	return params, arguments, patch.TakenBy(params.text("name")) && !namesOwn
}

// difference is what the work tree adds to the server's history.
type difference struct {
	patch string
	// base is the last commit that the two share.
	base string
	// lacks names the server's tip, if the work tree is behind it.
	lacks string
}

// difference compares with the last commit in common and not with the server's
// tip, so that being behind does not look like reverting the work of others.
func (c *Checkout) difference(ctx context.Context) (sent difference, err error) {
	if sent.base, err = c.tree.Head(ctx); err != nil {
		return sent, err
	}
	served, err := c.ask(ctx, patch.TipPath)
	if err == nil && served.Commits[0] != sent.base {
		// The server fetches for this, and so learns of a push that was made a moment ago.
		if served, err = c.ask(ctx, patch.HistoryPath); err == nil {
			sent.base, err = c.tree.Base(ctx, served.Commits)
		}
	}
	if err != nil {
		return sent, err
	}
	tip := fmt.Sprintf("ref %q at %.12s", served.Ref, served.Commits[0])
	if sent.base == "" {
		return sent, fmt.Errorf("%s shares no recent commit with the server's %s; run git pull there, or name a clone of the environment's repository. %s",
			c.tree.Top(), tip, served.Problem)
	}
	diff, err := c.tree.Diff(ctx, sent.base)
	// The same files can come of other commits, as after a squash merge.
	if diff.Tree == served.Tree {
		return sent, nil
	}
	if sent.patch = diff.Patch; sent.base != served.Commits[0] {
		sent.lacks = tip
	}
	return sent, err
}

var objectName = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

func (c *Checkout) ask(ctx context.Context, path string) (served patch.Served, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.address+path, nil)
	if err != nil {
		return served, err
	}
	resp, err := c.server.Do(req)
	if err != nil {
		return served, fmt.Errorf("ask which commit is served: %w", err)
	}
	defer resp.Body.Close()
	err = json.NewDecoder(http.MaxBytesReader(nil, resp.Body, maxMessageBytes)).Decode(&served)
	malformed := func(name string) bool { return !objectName.MatchString(name) }
	if err != nil || len(served.Commits) == 0 || slices.ContainsFunc(served.Commits, malformed) || malformed(served.Tree) {
		return served, fmt.Errorf("the server does not say which commit it serves (%s); upgrade the operator, or leave out --checkout", resp.Status)
	}
	return served, nil
}
