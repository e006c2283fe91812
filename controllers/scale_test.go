package controllers_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/controllers"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

// BenchmarkAThousandEnvironments starts the real operator on an API server that holds them, each in its own
// namespace, and takes the time until each has its objects and its status. Nothing runs their pods.
func BenchmarkAThousandEnvironments(b *testing.B) {
	const environments, idle = 1000, 30 * time.Second
	mcptest.Need(b, "mcpenv-operator")
	ctx := b.Context()
	must := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	server := operatortest.StartAPIServer(b)
	admin := server.As("")
	var creating errgroup.Group
	creating.SetLimit(4)
	for i := range environments {
		namespace := fmt.Sprint("team-", i)
		creating.Go(func() error {
			return errors.Join(
				operatortest.Apply(ctx, admin, "", "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+"}}"),
				operatortest.Apply(ctx, admin, namespace, operatortest.Environment("staging", "capabilities: [exec, apply]")))
		})
	}
	must(creating.Wait())
	user, err := server.Env.AddUser(envtest.User{Name: operatortest.OperatorAccount}, nil)
	must(err)
	kubeconfig, err := user.KubeConfig()
	must(err)
	dir := mcptest.Write(b, b.TempDir(), mcptest.Files{"kubeconfig": string(kubeconfig)})
	operator := exec.CommandContext(ctx, "mcpenv-operator", "--namespace", operatortest.OperatorNamespace, "--image=example.com/mcpenv", "--broker-url=https://localhost",
		"--store=file://"+dir+"?no_tmp_dir=true&metadata=skip", "--broker-bind-address=127.0.0.1:0", "--health-probe-bind-address=0")
	operator.Env = append(os.Environ(), "KUBECONFIG="+filepath.Join(dir, "kubeconfig"))

	b.ResetTimer()
	must(operator.Start())
	watcher, err := client.NewWithWatch(server.Config, client.Options{Scheme: controllers.Scheme()})
	must(err)
	watch, err := watcher.Watch(ctx, &v1alpha1.McpEnvironmentList{})
	must(err)
	for converged := map[string]bool{}; len(converged) < environments; {
		if env := (<-watch.ResultChan()).Object.(*v1alpha1.McpEnvironment); len(env.Status.Conditions) > 0 && env.Status.Conditions[0].Reason == v1alpha1.ReasonServerStarting {
			converged[env.Namespace] = true
		}
	}
	b.StopTimer()

	// The last Events are still on their way.
	time.Sleep(idle / 3)
	before := writes(b, server)
	time.Sleep(idle)
	b.ReportMetric(writes(b, server)-before, "idle-writes")
	peak := regexp.MustCompile(`VmHWM:\s+(\d+)`).FindStringSubmatch(mcptest.Read(b, fmt.Sprintf("/proc/%d/status", operator.Process.Pid)))
	kiB, _ := strconv.ParseFloat(peak[1], 64)
	b.ReportMetric(kiB/1024, "peak-MiB")
}

// writes counts the API server's writing requests for the kinds that the operator may write. It renews only Leases and endpoints itself.
func writes(b *testing.B, server *operatortest.APIServer) (total float64) {
	metrics, err := kubernetes.NewForConfigOrDie(server.Config).RESTClient().Get().AbsPath("/metrics").DoRaw(b.Context())
	counters := regexp.MustCompile(`apiserver_request_total\{.*resource="(?:mcp\w+|deployments|services|serviceaccounts|networkpolicies|jobs|events)".*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*} (\S+)`).FindAllSubmatch(metrics, -1)
	if err != nil || len(counters) == 0 {
		b.Fatalf("the API server counts no writes: %v", err)
	}
	for _, counter := range counters {
		n, _ := strconv.ParseFloat(string(counter[1]), 64)
		total += n
	}
	return total
}
