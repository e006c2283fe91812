package controllers_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"gocloud.dev/blob"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/controllers"
	"github.com/mcpenv/mcpenv/internal/kube/workload"
	"github.com/mcpenv/mcpenv/internal/operator/audit"
	"github.com/mcpenv/mcpenv/internal/operator/broker"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// operatorNamespace is not the usual one, to show that the chart does not assume it.
const operatorNamespace = "platform"

const operatorAccount = "system:serviceaccount:" + operatorNamespace + ":mcpenv-operator"

// budget is small, so that a test can fill it.
var budget = store.Budget{Bytes: 16 << 20, Blobs: 40}

// plane is a real API server with the chart's objects, and the operator running
// with the chart's rights. It has no kubelet: the tests play the pods.
var plane struct {
	once     sync.Once
	err      error
	stop     []func()
	config   *rest.Config
	builder  workload.Builder
	store    *store.Store
	storeDir string
	bucket   *faultyBucket
	audit    *audit.Log
}

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	code := m.Run()
	for _, stop := range slices.Backward(plane.stop) {
		stop()
	}
	os.Exit(code)
}

func startPlane() error {
	ctx, cancel := context.WithCancel(context.Background())
	_, err := startAPIServer(ctx)
	if plane.stop = append(plane.stop, cancel); err != nil {
		return err
	}
	return startOperator(ctx)
}

func startAPIServer(ctx context.Context) (env *envtest.Environment, err error) {
	env = &envtest.Environment{CRDDirectoryPaths: []string{"../config/crd"}, ControlPlaneStartTimeout: 2 * time.Minute}
	env.ControlPlane.GetAPIServer().Configure().Append("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").Set("service-cluster-ip-range", "10.0.0.0/16")
	if plane.config, err = env.Start(); err != nil {
		return nil, err
	}
	plane.stop = append(plane.stop, func() { _ = env.Stop() })

	chart, err := exec.Command("helm", "template", "mcpenv", "../charts/mcpenv", "--namespace", operatorNamespace, "--kube-version=1.34.0", "--no-hooks", "--set", "image.repository=example.com/mcpenv").Output()
	if err != nil {
		return nil, fmt.Errorf("render the chart: %w", err)
	}
	return env, apply(ctx, as(""), "", "{apiVersion: v1, kind: Namespace, metadata: {name: "+operatorNamespace+"}}\n---\n"+string(chart))
}

func startOperator(ctx context.Context) error {
	var keys *broker.Keys
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		var err error // until the authorizer has seen the chart's Role
		keys, err = broker.LoadKeys(ctx, as(operatorAccount), client.ObjectKey{Namespace: operatorNamespace, Name: "mcpenv-operator-keys"})
		return err == nil, nil
	})
	if err != nil {
		return err
	}
	dir, dirErr := os.MkdirTemp("", "store")
	plane.stop = append(plane.stop, func() { _ = os.RemoveAll(dir) })
	volume, storeErr := blob.OpenBucket(ctx, "file://"+dir+"?no_tmp_dir=true&metadata=skip")
	plane.bucket = &faultyBucket{volume: volume}
	blobs := store.New(blob.NewBucket(plane.bucket), dir, keys.Store)
	certificate, certErr := keys.Certificate("localhost")
	free, listenErr := net.Listen("tcp", "127.0.0.1:0")
	mgr, mgrErr := ctrl.NewManager(configOf(operatorAccount), ctrl.Options{
		Scheme: controllers.Scheme(), Cache: controllers.CacheOptions(), Metrics: metricsserver.Options{BindAddress: "0"},
	})
	if err := errors.Join(dirErr, storeErr, certErr, listenErr, mgrErr); err != nil {
		return err
	}
	plane.store, plane.storeDir, plane.audit = blobs, dir, audit.NewLog(blobs, 0)
	plane.builder = workload.Builder{
		Namespace: operatorNamespace, Image: "example.com/mcpenv:1", PullPolicy: corev1.PullIfNotPresent, BrokerCA: keys.CAPEM,
		BrokerURL: fmt.Sprintf("https://localhost:%d", free.Addr().(*net.TCPAddr).Port),
	}
	broker := &broker.Server{Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Store: blobs, Audit: plane.audit, Events: mgr.GetEventRecorder("mcpenv"), Builder: plane.builder, Address: free.Addr().String(), Certificate: certificate, Budget: budget}
	err = errors.Join(free.Close(), controllers.Setup(ctx, mgr, plane.builder, blobs, plane.audit), mgr.Add(broker))
	go func() { _ = mgr.Start(ctx) }()
	return err
}

func configOf(user string) *rest.Config {
	config := rest.CopyConfig(plane.config)
	config.Impersonate.UserName = user
	return config
}

