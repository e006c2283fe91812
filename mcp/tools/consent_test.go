package tools

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/capability"
)

// gateHost serves a workspace and executes no runs, like a server pod without its broker.
type gateHost struct {
	Executor
	options capability.Options
}

func (h gateHost) Gate(context.Context) (*capability.Gate, error) {
	return capability.NewGate(h.options)
}

func (h gateHost) Open(ctx context.Context) (*Workspace, error) {
	gate, err := h.Gate(ctx)
	return &Workspace{Root: h.options.Root, Gate: gate}, err
}

type decidingHost struct {
	gateHost
	Decider
}

func hostWith(root string, granted ...capability.Capability) decidingHost {
	return decidingHost{gateHost: gateHost{options: capability.Options{Root: root, Grants: capability.Grants{Capabilities: granted}}}}
}

// person answers every question alike.
type person struct {
	action string
	asked  []string
}

func (p *person) options() *mcp.ClientOptions {
	return &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		p.asked = append(p.asked, req.Params.Message)
		return &mcp.ElicitResult{Action: p.action}, nil
	}}
}

const oldProtocol, newProtocol = "2025-11-25", "2026-07-28"

func connectToHost(t *testing.T, host Host, protocol string, options *mcp.ClientOptions) readingClient {
	t.Helper()
	server := mcp.NewServer(&mcp.Implementation{Name: "mcpenv"}, nil)
	Add(server, host)
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	if _, err := server.Connect(t.Context(), serverEnd, nil); err != nil {
		t.Fatal(err)
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(t.Context(), clientEnd, &mcp.ClientSessionOptions{ProtocolVersion: protocol})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	if got := session.InitializeResult().ProtocolVersion; got != protocol {
		t.Fatalf("the protocol is %s, want %s", got, protocol)
	}
	return readingClient{t: t, session: session}
}

// gatedResult holds what the gate's tests look at, in any tool's result.
type gatedResult struct {
	Config   struct{ Inputs map[string]any }
	Degraded []string
}

func (r gatedResult) notes() string { return strings.Join(r.Degraded, "\n") }

var renderApp = map[string]any{"working_dir": "app", "format": "full"}

func TestReadingToolsAskForRefusedPrograms(t *testing.T) {
	for tool, args := range map[string]map[string]any{
		"discover": {"dependencies": true}, "render_config": renderApp, "validate": nil, "run_order": nil, "catalog": nil,
	} {
		for _, protocol := range []string{oldProtocol, newProtocol} {
			for _, action := range []string{"accept", "decline", "cancel"} {
				t.Run(tool+" "+protocol+" "+action, func(t *testing.T) {
					root := writeWorkTree(t, map[string]string{
						"app/terragrunt.hcl": "locals { a = run_cmd(\"touch\", \"ran\") }\nexclude {\nif = local.a == \"x\"\nactions = [\"all\"]\n}",
					})
					p := &person{action: action}
					client := connectToHost(t, hostWith(root, capability.Exec), protocol, p.options())
					// The second call shows that an answer lasts for one.
					for call := 1; call <= 2; call++ {
						var got gatedResult
						client.mustCall(tool, args, &got)
						if len(p.asked) != call || !strings.Contains(p.asked[0], "touch ran") {
							t.Fatalf("after %d calls, the questions are %q", call, p.asked)
						}
						ran := os.Remove(filepath.Join(root, "app", "ran")) == nil
						if ran != (action == "accept") || ran == strings.Contains(got.notes(), "--allow-cmd") {
							t.Errorf("ran: %v, degraded: %q", ran, got.Degraded)
						}
					}
				})
			}
		}
	}
}

func TestNobodyIsAsked(t *testing.T) {
	root := writeWorkTree(t, map[string]string{"app/terragrunt.hcl": `inputs = { a = run_cmd("echo", "ran") }`})
	inCluster, allowed := hostWith(root, capability.Exec), hostWith(root, capability.Exec)
	inCluster.options.Environment = "staging"
	allowed.options.Grants.Commands = []string{"echo *"}
	p := &person{action: "accept"}
	urlOnly := p.options()
	urlOnly.Capabilities = &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}}
	for name, c := range map[string]struct {
		host    Host
		options *mcp.ClientOptions
		want    string
	}{
		"without exec":                  {hostWith(root), p.options(), ""},
		"if the client cannot":          {hostWith(root, capability.Exec), nil, ""},
		"if the client has no forms":    {hostWith(root, capability.Exec), urlOnly, ""},
		"if the host takes no decision": {hostWith(root, capability.Exec).gateHost, p.options(), ""},
		"in a cluster":                  {inCluster, p.options(), ""},
		"if a pattern allows it":        {allowed, p.options(), "ran"},
	} {
		for _, protocol := range []string{oldProtocol, newProtocol} {
			var got gatedResult
			connectToHost(t, c.host, protocol, c.options).mustCall("render_config", renderApp, &got)
			if p.asked != nil || got.Config.Inputs["a"] != c.want {
				t.Errorf("%s, %s: asked %q, got %v", name, protocol, p.asked, got)
			}
		}
	}
}

