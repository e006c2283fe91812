// Command kubectl-mcpenv is the kubectl plugin: it connects agents to environments, and lets people review their runs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/review"
	"github.com/mcpenv/mcpenv/internal/terminal"
	"github.com/mcpenv/mcpenv/internal/version"
	"github.com/mcpenv/mcpenv/mcp/bridge"
)

type plugin struct {
	flags *genericclioptions.ConfigFlags
}

func main() {
	// The libraries log each tunnel that closes. What matters comes back as an error.
	klog.SetLogger(logr.Discard())
	log.SetLogger(logr.Discard())

	p := plugin{genericclioptions.NewConfigFlags(true)}
	root := &cobra.Command{
		Use:           "kubectl-mcpenv",
		Short:         "Connect agents to McpEnvironments, and review their runs",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl mcpenv"},
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	p.flags.AddFlags(root.PersistentFlags())
	root.AddCommand(
		p.configCommand(),
		p.bridgeCommand(),
		p.showCommand(),
		p.decideCommand(v1alpha1.DecisionApprove, "Print a run's plan and approve exactly that plan"),
		p.decideCommand(v1alpha1.DecisionReject, "Reject a run's plan, which ends the run"),
		p.cancelCommand(),
	)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		terminal.Fail(err)
	}
}

func (p plugin) cluster() (*bridge.Cluster, error) {
	config, err := p.flags.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	namespace, _, err := p.flags.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, err
	}
	return bridge.NewCluster(config, namespace)
}

func (p plugin) review(ctx context.Context, name string) (*review.Review, error) {
	cluster, err := p.cluster()
	if err != nil {
		return nil, err
	}
	return review.Open(ctx, cluster, name)
}

func (p plugin) bridgeCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:     "bridge ENVIRONMENT",
		Short:   "Speak MCP on stdio with an environment's server; an MCP client starts this",
		Example: "  kubectl mcpenv bridge staging -n staging",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cluster, err := p.cluster()
			if err != nil {
				return err
			}
			conn, err := cluster.Connect(cmd.Context(), args[0], v1alpha1.VerbUse)
			if err != nil {
				return err
			}
			defer conn.Close()
			var middleware []bridge.Middleware
			if cmd.Flags().Changed("checkout") {
				checkout, err := bridge.OpenCheckout(cmd.Context(), dir, conn, bridge.ServerURL)
				if err != nil {
					return err
				}
				middleware = append(middleware, checkout.Intercept)
			}
			return bridge.Relay(cmd.Context(), &mcp.StdioTransport{}, conn, bridge.ServerURL+"/mcp", middleware...)
		},
	}
	cmd.Flags().StringVar(&dir, "checkout", "", "the top of a clone of the environment's repository: its unpushed changes go with each call, and fmt and scaffold write to it")
	return cmd
}

func (p plugin) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show RUN",
		Short:   "Print a run and the changes of its latest plan",
		Example: "  kubectl mcpenv show staging-apply-x7k2p -n staging",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := p.review(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return r.Print(cmd.Context(), os.Stdout)
		},
	}
}

func (p plugin) decideCommand(kind v1alpha1.Decision, short string) *cobra.Command {
	var digest, reason string
	var yes bool
	cmd := &cobra.Command{
		Use:     string(kind) + " RUN",
		Short:   short,
		Example: fmt.Sprintf("  kubectl mcpenv %s staging-apply-x7k2p -n staging", kind),
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			r, err := p.review(ctx, args[0])
			if err != nil {
				return err
			}
			decision, err := r.Prepare(ctx, kind, digest, reason)
			if err == nil && kind == v1alpha1.DecisionApprove {
				err = confirm(ctx, r, yes)
			}
			if err != nil {
				return err
			}
			outcome, err := decision.Record(ctx)
			if err == nil {
				fmt.Println(outcome)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&digest, "digest", "", "refuse unless the run waits on the plan with this digest")
	cmd.Flags().StringVar(&reason, "reason", "", "a note to keep with the decision")
	if kind == v1alpha1.DecisionApprove {
		cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask on a terminal")
	}
	return cmd
}

func (p plugin) cancelCommand() *cobra.Command {
	var wait bool
	cmd := &cobra.Command{
		Use:     "cancel RUN",
		Short:   "End a run; OpenTofu is interrupted once and saves its state",
		Example: "  kubectl mcpenv cancel staging-apply-x7k2p -n staging",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := p.review(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if err := r.Cancel(cmd.Context()); err != nil || !wait {
				return err
			}
			outcome, err := r.AwaitEnd(cmd.Context())
			if err == nil {
				fmt.Println(outcome)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&wait, "wait", true, "wait for the run to end")
	return cmd
}

// confirm shows the plan, and on a terminal asks before it is approved.
func confirm(ctx context.Context, r *review.Review, yes bool) error {
	if err := r.Print(ctx, os.Stdout); err != nil || yes || !terminal.Is(os.Stdin) {
		return err
	}
	if yes, err := terminal.Confirm(ctx, os.Stdin, os.Stderr, ""); err != nil || yes {
		return err
	}
	return errors.New("nothing was approved")
}
