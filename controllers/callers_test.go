package controllers_test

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
)

func TestAServiceAccountCallsOnlyTheEnvironmentOfItsTokensAudience(t *testing.T) {
	s := newSite(t)
	server, account := s.serverPod("staging"), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "robot"}}
	s.must(s.admin.Create(t.Context(), account))
	call := func(audiences ...string) error {
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
		s.must(s.admin.SubResource("token").Create(t.Context(), account, request))
		_, err := server.Caller(protocol.WithCaller(t.Context(), request.Status.Token))
		return err
	}
	own := v1alpha1.CallerAudience(s.namespace, "staging")
	s.refuses("without the verb", call(own), `the verb "use"`)
	s.must(s.create("", fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: robot},
  roleRef: {kind: ClusterRole, name: mcpenv-user}, subjects: [{kind: ServiceAccount, name: robot, namespace: %s}]}`, s.namespace)))
	mcptest.Eventually(t, func() error { return call(own) })
	s.refuses("a token for the API server", call(), own)
	s.refuses("one for the broker", call(protocol.Audience), own)
	s.refuses("one for another environment", call(v1alpha1.CallerAudience(s.namespace, "prod")), own)
}

func TestTwentyCallersPlanningInALoopFillTheQueueAndNoMore(t *testing.T) {
	s := newSite(t)
	server := s.serverPod("staging")
	var admitted atomic.Int32
	var callers sync.WaitGroup
	for range 20 {
		ctx := s.caller("user", "staging", v1alpha1.VerbUse, time.Hour)
		_, err := server.Caller(ctx)
		s.must(err)
		callers.Go(func() {
			for range 5 {
				if _, err := server.StartRun(ctx, protocol.StartRun{Request: run.Request{Operation: run.Plan}, Commit: commit}); err == nil {
					admitted.Add(1)
				} else {
					s.refuses("a full queue", err, "20 runs are queued or planning, which is the limit; wait for one")
				}
			}
		})
	}
	if callers.Wait(); admitted.Load() != 20 {
		t.Errorf("%d runs were admitted", admitted.Load())
	}
}

func TestCallsAreRefusedOverTheRateAndWhileSuspended(t *testing.T) {
	s := newSite(t)
	s.must(s.create("", environment("dev", sourceless(t))))
	agent := s.serve("dev")
	list := func() string { return agent.Call("get_run", nil).Text }
	change := func(spec string) { s.must(s.patch("admin", &v1alpha1.McpEnvironment{}, "dev", "spec: "+spec)) }

	change("{suspend: true}")
	s.awaitReason("dev", v1alpha1.ReasonSuspended)
	mcptest.Says(t, list(), "is suspended")
	change("{suspend: false, callers: {callsPerMinute: 1}}")
	mcptest.EventuallySays(t, list, "over the limit of 1 calls a minute")
	mcptest.Says(t, agent.ToolNames(), "get_run")
	change("{callers: null}")
	mcptest.EventuallySays(t, list, `"units"`)
}

func TestTheAuditLogKeepsWhatACallIsAboutAndNothingElse(t *testing.T) {
	s := newSite(t)
	s.must(s.create("", environment("dev", sourceless(t))))
	s.serve("dev").Call("scaffold", mcptest.Args{"working_dir": "live", "patch": "private work", "vars": mcptest.Args{"password": "hunter22"}})
	server := s.serverPod("dev")
	read := func(ctx context.Context) (string, error) {
		var log strings.Builder
		err := server.retry(func(context.Context) error { return server.Audit(ctx, time.Time{}, &log) })
		return log.String(), err
	}
	for user, verb := range map[string]string{"approver": v1alpha1.VerbApprove, "admin": v1alpha1.VerbUse} {
		log, err := read(s.caller(user, "dev", verb, time.Hour))
		s.must(err)
		mcptest.Says(t, log, `"user":"user","tool":"scaffold"`, `"working_dir":"live"`, `"patch":"sha256:`)
		mcptest.Omits(t, log, "private work", "hunter22")
	}
	_, err := read(s.caller("user", "dev", v1alpha1.VerbUse, time.Hour))
	s.refuses("a user", err, "may approve or update")
}