// as returns a client that acts as the user, or as the cluster's administrator for "".
func as(user string) client.Client {
	c, err := client.New(configOf(user), client.Options{Scheme: controllers.Scheme(), FieldValidation: "Strict"})
	if err != nil {
		panic(err)
	}
	return c
}

// apply creates the YAML documents. One that exists is left as it is.
func apply(ctx context.Context, c client.Client, namespace, documents string, options ...client.CreateOption) error {
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(documents)); ; {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if object.Object == nil {
			continue
		}
		if namespace != "" {
			object.SetNamespace(namespace)
		}
		if err := client.IgnoreAlreadyExists(c.Create(ctx, &object, options...)); err != nil {
			return err
		}
	}
}

// site is a namespace with the environments "staging" and "prod", and a user for each ClusterRole.
type site struct {
	t         *testing.T
	admin     client.Client
	namespace string
}

func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	return newLoneSite(t)
}

// newLoneSite is for a test that no other runs beside.
func newLoneSite(t *testing.T) *site {
	t.Helper()
	mcptest.Need(t, "kube-apiserver")
	if plane.once.Do(func() { plane.err = startPlane() }); plane.err != nil {
		t.Fatal(plane.err)
	}
	s := &site{t: t, admin: as("")}
	namespace := &corev1.Namespace{}
	namespace.GenerateName, namespace.Labels = "test-", map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
	s.must(s.admin.Create(t.Context(), namespace))
	s.namespace = namespace.Name
	for _, name := range []string{"staging", "prod"} {
		s.must(s.create("", environment(name, "capabilities: [exec, apply]")))
	}
	for _, role := range []string{"user", "approver", "granter", "admin"} {
		s.must(s.create("", fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %s},
  roleRef: {kind: ClusterRole, name: mcpenv-%[1]s}, subjects: [{kind: User, name: %[1]s}]}`, role)))
		mcptest.Eventually(t, func() error { return as(role).Get(t.Context(), s.key("staging"), &v1alpha1.McpEnvironment{}) })
	}
	// A new policy takes a moment to be enforced, and all arrive together.
	mcptest.Eventually(t, func() error {
		return says(s.create("", runOf("probe", "staging", "Plan", "nobody"), client.DryRunAll), "your own username")
	})
	return s
}

func environment(name, spec string) string {
	if !strings.HasPrefix(spec, "source:") {
		spec = `source: {url: "https://git.example.com/infra.git"}, ` + spec
	}
	return fmt.Sprintf("{apiVersion: mcpenv.dev/v1alpha1, kind: McpEnvironment, metadata: {name: %s}, spec: {%s}}", name, spec)
}

const commit = "0123456789012345678901234567890123456789"

func runOf(name, environment, operation, requester string) string {
	return fmt.Sprintf(`{apiVersion: mcpenv.dev/v1alpha1, kind: McpRun, metadata: {name: %s},
  spec: {environment: %s, operation: %s, requester: %s, commit: %q}}`, name, environment, operation, requester, commit)
}

func (s *site) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.namespace, Name: name}
}

func (s *site) create(user, documents string, options ...client.CreateOption) error {
	return apply(s.t.Context(), as(user), s.namespace, documents, options...)
}

// patch sends a merge patch, written as YAML, to the named object of into's kind.
func (s *site) patch(user string, into client.Object, name, patch string, options ...client.PatchOption) error {
	data, err := sigsyaml.YAMLToJSON([]byte(patch))
	s.must(err)
	into.SetNamespace(s.namespace)
	into.SetName(name)
	return as(user).Patch(s.t.Context(), into, client.RawPatch(types.MergePatchType, data), options...)
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// refuses requires an error that says the words, or none if they are empty.
func (s *site) refuses(claim string, err error, words string) {
	s.t.Helper()
	if words != "" {
		err = says(err, words)
	}
	if err != nil {
		s.t.Errorf("%s: %v", claim, err)
	}
}

func says(err error, words string) error {
	if err == nil || !strings.Contains(err.Error(), words) {
		return errors.Join(fmt.Errorf("want an error that says %q", words), err)
	}
	return nil
}

func (s *site) awaitRun(name string, phase v1alpha1.RunPhase, words string) *v1alpha1.McpRun {
	s.t.Helper()
	var r *v1alpha1.McpRun
	mcptest.Eventually(s.t, func() error {
		r = &v1alpha1.McpRun{}
		s.must(s.admin.Get(s.t.Context(), s.key(name), r))
		if r.Status.Phase != phase || !strings.Contains(r.Status.Conditions[0].Message, words) {
			return fmt.Errorf("run %s is not %s: %+v", name, phase, r.Status)
		}
		return nil
	})
	return r
}
