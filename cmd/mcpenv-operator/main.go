// Command mcpenv-operator runs the controllers and the broker. It evaluates no repository content.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/mcpenv/mcpenv/controllers"
	"github.com/mcpenv/mcpenv/controllers/metrics"
	"github.com/mcpenv/mcpenv/internal/kube/workload"
	"github.com/mcpenv/mcpenv/internal/operator/audit"
	"github.com/mcpenv/mcpenv/internal/operator/broker"
	"github.com/mcpenv/mcpenv/internal/operator/drain"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/terminal"
	"github.com/mcpenv/mcpenv/internal/version"
)

type options struct {
	workload.Builder
	storeURL                             string
	watched                              []string
	leaderElect                          bool
	auditRetention                       time.Duration
	brokerAddr, healthzAddr, metricsAddr string
}

func main() {
	log := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	ctrl.SetLogger(log)
	klog.SetLogger(log)

	o := &options{}
	root := &cobra.Command{
		Use:           "mcpenv-operator",
		Short:         "Run mcpenv's controllers and broker",
		Example:       "  mcpenv-operator --namespace mcpenv-system --image registry.example.com/mcpenv:0.1.0 --broker-url https://mcpenv-broker.mcpenv-system.svc",
		Version:       version.Version,
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if brokerURL, err := url.Parse(o.BrokerURL); err != nil || brokerURL.Scheme != "https" || o.Image == "" {
				return errors.New("--image and an https --broker-url are required")
			}
			return o.withStore(cmd.Context(), func(keys *broker.Keys, blobs *store.Store) error { return o.run(cmd.Context(), keys, blobs) })
		},
	}
	shared, flags := root.PersistentFlags(), root.Flags()
	shared.StringVar(&o.Namespace, "namespace", os.Getenv("POD_NAMESPACE"), "the operator's namespace, which holds its keys")
	shared.StringVar(&o.storeURL, "store", cmp.Or(os.Getenv("MCPENV_STORE"), "file:///var/lib/mcpenv?no_tmp_dir=true&metadata=skip"), "the store of plans, logs and the audit log: file://, s3://, gs:// or azblob://")
	shared.StringSliceVar(&o.watched, "watch-namespaces", nil, "the only namespaces to serve; by default, all")
	flags.StringVar(&o.Image, "image", "", "the image of server and Job pods")
	flags.StringVar((*string)(&o.PullPolicy), "image-pull-policy", string(corev1.PullIfNotPresent), "the pull policy of that image")
	flags.StringSliceVar(&o.PullSecrets, "image-pull-secrets", nil, "Secrets for pulling it, in each environment's namespace")
	flags.StringVar(&o.Proxy.URL, "proxy", "", "the HTTP proxy of server and Job pods")
	flags.StringSliceVar(&o.Proxy.NoProxy, "no-proxy", nil, "what those pods reach directly")
	flags.StringVar(&o.CABundle, "ca-bundle", "", "certificate authorities, in PEM, that those pods trust too")
	flags.StringVar(&o.BrokerURL, "broker-url", "", "the URL at which pods reach the broker")
	flags.BoolVar(&o.leaderElect, "leader-elect", false, "let one of several replicas run the controllers")
	flags.DurationVar(&o.auditRetention, "audit-retention", 0, "how long audit records are kept; 0 is for ever")
	flags.StringVar(&o.brokerAddr, "broker-bind-address", fmt.Sprintf(":%d", workload.BrokerPort), "where the broker listens")
	flags.StringVar(&o.healthzAddr, "health-probe-bind-address", ":8081", "where the health probe listens")
	flags.StringVar(&o.metricsAddr, "metrics-bind-address", "0", "where the metrics are served; 0 is nowhere")
	root.AddCommand(o.rescuedCommand(), o.auditCommand(), o.drainCommand())
	if err := root.ExecuteContext(logr.NewContext(ctrl.SetupSignalHandler(), log)); err != nil {
		terminal.Fail(err)
	}
}

func (o *options) run(ctx context.Context, keys *broker.Keys, blobs *store.Store) error {
	brokerURL, _ := url.Parse(o.BrokerURL) // it was checked
	certificate, err := keys.Certificate(brokerURL.Hostname())
	if err != nil {
		return fmt.Errorf("issue the broker's certificate: %w", err)
	}
	// A bucket opens without a request. A wrong name or key should stop the rollout, and not the first plan.
	if _, err := blobs.Rescued(ctx); err != nil {
		return fmt.Errorf("list the store; check its URL and the operator's credentials: %w", err)
	}
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme:                        controllers.Scheme(),
		Cache:                         controllers.CacheOptions(o.watched...),
		BaseContext:                   func() context.Context { return context.WithoutCancel(ctx) },
		Metrics:                       metricsserver.Options{BindAddress: o.metricsAddr},
		HealthProbeBindAddress:        o.healthzAddr,
		LeaderElection:                o.leaderElect,
		LeaderElectionID:              "mcpenv-operator",
		LeaderElectionNamespace:       o.Namespace,
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return err
	}
	o.BrokerCA = keys.CAPEM
	log := audit.NewLog(blobs, o.auditRetention)
	broker := &broker.Server{
		Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Informers: mgr.GetCache(), Store: blobs, Audit: log, Events: mgr.GetEventRecorder("mcpenv"),
		Builder: o.Builder, Address: o.brokerAddr, Certificate: certificate,
	}
	err = errors.Join(
		controllers.Setup(ctx, mgr, o.Builder, blobs, log),
		metrics.Register(mgr.GetClient(), log),
		mgr.Add(broker),
		mgr.AddReadyzCheck("broker", broker.Ready),
		mgr.AddHealthzCheck("ping", healthz.Ping),
	)
	if err != nil {
		return err
	}
	return errors.Join(mgr.Start(ctx), log.Close())
}

func (o *options) drainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "drain",
		Short: "Keep applies from beginning, and wait for those under way; an uninstall starts this",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := newClient()
			if err != nil {
				return err
			}
			return drain.Wait(cmd.Context(), c, o.Namespace, o.watched)
		},
	}
}
