package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	_ "gocloud.dev/blob/azureblob" // azblob://
	_ "gocloud.dev/blob/gcsblob"   // gs://
	_ "gocloud.dev/blob/s3blob"    // s3://
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpenv/mcpenv/controllers"
	"github.com/mcpenv/mcpenv/internal/audit"
	"github.com/mcpenv/mcpenv/internal/broker/artifact"
	"github.com/mcpenv/mcpenv/internal/broker/server"
)

const keysSecret = "mcpenv-operator-keys" //nolint:gosec // A name.

func newClient() (client.Client, error) {
	config, err := ctrl.GetConfig()
	if err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: controllers.Scheme()})
}

// withStore opens the store for the time of work.
func (o *options) withStore(ctx context.Context, work func(*server.Keys, *artifact.Store) error) error {
	c, err := newClient()
	if err != nil {
		return err
	}
	keys, err := server.LoadKeys(ctx, c, client.ObjectKey{Namespace: o.Namespace, Name: keysSecret})
	if err != nil {
		return err
	}
	store, err := artifact.Open(ctx, o.storeURL, keys.Store)
	if err != nil {
		return err
	}
	defer store.Close()
	return work(keys, store)
}

func (o *options) rescuedCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rescued [KEY]",
		Short:   "List the states that an apply could not push, or print one",
		Example: "  kubectl exec -n mcpenv-system deployment/mcpenv-operator -- mcpenv-operator rescued",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.withStore(cmd.Context(), func(_ *server.Keys, store *artifact.Store) error {
				if len(args) == 1 {
					return store.Get(cmd.Context(), args[0], os.Stdout)
				}
				keys, err := store.Rescued(cmd.Context())
				for _, key := range keys {
					fmt.Println(key)
				}
				return err
			})
		},
	}
}

func (o *options) auditCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "audit NAMESPACE ENVIRONMENT",
		Short:   "Print an environment's audit log as JSON, also if the environment is gone",
		Example: "  kubectl exec -n mcpenv-system deployment/mcpenv-operator -- mcpenv-operator audit staging staging",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.withStore(cmd.Context(), func(_ *server.Keys, store *artifact.Store) error {
				stored, copied := io.Pipe()
				defer stored.Close()
				go func() {
					_ = copied.CloseWithError(audit.NewLog(store, 0).Copy(cmd.Context(), copied, args[0], args[1], time.Time{}))
				}()
				records, err := audit.Collect(stored, time.Time{})
				if err != nil {
					return err
				}
				return json.NewEncoder(os.Stdout).Encode(records)
			})
		},
	}
}
