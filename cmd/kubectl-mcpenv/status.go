package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/mcpenv/mcpenv/internal/plugin/review"
)

func (p plugin) statusCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:     "status ENVIRONMENT",
		Short:   "Print what is deployed, what has changed since, drift, and the runs that wait",
		Example: "  kubectl mcpenv status staging -n staging",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkOutput(output); err != nil {
				return err
			}
			cluster, err := p.cluster()
			if err != nil {
				return err
			}
			status, err := review.StatusOf(cmd.Context(), cluster, args[0])
			if err != nil {
				return err
			}
			if output == "" {
				return status.Print(os.Stdout)
			}
			return printJSON(os.Stdout, status)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "json, for an object with the same facts")
	return cmd
}
