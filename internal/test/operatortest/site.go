package operatortest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// Commit is the one that the tests' runs name.
const Commit = "0123456789012345678901234567890123456789"

// Site is a namespace with the environments "staging" and "prod", and a user for each ClusterRole.
type Site struct {
	*Plane
	T         testing.TB
	Admin     client.Client
	Namespace string
}

// NewSite makes the test parallel, and gives it a site.
func NewSite(t *testing.T) *Site {
	t.Helper()
	t.Parallel()
	return NewLoneSite(t)
}

// NewLoneSite is for a benchmark, or a test that no other runs beside.
func NewLoneSite(t testing.TB) *Site {
	t.Helper()
	needPrograms(t)
	plane, err := sharedPlane(mcptest.ProjectRoot(t))
	if err != nil {
		t.Fatal(err)
	}
	s := &Site{Plane: plane, T: t, Admin: plane.As("")}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "test-",
		Labels:       map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	s.Must(s.Admin.Create(t.Context(), namespace))
	s.Namespace = namespace.Name
	for _, name := range []string{"staging", "prod"} {
		s.Must(s.Create("", Environment(name, "capabilities: [exec, apply]")))
	}
	for _, role := range []string{"user", "approver", "granter", "admin"} {
		s.Must(s.Create("", fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %s},
  roleRef: {kind: ClusterRole, name: mcpenv-%[1]s}, subjects: [{kind: User, name: %[1]s}]}`, role)))
		mcptest.Eventually(t, func() error { return s.As(role).Get(t.Context(), s.Key("staging"), &v1alpha1.McpEnvironment{}) })
	}
	// A new policy takes a moment to be enforced, and all arrive together.
	mcptest.Eventually(t, func() error {
		return Says(s.Create("", RunOf("probe", "staging", "Plan", "nobody"), client.DryRunAll), "your own username")
	})
	return s
}

// Environment returns the YAML of a McpEnvironment with these fields in its spec.
func Environment(name, spec string) string {
	if !strings.HasPrefix(spec, "source:") {
		spec = `source: {url: "https://git.example.com/infra.git"}, ` + spec
	}
	return fmt.Sprintf("{apiVersion: mcpenv.dev/v1alpha1, kind: McpEnvironment, metadata: {name: %s}, spec: {%s}}", name, spec)
}

// RunOf returns the YAML of a McpRun.
func RunOf(name, environment, operation, requester string) string {
	return fmt.Sprintf(`{apiVersion: mcpenv.dev/v1alpha1, kind: McpRun, metadata: {name: %s},
  spec: {environment: %s, operation: %s, requester: %s, commit: %q}}`, name, environment, operation, requester, Commit)
}

// Key names an object in the site's namespace.
func (s *Site) Key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.Namespace, Name: name}
}

// Create creates the YAML documents as the user.
func (s *Site) Create(user, documents string, options ...client.CreateOption) error {
	return Apply(s.T.Context(), s.As(user), s.Namespace, documents, options...)
}

// Patch sends a merge patch, written as YAML, to the named object of into's kind.
func (s *Site) Patch(user string, into client.Object, name, patch string, options ...client.PatchOption) error {
	data, err := sigsyaml.YAMLToJSON([]byte(patch))
	s.Must(err)
	into.SetNamespace(s.Namespace)
	into.SetName(name)
	return s.As(user).Patch(s.T.Context(), into, client.RawPatch(types.MergePatchType, data), options...)
}

// Must ends the test on an error.
func (s *Site) Must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

// Refuses requires an error that says the words, or none if they are empty.
func (s *Site) Refuses(claim string, err error, words string) {
	s.T.Helper()
	if words != "" {
		err = Says(err, words)
	}
	if err != nil {
		s.T.Errorf("%s: %v", claim, err)
	}
}

// Says returns nil if err has the words, and otherwise an error that asks for them.
func Says(err error, words string) error {
	if err == nil || !strings.Contains(err.Error(), words) {
		return errors.Join(fmt.Errorf("want an error that says %q", words), err)
	}
	return nil
}

// ErrorOf drops a call's result.
func ErrorOf[T any](_ T, err error) error { return err }
