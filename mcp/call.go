package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"sigs.k8s.io/yaml"

	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/version"
	"github.com/mcpenv/mcpenv/mcp/internal/form"
)

// Call is one tool call from a command line.
type Call struct {
	Tool string
	// Arguments is a JSON object, or empty.
	Arguments string
	// Confirm asks the user a question. It is nil when there is nobody to ask.
	Confirm func(ctx context.Context, question string) (bool, error)
	// Readable prints YAML in place of JSON.
	Readable bool
}

// Do makes the call as a client of server and prints the result. A tool error is returned.
func (c Call) Do(ctx context.Context, server *sdk.Server, out io.Writer) error {
	arguments := map[string]any{}
	if c.Arguments != "" {
		if err := json.Unmarshal([]byte(c.Arguments), &arguments); err != nil {
			return fmt.Errorf(`the arguments are not a JSON object such as '{"working_dir": "staging"}': %w`, err)
		}
	}
	// A run ends with this process, so answering early would interrupt it.
	delete(arguments, "wait_seconds")
	session, err := c.connect(ctx, server)
	if err != nil {
		return err
	}
	defer session.Close()

	for {
		result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: c.Tool, Arguments: arguments})
		if err != nil {
			return err
		}
		content, _ := result.StructuredContent.(map[string]any)
		if content["phase"] != "AwaitingApproval" {
			return c.print(out, result, content)
		}
		// For the same reason, its next question is asked now.
		arguments = map[string]any{"run": content["run"]}
	}
}

// ListTools returns the tools that a client of server sees.
func ListTools(ctx context.Context, server *sdk.Server) ([]*sdk.Tool, error) {
	session, err := Call{}.connect(ctx, server)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	list, err := session.ListTools(ctx, nil)
	if err != nil {
		return nil, err
	}
	return list.Tools, nil
}

func (c Call) connect(ctx context.Context, server *sdk.Server) (*sdk.ClientSession, error) {
	options := &sdk.ClientOptions{}
	if c.Confirm != nil {
		options.ElicitationHandler = func(ctx context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			yes, err := c.Confirm(ctx, req.Params.Message)
			return form.Reply(yes), err
		}
	}
	serverEnd, clientEnd := sdk.NewInMemoryTransports()
	if _, err := server.Connect(ctx, serverEnd, nil); err != nil {
		return nil, err
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "mcpenv call", Version: version.Version}, options)
	return client.Connect(ctx, clientEnd, nil)
}

// exactJSON prefers the result's text, if that is its JSON: the client has rounded the large integers of content.
func exactJSON(result *sdk.CallToolResult, content map[string]any) ([]byte, error) {
	if len(result.Content) > 0 {
		if text, ok := result.Content[0].(*sdk.TextContent); ok && json.Valid([]byte(text.Text)) {
			return []byte(text.Text), nil
		}
	}
	return json.Marshal(content)
}

func (c Call) print(out io.Writer, result *sdk.CallToolResult, content map[string]any) error {
	if content == nil {
		return printText(out, result)
	}
	printed, err := exactJSON(result, content)
	if err != nil {
		return err
	}
	printed = append(printed, '\n')
	if c.Readable {
		printed, err = yaml.JSONToYAML(printed)
		if err != nil {
			return err
		}
	}
	if _, err := out.Write(printed); err != nil {
		return err
	}
	if result.IsError {
		return fmt.Errorf("%s ended as %v: %v", c.Tool, content["phase"], content["message"])
	}
	return nil
}

// printText prints a result that has no structured content, or returns it if it is an error.
func printText(out io.Writer, result *sdk.CallToolResult) error {
	var texts []string
	for _, part := range result.Content {
		if text, ok := part.(*sdk.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	text := strings.Join(texts, "\n")
	if result.IsError {
		return errors.New(text)
	}
	// The docs tools answer in text, which is somebody else's.
	for line := range strings.Lines(text) {
		if _, err := fmt.Fprintln(out, run.Printable(strings.TrimRight(line, "\r\n"))); err != nil {
			return err
		}
	}
	return nil
}
