package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/mcpenv/mcpenv/internal/protocol/auditlog"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

func TestAuditFlags(t *testing.T) {
	dir := mcptest.Write(t, t.TempDir(), mcptest.Files{"config": kubeconfig + "users: [{name: login, user: {username: chosen, password: p}}]\n"})
	t.Setenv("KUBECONFIG", filepath.Join(dir, "config"))
	created := auditlog.Resource{Address: "a.b", Actions: []string{"delete", "create"}}
	records := []auditlog.Record{
		{Kind: auditlog.Call, User: "agent", Tool: "apply", Outcome: &auditlog.Outcome{Status: auditlog.Succeeded, DurationMS: 1500, Run: "r"}},
		{Kind: auditlog.Approve, User: "login", Run: "r"},
		{Kind: auditlog.Result, User: "agent", Run: "r", Units: []auditlog.Unit{
			{Path: "vpc", Result: "failed", Resources: []auditlog.Resource{created}, MoreResources: 2},
		}},
	}
	for args, c := range map[string]struct {
		says, omits []string
		credentials string
	}{
		"":                                 {says: []string{"succeeded after 1.5s, started r", "[vpc failed: delete+create a.b, 2 more]"}},
		"--user agent":                     {says: []string{"call", "result"}, omits: []string{"approve"}},
		"--user login":                     {says: []string{"filter with --by", "call", "approve"}, credentials: "chosen"},
		"--user login --by login":          {says: []string{"approve"}, omits: []string{"--by", "call"}, credentials: "chosen"},
		"--user agent --by login":          {says: []string{"leave one out"}},
		"--kind call,approve --by agent":   {says: []string{"call"}, omits: []string{"approve", "result"}},
		"--unit vpc --kind result -o json": {says: []string{`"path": "vpc"`}, omits: []string{"approve"}},
		"--run other -o json":              {says: []string{"[]"}, omits: []string{"agent"}},
		"--kind calls":                     {says: []string{"use one of [grant call request approve reject apply result revoke expiry damage]"}},
		"--unit ../prod":                   {says: []string{"give a path under"}},
	} {
		t.Run(args, func(t *testing.T) {
			var flags auditFlags
			var out strings.Builder
			cmd, config := &cobra.Command{}, genericclioptions.NewConfigFlags(true)
			config.AddFlags(cmd.PersistentFlags())
			flags.register(cmd)
			if err := cmd.ParseFlags(strings.Fields(args)); err != nil {
				t.Fatal(err)
			}
			if err := flags.resolve(config, &out); err != nil {
				out.WriteString(err.Error())
			} else if err := flags.print(&out, records); err != nil {
				t.Fatal(err)
			}
			mcptest.Says(t, out.String(), c.says...)
			mcptest.Omits(t, out.String(), c.omits...)
			if rest, err := config.ToRESTConfig(); err != nil || rest.Username != c.credentials {
				t.Errorf("connects with %v, %v", rest, err)
			}
		})
	}
}
