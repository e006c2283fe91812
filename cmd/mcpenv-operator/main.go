// Command mcpenv-operator runs the controllers and the broker. It evaluates no repository content.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/mcpenv/mcpenv/controllers"
	"github.com/mcpenv/mcpenv/internal/broker/artifact"
	"github.com/mcpenv/mcpenv/internal/broker/server"
	"github.com/mcpenv/mcpenv/internal/terminal"
	"github.com/mcpenv/mcpenv/internal/version"
	"github.com/mcpenv/mcpenv/internal/workload"
)

const keysSecret = "mcpenv-operator-keys" //nolint:gosec // A name.

type options struct {
	namespace, storeURL     string
	image, pullPolicy       string
	brokerURL               string
	brokerAddr, healthzAddr string
}

func main() {
	log := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	ctrl.SetLogger(log)
	klog.SetLogger(log)

	var o options
	root := &cobra.Command{
		Use:           "mcpenv-operator",
		Short:         "Run mcpenv's controllers and broker",
		Version:       version.Version,
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE:          func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	root.PersistentFlags().StringVar(&o.namespace, "namespace", os.Getenv("POD_NAMESPACE"), "the operator's namespace, which holds its keys")
	root.PersistentFlags().StringVar(&o.storeURL, "store", "file:///var/lib/mcpenv?no_tmp_dir=true&metadata=skip", "the store of plans and logs")
	root.Flags().StringVar(&o.image, "image", "", "the image of server and Job pods")
	root.Flags().StringVar(&o.pullPolicy, "image-pull-policy", string(corev1.PullIfNotPresent), "the pull policy of that image")
	root.Flags().StringVar(&o.brokerURL, "broker-url", "", "the URL at which pods reach the broker")
	root.Flags().StringVar(&o.brokerAddr, "broker-bind-address", fmt.Sprintf(":%d", workload.BrokerPort), "where the broker listens")
	root.Flags().StringVar(&o.healthzAddr, "health-probe-bind-address", ":8081", "where the health probe listens")
	root.AddCommand(&cobra.Command{
		Use:   "rescued [KEY]",
		Short: "List the states that an apply could not push, or print one",
		Args:  cobra.MaximumNArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return o.rescued(cmd.Context(), args) },
	})
	if err := root.ExecuteContext(ctrl.SetupSignalHandler()); err != nil {
		terminal.Fail(err)
	}
}

func (o options) run(ctx context.Context) error {
	brokerURL, err := url.Parse(o.brokerURL)
	if err != nil || brokerURL.Scheme != "https" || o.image == "" {
		return errors.New("--image and an https --broker-url are required")
	}
	keys, store, err := o.openStore(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	certificate, err := keys.Certificate(brokerURL.Hostname())
	if err != nil {
		return fmt.Errorf("issue the broker's certificate: %w", err)
	}

	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme:                 controllers.Scheme(),
		Cache:                  controllers.CacheOptions(),
		Metrics:                metricsserver.Options{BindAddress: "0"},
		HealthProbeBindAddress: o.healthzAddr,
	})
	if err != nil {
		return err
	}
	builder := workload.Builder{Namespace: o.namespace, Image: o.image, PullPolicy: corev1.PullPolicy(o.pullPolicy), BrokerURL: o.brokerURL, BrokerCA: keys.CAPEM}
	broker := &server.Server{Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Store: store, Builder: builder, Address: o.brokerAddr, Certificate: certificate}
	err = errors.Join(
		controllers.Setup(ctx, mgr, builder, store),
		mgr.Add(broker),
		mgr.AddReadyzCheck("broker", broker.Ready),
		mgr.AddHealthzCheck("ping", healthz.Ping),
	)
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func (o options) openStore(ctx context.Context) (*server.Keys, *artifact.Store, error) {
	config, err := ctrl.GetConfig()
	if err != nil {
		return nil, nil, err
	}
	c, err := client.New(config, client.Options{})
	if err != nil {
		return nil, nil, err
	}
	keys, err := server.LoadKeys(ctx, c, client.ObjectKey{Namespace: o.namespace, Name: keysSecret})
	if err != nil {
		return nil, nil, err
	}
	store, err := artifact.Open(ctx, o.storeURL, keys.Store)
	return keys, store, err
}

func (o options) rescued(ctx context.Context, args []string) error {
	_, store, err := o.openStore(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	if len(args) == 1 {
		return store.Get(ctx, args[0], os.Stdout)
	}
	keys, err := store.Rescued(ctx)
	for _, key := range keys {
		fmt.Println(key)
	}
	return err
}
