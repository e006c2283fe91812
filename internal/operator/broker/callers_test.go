package broker_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/protocol"
	"github.com/mcpenv/mcpenv/internal/run"
	"github.com/mcpenv/mcpenv/internal/test/mcptest"
	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

func TestAServiceAccountCallsOnlyTheEnvironmentOfItsTokensAudience(t *testing.T) {
	s := operatortest.NewSite(t)
	server, account := s.ServerPod("staging"), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "robot"}}
	s.Must(s.Admin.Create(t.Context(), account))
	call := func(audiences ...string) error {
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
		s.Must(s.Admin.SubResource("token").Create(t.Context(), account, request))
		_, err := server.Caller(protocol.WithCaller(t.Context(), request.Status.Token))
		return err
	}
	own := v1alpha1.CallerAudience(s.Namespace, "staging")
	s.Refuses("without the verb", call(own), `the verb "use"`)
	s.Must(s.Create("", fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: robot},
  roleRef: {kind: ClusterRole, name: mcpenv-user}, subjects: [{kind: ServiceAccount, name: robot, namespace: %s}]}`, s.Namespace)))
	mcptest.Eventually(t, func() error { return call(own) })
	s.Refuses("a token for the API server", call(), own)
	s.Refuses("one for the broker", call(protocol.Audience), own)
	s.Refuses("one for another environment", call(v1alpha1.CallerAudience(s.Namespace, "prod")), own)
}

func TestTwentyCallersPlanningInALoopFillTheQueueAndNoMore(t *testing.T) {
	s := operatortest.NewSite(t)
	server := s.ServerPod("staging")
	var admitted atomic.Int32
	var callers sync.WaitGroup
	for range 20 {
		ctx := s.OpenSession("user", "staging", v1alpha1.VerbUse, time.Hour)
		_, err := server.Caller(ctx)
		s.Must(err)
		callers.Go(func() {
			for range 5 {
				if _, err := server.StartRun(ctx, protocol.StartRun{Request: run.Request{Operation: run.Plan}, Commit: operatortest.Commit}); err == nil {
					admitted.Add(1)
				} else {
					s.Refuses("a full queue", err, "20 runs are queued or planning, which is the limit; wait for one")
				}
			}
		})
	}
	if callers.Wait(); admitted.Load() != 20 {
		t.Errorf("%d runs were admitted", admitted.Load())
	}
}

func TestCallsAreRefusedOverTheRateAndWhileSuspended(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Must(s.Create("", operatortest.Environment("dev", operatortest.Sourceless(t))))
	agent := s.Serve("dev")
	list := func() string { return agent.Call("get_run", nil).Text }
	change := func(spec string) { s.Must(s.Patch("admin", &v1alpha1.McpEnvironment{}, "dev", "spec: "+spec)) }

	change("{suspend: true}")
	s.AwaitReason("dev", v1alpha1.ReasonSuspended)
	mcptest.Says(t, list(), "is suspended")
	change("{suspend: false, callers: {callsPerMinute: 1}}")
	mcptest.EventuallySays(t, list, "over the limit of 1 calls a minute")
	mcptest.Says(t, agent.ToolNames(), "get_run")
	change("{callers: null}")
	mcptest.EventuallySays(t, list, `"units"`)
}

func TestTheAuditLogKeepsWhatACallIsAboutAndNothingElse(t *testing.T) {
	s := operatortest.NewSite(t)
	s.Must(s.Create("", operatortest.Environment("dev", operatortest.Sourceless(t))))
	s.Serve("dev").Call("scaffold", mcptest.Args{"working_dir": "live", "patch": "private work", "vars": mcptest.Args{"password": "hunter22"}})
	server := s.ServerPod("dev")
	read := func(ctx context.Context) (string, error) {
		var log strings.Builder
		err := server.Retry(func(context.Context) error { return server.Audit(ctx, time.Time{}, &log) })
		return log.String(), err
	}
	for user, verb := range map[string]string{"approver": v1alpha1.VerbApprove, "admin": v1alpha1.VerbUse} {
		log, err := read(s.OpenSession(user, "dev", verb, time.Hour))
		s.Must(err)
		mcptest.Says(t, log, `"user":"user","tool":"scaffold"`, `"working_dir":"live"`, `"patch":"sha256:`)
		mcptest.Omits(t, log, "private work", "hunter22")
	}
	_, err := read(s.OpenSession("user", "dev", v1alpha1.VerbUse, time.Hour))
	s.Refuses("a user", err, "may approve or update")
}
