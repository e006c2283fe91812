package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// tolerateTerragruntFlags makes root accept, and ignore, the global flags that a
// .mcp.json may pass to Terragrunt. They choose its log, prompts and experiments.
func tolerateTerragruntFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	for _, name := range []string{"experiment", "log-custom-format", "log-format", "log-level", "no-tip", "strict-control"} {
		flags.StringArray(name, nil, "ignored")
		flags.Lookup(name).Hidden = true
	}
	for _, name := range []string{"experiment-mode", "log-disable", "log-show-abs-paths", "no-color", "no-tips", "non-interactive", "strict-mode"} {
		flags.Bool(name, false, "ignored")
		flags.Lookup(name).Hidden = true
	}
}

// withDoubleDashes respells -allow as --allow: Terragrunt takes either.
func withDoubleDashes(root *cobra.Command, args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if arg == "--" {
			break
		}
		name, dashed := strings.CutPrefix(arg, "-")
		name, _, _ = strings.Cut(name, "=")
		if dashed && slices.ContainsFunc(root.Commands(), func(cmd *cobra.Command) bool { return cmd.Flag(name) != nil }) {
			args[i] = "-" + arg
		}
	}
	return args
}
