// Command demo plays an agent and a reviewer against the test cluster, and
// narrates it. It fails if anything goes otherwise than it says.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/terminal"
)

// result is what the demo reads of a tool's result.
type result struct {
	Run, Phase, Digest, Message string
	Round                       int
	Units                       []struct {
		Path, Deferred string
		Dependencies   []string
		Applied        bool
		Changes        *run.Counts
	}
}

type demo struct {
	namespace string
	agent     *mcp.ClientSession
}

func main() {
	d := &demo{}
	flag.StringVar(&d.namespace, "namespace", "demo", "a namespace made by hack/demo-environment")
	forReview := flag.Bool("review", false, "leave runs for a reviewer, in place of the story")
	flag.Parse()
	play := d.play
	if *forReview {
		play = d.prepareReview
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	err := play(ctx)
	cancel()
	if err != nil {
		terminal.Fail(err)
	}
}

func (d *demo) play(ctx context.Context) error {
	say("A platform team has declared one environment.")
	if err := d.kubectl(ctx, "get", "mcpenv"); err != nil {
		return err
	}

	say("An agent's MCP client starts `kubectl mcpenv bridge staging`, looks around and plans.")
	if err := d.connect(ctx); err != nil {
		return err
	}
	defer d.agent.Close()
	if _, err := d.call(ctx, "discover", map[string]any{"dependencies": true}); err != nil {
		return err
	}
	if _, err := d.call(ctx, "plan", map[string]any{"wait_seconds": 300}); err != nil {
		return err
	}

	say("It asks to apply. The run stops, and the agent cannot approve it.")
	state, err := d.call(ctx, "apply", map[string]any{"wait_seconds": 300})
	if err != nil {
		return err
	}
	if err := d.tryWithoutApproval(ctx, state); err != nil {
		return err
	}

	for state.Phase == string(run.AwaitingApproval) {
		say("A reviewer reads round %d and approves it. A Job with the writing key applies exactly that plan.", state.Round)
		if err := d.kubectl(ctx, "mcpenv", "approve", state.Run, "--as", "reviewer"); err != nil {
			return err
		}
		if state, err = d.call(ctx, "get_run", map[string]any{"run": state.Run, "wait_seconds": 300}); err != nil {
			return err
		}
	}
	if state.Phase != string(run.Succeeded) {
		return fmt.Errorf("the run ended as %s: %s", state.Phase, state.Message)
	}
	say("The state in S3 holds the real values, and no mock.")
	return d.checkState(ctx)
}

func (d *demo) connect(ctx context.Context) (err error) {
	bridge := exec.CommandContext(ctx, "kubectl", "mcpenv", "bridge", "staging", "-n", d.namespace, "--as", "agent")
	bridge.Stderr = os.Stderr
	d.agent, err = mcp.NewClient(&mcp.Implementation{Name: "demo"}, nil).Connect(ctx, &mcp.CommandTransport{Command: bridge}, nil)
	return err
}

func (d *demo) tryWithoutApproval(ctx context.Context, state result) error {
	if state.Phase != string(run.AwaitingApproval) {
		return fmt.Errorf("the run is %s and should await approval: %s", state.Phase, state.Message)
	}
	if d.kubectl(ctx, "mcpenv", "approve", state.Run, "--as", "agent") == nil {
		return errors.New("the agent approved its own run")
	}
	keys, err := exec.CommandContext(ctx, "hack/fixtures", "state-list", d.namespace).Output()
	if err != nil || len(keys) > 0 {
		return errors.Join(fmt.Errorf("the bucket should be empty before an approval, and holds %q", keys), err)
	}
	fmt.Println("The state bucket is still empty.")
	return nil
}

func (d *demo) checkState(ctx context.Context) error {
	outputs := map[string]string{}
	for _, unit := range []string{"vpc", "db", "app"} {
		data, err := exec.CommandContext(ctx, "hack/fixtures", "state-get", d.namespace+"/staging/"+unit+"/tofu.tfstate").Output()
		if err != nil {
			return fmt.Errorf("read the state of %s: %w", unit, err)
		}
		if strings.Contains(string(data), "mock") {
			return fmt.Errorf("the state of %s holds a mock", unit)
		}
		var state struct {
			Outputs map[string]struct{ Value string }
		}
		if err := json.Unmarshal(data, &state); err != nil {
			return err
		}
		for name, output := range state.Outputs {
			outputs[unit+"."+name] = output.Value
		}
	}
	for _, pair := range [][2]string{{"db.vpc_id", "vpc.id"}, {"app.vpc_id", "vpc.id"}, {"app.db_endpoint", "db.endpoint"}} {
		if got, want := outputs[pair[0]], outputs[pair[1]]; got == "" || got != want {
			return fmt.Errorf("%s is %q, but %s is %q", pair[0], got, pair[1], want)
		}
		fmt.Printf("%s = %s = %s\n", pair[0], pair[1], outputs[pair[0]])
	}
	return nil
}

func (d *demo) call(ctx context.Context, tool string, arguments map[string]any) (result, error) {
	shown, _ := json.Marshal(arguments)
	fmt.Printf("agent> %s %s\n", tool, shown)
	answer, err := d.agent.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return result{}, err
	}
	text := answer.Content[0].(*mcp.TextContent).Text
	var r result
	if json.Unmarshal([]byte(text), &r) != nil || answer.IsError {
		return r, fmt.Errorf("%s failed: %s", tool, text)
	}
	for _, u := range r.Units {
		switch {
		case u.Applied:
			fmt.Printf("  %-4s applied: %s\n", u.Path, u.Changes)
		case u.Deferred != "":
			fmt.Printf("  %-4s deferred: %s\n", u.Path, u.Deferred)
		case u.Changes != nil:
			fmt.Printf("  %-4s %s\n", u.Path, u.Changes)
		default:
			fmt.Printf("  %-4s depends on %v\n", u.Path, u.Dependencies)
		}
	}
	if r.Phase != "" {
		fmt.Printf("  %s: %s\n", r.Phase, r.Message)
	}
	return r, nil
}

func (d *demo) kubectl(ctx context.Context, args ...string) error {
	args = append(args, "-n", d.namespace)
	fmt.Println("$ kubectl", strings.Join(args, " "))
	cmd := exec.CommandContext(ctx, "kubectl", args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stdout
	return cmd.Run()
}

func say(format string, args ...any) { fmt.Printf("\n# "+format+"\n", args...) }
