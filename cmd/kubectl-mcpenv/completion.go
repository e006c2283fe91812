package main

import (
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/capability"
)

// complete offers the names that the usage line asks for. A cluster that does not answer offers none.
func (p plugin) complete(cmd *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) > 0 || strings.Contains(cmd.Use, "NAMESPACE") {
		if strings.Contains(cmd.Use, "CAPABILITY") {
			names = capability.Names()
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	cluster, err := p.cluster()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var runs v1alpha1.McpRunList
	var environments v1alpha1.McpEnvironmentList
	if strings.Contains(cmd.Use, "RUN") {
		_ = cluster.List(cmd.Context(), &runs, client.InNamespace(cluster.Namespace))
	} else {
		_ = cluster.List(cmd.Context(), &environments, client.InNamespace(cluster.Namespace))
	}
	for _, r := range runs.Items {
		names = append(names, cobra.CompletionWithDesc(r.Name, string(r.Status.Phase)))
	}
	for _, env := range environments.Items {
		names = append(names, env.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