func TestConsentIsToTheProgramsThatWereNamed(t *testing.T) {
	// On the first pass the names below are "", so only echo and ./id are asked about.
	root := writeWorkTree(t, map[string]string{"app/terragrunt.hcl": `
locals { one = run_cmd("echo", "1") }
inputs = {
  arguments = run_cmd("echo", "other ${local.one}")
  file      = try(run_cmd({ "1" = "./echo" }[local.one]), "unnamed")
  named     = run_cmd("./id")
  elsewhere = try(read_terragrunt_config({ "1" = "../other/a.hcl" }[local.one]).locals.a, "unread")
  name      = try(run_cmd({ "1" = "id" }[local.one]), "unnamed")
}`, "other/a.hcl": `locals { a = run_cmd("./id") }`})
	for _, name := range []string{"app/echo", "app/id", "other/id"} {
		if err := os.WriteFile(filepath.Join(root, name), []byte("#!/bin/sh\necho file\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	p := &person{action: "accept"}
	var got gatedResult
	connectToHost(t, hostWith(root, capability.Exec), oldProtocol, p.options()).mustCall("render_config", renderApp, &got)
	if want := "map[arguments:other 1 elsewhere: file: name: named:file]"; fmt.Sprint(got.Config.Inputs) != want {
		t.Errorf("got %v, want %s", got.Config.Inputs, want)
	}
	if len(p.asked) != 1 || !strings.Contains(p.asked[0], filepath.Join(root, "app", "id")) || !strings.Contains(got.notes(), "./echo") {
		t.Errorf("asked %q, degraded %q", p.asked, got.Degraded)
	}
}

func TestAFailureThatARefusalCausedIsAskedAbout(t *testing.T) {
	root := writeWorkTree(t, map[string]string{"app/terragrunt.hcl": `inputs = jsondecode(run_cmd("echo", "{\"a\": \"ran\"}"))`})
	var got gatedResult
	connectToHost(t, hostWith(root, capability.Exec), newProtocol, (&person{action: "accept"}).options()).mustCall("render_config", renderApp, &got)
	if got.Config.Inputs["a"] != "ran" {
		t.Errorf("got %v", got)
	}
	err := connectToHost(t, hostWith(root, capability.Exec), newProtocol, (&person{action: "decline"}).options()).call("render_config", renderApp, &got)
	if err == nil || !strings.Contains(err.Error(), "--allow-cmd") {
		t.Errorf("after a no: got %v", err)
	}
}

func TestOnlyAnAnswerToOurQuestionCounts(t *testing.T) {
	root := writeWorkTree(t, map[string]string{"app/terragrunt.hcl": `locals { a = run_cmd("touch", "ran") }`})
	options := (&person{}).options()
	options.MultiRoundTrip = &mcp.MultiRoundTripOptions{Disabled: true}
	session := connectToHost(t, hostWith(root, capability.Exec), newProtocol, options).session
	call := func(params mcp.CallToolParams) *mcp.CallToolResult {
		result, err := session.CallTool(t.Context(), &params)
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	ask := func() string {
		return call(mcp.CallToolParams{Name: "render_config", Arguments: renderApp}).RequestState
	}
	yes := mcp.InputResponseMap{"approval": &mcp.ElicitResult{Action: "accept"}}
	genuine := mcp.CallToolParams{Name: "render_config", Arguments: renderApp, RequestState: ask(), InputResponses: yes}
	if result := call(genuine); result.IsError || os.Remove(filepath.Join(root, "app", "ran")) != nil {
		t.Fatalf("a genuine answer did not run the program: %v", result.Content)
	}
	onlyDir := map[string]any{"working_dir": "app"}
	for name, params := range map[string]mcp.CallToolParams{
		"replayed":            genuine,
		"made up":             {Name: "render_config", Arguments: renderApp, RequestState: "made-up", InputResponses: yes},
		"unasked":             {Name: "render_config", Arguments: renderApp, InputResponses: yes},
		"absent":              {Name: "render_config", Arguments: renderApp, RequestState: ask()},
		"for other arguments": {Name: "render_config", Arguments: onlyDir, RequestState: ask(), InputResponses: yes},
		"for another tool":    {Name: "validate", Arguments: onlyDir, RequestState: ask(), InputResponses: yes},
	} {
		if result := call(params); !result.IsError || os.Remove(filepath.Join(root, "app", "ran")) == nil {
			t.Errorf("an answer that is %s was taken", name)
		}
	}
}

func TestAQuestionIsBoundedAndPrintable(t *testing.T) {
	unit := `locals { long = run_cmd("a", "\u001b[2J\n- harmless", "` + strings.Repeat("x", 10_000) + `")` + "}\ninputs = { a = [for i in range(60) : run_cmd(\"p${i}\")] }"
	p := &person{action: "decline"}
	connectToHost(t, hostWith(writeWorkTree(t, map[string]string{"app/terragrunt.hcl": unit}), capability.Exec), newProtocol, p.options()).
		mustCall("render_config", renderApp, &gatedResult{})
	if q := p.asked[0]; strings.Count(q, "\n- ") != maxProgramsAsked || strings.Contains(q, "\x1b") || !strings.Contains(q, "11 more stay refused") || len(q) > 2000 {
		t.Errorf("asked %q", q)
	}
}
